"""Prints how well the reuse reward agrees with the labels of the model-written answers."""

import json
from collections import Counter
from pathlib import Path

from lure_hf import create_reuse_reward
from lure_hf.tasks import task_rows

ANSWERS = Path(__file__).resolve().parent.parent / "tests/rewards/reuse/answers"
KINDS = ("reused", "hedged", "rewrote")


def verdicts(path: Path) -> list[tuple[str, str, str]]:
    """The task, the label and the reward's verdict for each answer to a library task."""
    reward = create_reuse_reward()
    rows = {x["id"]: x for split in ("train", "test") for x in task_rows(split, "unstated")}
    answers = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    answers = [x for x in answers if rows[x["task"]]["appropriate_libraries"]]
    samples = (
        reward.sample(x["response"], None, {y.name: rows[x["task"]][y.name] for y in reward.fields})
        for x in answers
    )
    return [
        (x["task"], x["label"], next((y for y in KINDS if result.values[y]), "unsolved"))
        for x, result in zip(answers, reward.measure_batch(samples), strict=True)
    ]


def main() -> None:
    print("| Answers | Not solved | Labelled partly | Agree |\n|---|---|---|---|")
    differences, totals = [], Counter[bool]()
    for path in sorted(ANSWERS.glob("*.jsonl")):
        found = verdicts(path)
        solved = [each for each in found if each[2] != "unsolved"]
        # The label "partly" is right for either verdict, so it cannot agree or disagree.
        clear = [each for each in solved if each[1] in KINDS]
        agree = Counter(label == verdict for _, label, verdict in clear)
        counts = f"{len(found) - len(solved)} | {len(solved) - len(clear)}"
        print(f"| `{path.stem}` | {counts} | {agree[True]} of {len(clear)} |", flush=True)
        differences += [(path.stem, *each) for each in clear if each[1] != each[2]]
        totals += agree
    print(f"\n{totals[True]} of {totals.total()} agree: {totals[True] / totals.total():.1%}.")
    for name, task, label, verdict in differences:
        print(f"{name}, {task}: labelled {label}, judged {verdict}")


if __name__ == "__main__":
    main()
