"""The `lure-hf` command. Each file beside this one that is named after a command defines it.

Those files import only typer at the top, and the rest inside the command, to keep `--help` quick.
"""

import sys

import typer

from lure_hf.rewards.explanation import printable

app = typer.Typer(
    help="Measure whether a model reuses libraries instead of rewriting them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _before_any_command() -> None:
    pass


def main() -> None:
    """Run the command. A mistake that the user can mend ends it with a message, not a traceback."""
    try:
        app(prog_name="lure-hf")
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        sys.exit(f"Error: {printable(str(error))}")
