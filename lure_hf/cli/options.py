"""The options that several commands take. Most are fields of `evaluation.settings.Settings`."""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click
from click import option

from lure_hf.rewards.by_name import FACTORIES

SAMPLE_FOLDER = Path(__file__).with_name("sample")
SAMPLE_BEFORE, SAMPLE_AFTER = (str(SAMPLE_FOLDER / f"{x}.jsonl") for x in ("before", "after"))

flag = partial(option, is_flag=True)
number = partial(option, type=int, metavar="N")
file = partial(option, type=click.Path(path_type=Path), metavar="FILE")
pairs = partial(option, multiple=True, metavar="NAME=VALUE")


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda added, add: add(added), reversed(options), command)


sample = flag("--sample", help="Use the example that comes with the package.")
as_json = flag("--json", "as_json", help="Print JSON, and nothing else, on standard output.")
reward_options = pairs(
    "--option",
    "options",
    help="An option of the reward, such as library_policy=popular or appropriate_lib_used=0.5. "
    "The value is JSON, plain text or @FILE.json. Repeatable.",
)
results = _together(
    option("--by", multiple=True, metavar="COLUMN", help="Group the rows by this. Repeatable."),
    file("--html", help="Write a report with charts and the rows behind them."),
    as_json,
)
reading = _together(
    option("--split", metavar="NAME", help="The split of a saved or Hub dataset."),
    option("--subset", metavar="NAME", help="The configuration of a Hub dataset."),
    option("--encoding", default="utf-8", metavar="NAME", help="The encoding of a text file."),
)
scoring = _together(
    option(
        "--reward",
        "reward_name",
        metavar="NAME",
        help=f"One of {', '.join(FACTORIES)}; or a dotted path to your own reward or its factory, "
        "such as my_rewards.strict.  [default: reuse for a file from eval, or else library]",
    ),
    reward_options,
    flag("--no-require-reasoning", help="Take off no marks for a model that does not reason."),
    pairs(
        "--column",
        "columns",
        help="Read a field from a column of another name, such as response=output, or from inside "
        "one, as in response=out.texts.0. The fields are "
        "response, stop_reason, prompt, step and the reward's own, such as tests. Repeatable.",
    ),
    flag("--every-turn", help="Score all that the assistant says, not only its last answer."),
    reading,
)
runs = _together(
    results,
    scoring,
    option("--cluster-by", metavar="COLUMN", help="What tells which rows share a prompt."),
    option("--workers", metavar="N", help="Processes, or 'ray'.  [default: one a core, up to 8]"),
)
asking = _together(
    option("--base-url", metavar="URL", help="A server. Its key is read from OPENAI_API_KEY."),
    number("--max-tokens", help="The longest answer.  [default: the server's, or else 2048]"),
    option(
        "--temperature",
        type=float,
        help="[default: the server's; or else 0, or 0.8 for several samples]",
    ),
    number("--batch-size", default=16, help="Answers that are written, or asked for, at once."),
    reward_options,
)
