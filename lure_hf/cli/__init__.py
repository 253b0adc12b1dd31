"""The `lure-hf` command. Each file beside this one that is named after a command defines it.

Those files import only click at the top, and the rest inside the command, to keep `--help` quick.
"""

import gc
import io
import sys
import traceback

import click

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

app = click.Group(
    commands=[evaluate, score, compare, explain, serve, agent, tasks],
    help="Measure whether a model reuses libraries instead of rewriting them.",
    epilog="Start with: lure-hf score --sample",
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
click.version_option(__version__, message="lure-hf %(version)s")(app)


def main() -> None:
    """Run the command. A mistake that the user can mend ends it with a message, not a traceback."""
    # A model's text may not fit the terminal's encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # Or else each syntax tree would start a walk over a whole batch.
    try:
        app(prog_name="lure-hf")
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        # Where code cannot be confined, the way round it is given as it is typed here.
        reword = getattr(error, "worded_for", None)
        message = reword("--option confined=false") if reword else str(error)
        sys.exit(f"Error: {printable(message[:_LONGEST_MESSAGE])}")
    except Exception as error:  # A fault in a reward, or in this package.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        sys.exit(f"Error: {printable(repr(error))} at {frame.filename}, line {frame.lineno}")
