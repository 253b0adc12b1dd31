"""The `lure-hf` command. Each file beside this one that is named after a command defines it.

Those files import only typer at the top, and the rest inside the command, to keep `--help` quick.
"""

import io
import sys
import traceback
from typing import Annotated

import typer

from lure_hf.cli.agent import agent
from lure_hf.cli.compare import compare
from lure_hf.cli.eval import evaluate
from lure_hf.cli.explain import explain
from lure_hf.cli.score import score
from lure_hf.cli.serve import serve
from lure_hf.cli.tasks import tasks
from lure_hf.rewards.explanation import printable
from lure_hf.version import __version__

_LONGEST_MESSAGE = 4_000  # An error may quote a cell of any size.

app = typer.Typer(
    help="Measure whether a model reuses libraries instead of rewriting them.",
    epilog="Start with: lure-hf score --sample",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


app.command("eval")(evaluate)
for command in score, compare, explain, serve, agent:
    app.command()(command)
app.add_typer(tasks, name="tasks")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lure-hf {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. A mistake that the user can mend ends it with a message, not a traceback."""
    # A model's text may not fit the terminal's encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="lure-hf")
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        sys.exit(f"Error: {printable(str(error)[:_LONGEST_MESSAGE])}")
    except Exception as error:  # A fault in a reward, or in this package.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        sys.exit(f"Error: {printable(repr(error))} at {frame.filename}, line {frame.lineno}")
