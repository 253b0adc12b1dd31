"""What `eval` reports beside the figures of `score`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from lure_hf.errors import some_of
from lure_hf.evaluation.generation.answering import Answered
from lure_hf.report import wording
from lure_hf.report.summary import Summary
from lure_hf.report.terminal import summary_text
from lure_hf.report.text import counted, text_width
from lure_hf.stats import Interval
from lure_hf.stats.pass_at_k import pass_at_k

_USUAL_K = (1, 5, 10, 100)
_MOST_CAUSES = 3


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's figures."""

    summary: Summary
    answered: Answered

    def as_json(self) -> dict[str, Any]:
        """What `score --json` gives, with pass@k, the settings and what is lacking."""
        passes = {
            metric: {str(k): interval._asdict() for k, interval in found.items()}
            for metric, found in self._passes().items()
        }
        return self.summary.as_json() | {
            "pass_at_k": passes,
            "settings": self.answered.settings,
            "unanswered": self.answered.unanswered,
            "failures": self.answered.failures,
            "notes": self.notes(),
        }

    def text(self, width: int) -> str:
        passes = [
            "  {:<8}  {:<6}  {:>6} ({})".format(
                f"pass@{k}", metric, *wording.estimate(self.summary.run.reward, metric, interval)
            )
            for metric, found in self._passes().items()
            for k, interval in found.items()
        ]
        heading = "In at least one of k answers (95% interval)"
        return "\n".join([summary_text(self.summary, width), "", heading, *passes])

    def notes(self) -> list[str]:
        """What the user should know before trusting the figures."""
        return wording.notes(self.summary.run)

    def __repr__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes()]
        return "\n".join([self.text(text_width()), "", *notes]).rstrip()

    def _passes(self) -> dict[str, dict[int, Interval]]:
        run = self.summary.run
        tasks, jobs = (run.prompts(key, run.all_rows) for key in ("id", self.summary.key))
        samples = int(tasks.sizes.min())
        sizes = [*(k for k in _USUAL_K if k < samples), samples]
        return {
            metric: {k: x for k in sizes if (x := pass_at_k(run.values[metric], tasks, k, jobs))}
            for metric in run.reward.summaries.pass_at_k
        }


def answering_notes(answered: Answered) -> list[str]:
    found = []
    texts = defaultdict(set)
    for row in answered.rows:
        texts[row["id"]].add(row["response"])
    if len(answered.rows) > len(texts) and all(len(each) == 1 for each in texts.values()):
        found.append("Each task's samples are all the same. The server may not be sampling.")
    if len(answered.rows) > answered.wanted - answered.unanswered:
        found.append("The file holds more answers than this run asked for, and all are graded.")
    if answered.unanswered:
        causes = Counter(failure.partition(" failed: ")[2] for failure in answered.failures)
        listed = [f"For {count:,}, {cause}" for cause, count in causes.most_common()]
        found.append(
            f"{answered.unanswered:,} of {counted(answered.wanted, 'request')} got no answer. "
            "Run the same command to ask for them again. " + some_of(listed, _MOST_CAUSES, " ")
        )
    return found
