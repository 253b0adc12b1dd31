"""`lure-hf eval`"""

import sys
from typing import Any

from click import argument, command, option

from lure_hf.cli import options
from lure_hf.cli.output import show


@command("eval")
@argument("model")
@options.file("--out", required=True, help="The .jsonl file of answers, to start or to go on with.")
@option(
    "--tasks",
    multiple=True,
    default=["test"],
    metavar="FILE",
    help="Your own tasks, LibReuseBench's, or 'train'. Repeatable.",
)
@option("--project", metavar="KIND", help="Only has_library, has_helper, has_neither or unstated.")
@options.number("--samples", default=1, help="Answers to each task.")
@options.number("--limit", help="Answer only the first tasks.")
@options.asking
@option("--top-p", type=float, help="[default: the model's own]")
@options.number("--seed", help="Makes sampling repeatable.")
@option("--system", help="A system prompt.")
@options.pairs(
    "--request",
    help="Any other field of a request, such as reasoning_effort=low. In this process too: "
    "'chat_template_kwargs={\"enable_thinking\": false}'. Repeatable.",
)
@options.results
@options.reading
def evaluate(request: list[str], by: list[str], as_json: bool, **typed: Any) -> None:
    """Let a model answer the reuse tasks, and grade its answers in a sandbox.

    MODEL is a Hub name, a folder, or a name on an OpenAI-compatible server. Each answer is saved,
    and the same command goes on where it stopped. The exit status is 1 while answers are lacking.

    \b
    Examples:
      lure-hf eval HuggingFaceTB/SmolLM2-360M-Instruct --out base.jsonl
      lure-hf eval my-model --base-url http://127.0.0.1:8000/v1 --out tuned.jsonl
      lure-hf compare base.jsonl tuned.jsonl
    """
    from lure_hf.evaluation.model_evaluation import evaluate_model
    from lure_hf.evaluation.settings import typed_values

    result = evaluate_model(request=typed_values("--request", request), by=by or None, **typed)
    wrote = typed["html"] and f"Wrote {typed['html']}"
    show(result.as_json() if as_json else result.text(), result.notes(), wrote)
    if result.asking["unanswered"]:
        sys.exit(1)
