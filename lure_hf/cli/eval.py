"""`lure-hf eval`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lure_hf.cli import options


def evaluate(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A Hub name, a folder, or a name on the server.")
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="The .jsonl file of answers, to start or to go on with.")
    ],
    base_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="An OpenAI-compatible server. Its key, if any, is read from OPENAI_API_KEY.",
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Your own tasks, LibReuseBench's, or 'train'. Repeatable.  [default: test]",
        ),
    ] = None,
    project: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="Only has_library, has_helper, has_neither or unstated.  [default: all four]",
        ),
    ] = None,
    samples: Annotated[int, Option(metavar="N", help="Answers to each task.")] = 1,
    limit: Annotated[int | None, Option(metavar="N", help="Answer only the first tasks.")] = None,
    max_tokens: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The longest answer, with its reasoning.  [default: the server's, or else 2048]",
        ),
    ] = None,
    temperature: Annotated[
        float | None,
        Option(metavar="T", help="[default: the server's; or else 0, or 0.8 for several samples]"),
    ] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="[default: the model's own]")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes sampling repeatable.")] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system prompt.")] = None,
    request: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="Any other field of a request, such as reasoning_effort=low. In this process too: "
            "'chat_template_kwargs={\"enable_thinking\": false}'. Repeatable.",
        ),
    ] = None,
    batch_size: Annotated[
        int, Option(metavar="N", help="Answers that are written, or asked for, at once.")
    ] = 16,
    by: options.By = None,
    html: options.Html = None,
    as_json: options.AsJson = False,
    option: options.RewardOptions = None,
    split: options.Split = None,
    subset: options.Subset = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Let a model answer the reuse tasks, and grade its answers in a sandbox.

    Each answer is saved as it arrives, and the same command goes on where it stopped. The exit
    status is 1 while answers are lacking.

    \b
    Examples:
      lure-hf eval HuggingFaceTB/SmolLM2-360M-Instruct --out base.jsonl
      lure-hf eval my-model --base-url http://127.0.0.1:8000/v1 --out tuned.jsonl
      lure-hf compare base.jsonl tuned.jsonl
    """
    from lure_hf.cli import output
    from lure_hf.evaluation.model_evaluation import evaluate_model
    from lure_hf.evaluation.settings import typed_values
    from lure_hf.report.text import text_width

    evaluation = evaluate_model(
        model,
        out,
        base_url=base_url,
        tasks=tasks or "test",
        project=project,
        samples=samples,
        limit=limit,
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        seed=seed,
        system=system,
        request=typed_values("--request", request),
        batch_size=batch_size,
        by=by or None,
        html=html,
        options=option or (),
        split=split,
        subset=subset,
        encoding=encoding,
    )
    if as_json:
        output.print_json(evaluation.as_json())
    else:
        print(evaluation.text(text_width()))
    output.print_remarks(evaluation.notes(), *([f"Wrote {html}"] if html else []))
    if evaluation.answered.unanswered:
        raise Exit(1)
