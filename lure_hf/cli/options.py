"""The options that several commands take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from lure_hf.rewards.by_name import FACTORIES

RewardName = Annotated[
    str | None,
    Option(
        "--reward",
        metavar="NAME",
        help=f"One of {', '.join(FACTORIES)}; or a dotted path to your own reward or its factory, "
        "such as my_rewards.strict.  [default: reuse for a file from eval, or else library]",
    ),
]
RewardOptions = Annotated[
    list[str] | None,
    Option(
        "--option",
        metavar="NAME=VALUE",
        help="An option of the reward, such as library_policy=popular or appropriate_lib_used=0.5. "
        "The value is JSON, plain text or @FILE.json. Repeatable.",
    ),
]
NoRequireReasoning = Annotated[
    bool,
    Option(
        "--no-require-reasoning",
        help="For a model that answers without reasoning: do not take off marks for that.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="FIELD=COLUMN",
        help="Read a field from a column of another name, such as response=output, or from inside "
        "one, as in response=out.texts.0. The fields are "
        "response, stop_reason, prompt, step and the reward's own, such as tests. Repeatable.",
    ),
]
EveryTurn = Annotated[
    bool,
    Option(
        "--every-turn",
        help="Score all that the assistant says in a conversation, not only its last answer.",
    ),
]
ClusterBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The column that tells which rows share a prompt.  [default: job, id or prompt]",
    ),
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Break the table down by this column's values. Repeatable."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Html = Annotated[
    Path | None, Option(metavar="FILE", help="Write a report with charts and the rows behind them.")
]
Workers = Annotated[
    str | None,
    Option(
        metavar="N",
        help="Processes to score in, or 'ray'.  [default: one a core, up to 8, on a long run]",
    ),
]
Split = Annotated[str | None, Option(metavar="NAME", help="The split of a saved or Hub dataset.")]
Subset = Annotated[str | None, Option(metavar="NAME", help="The configuration of a Hub dataset.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of a text file.")]

SAMPLE_FOLDER = Path(__file__).with_name("sample")
SAMPLE_BEFORE, SAMPLE_AFTER = (str(SAMPLE_FOLDER / f"{x}.jsonl") for x in ("before", "after"))


@contextmanager
def refusals_name_the_flag() -> Iterator[None]:
    """Where code cannot be confined, the way round it is given as it is typed here."""
    try:
        yield
    except RuntimeError as error:
        from lure_hf.sandbox.errors import CannotConfineError  # Slow to import.

        if isinstance(error, CannotConfineError):
            raise RuntimeError(error.worded_for("--option confined=false")) from None
        raise
