"""The one-step environment that pays for words shared with a ground truth."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from lure_hf.envs.one_step import EnvironmentReturn as EnvironmentReturn
from lure_hf.envs.one_step import RewardEnvironment
from lure_hf.errors import check_known
from lure_hf.inputs import check_columns, check_type
from lure_hf.parallel import checked_workers
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.jaccard import GROUND_TRUTH, word_jaccard
from lure_hf.sample import Sample


class CodeJaccardEnvConfig(TypedDict):
    num_workers: int
    stop_strings: NotRequired[list[str] | None]


class CodeJaccardEnvironmentMetadata(TypedDict):
    ground_truth: str


class CodeJaccardVerifyWorker:
    """Scores pairs of texts, with no chat messages around them."""

    def verify(self, pred_responses: Sequence[str], ground_truths: Sequence[str]) -> list[float]:
        """For each pair, the share of all its distinct words that are in both texts."""
        batches = {"pred_responses": pred_responses, "ground_truths": ground_truths}
        check_columns(batches)
        for name, texts in batches.items():
            for row, text in enumerate(texts):
                if not isinstance(text, str):
                    raise TypeError(f"Row {row}: {name} must hold text, not {type(text).__name__}.")
        return list(map(word_jaccard, pred_responses, ground_truths))


class CodeJaccardEnvironment(RewardEnvironment):
    """Scores each log's whole last assistant message against its metadata's `ground_truth`.

    Reasoning and fences count as words. To leave them out, give `create_jaccard_reward` to a
    `RewardEnvironment`.
    """

    def __init__(self, cfg: CodeJaccardEnvConfig) -> None:
        check_type("cfg", cfg, Mapping, "a dict such as {'num_workers': 1}")
        check_known("key in cfg:", cfg, CodeJaccardEnvConfig.__annotations__)
        super().__init__(
            _WholeMessageReward(),
            workers=checked_workers(cfg.get("num_workers"), "num_workers"),
            stop_strings=cfg.get("stop_strings"),
        )
        self.cfg = cfg


class _WholeMessageReward(Reward):
    name = "jaccard"
    fields = (GROUND_TRUTH,)

    def __init__(self) -> None:
        super().__init__({"similarity": 1.0}, reasoning_tags=())

    def measure(self, sample: Sample) -> Measurement:
        message = sample.turns[-1].text if sample.turns else ""
        return Measurement({"similarity": word_jaccard(message, sample.fields["ground_truth"])})
