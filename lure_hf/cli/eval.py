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
    samples: Annotated[int, Option(metavar="N", help="Answers to each task.")] = 1,
    limit: Annotated[int | None, Option(metavar="N", help="Answer only the first tasks.")] = None,
    max_tokens: Annotated[
        int, Option(metavar="N", help="The longest answer, with its reasoning.")
    ] = 2048,
    temperature: Annotated[
        float | None, Option(metavar="T", help="[default: 0, or 0.8 with several samples]")
    ] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="[default: the model's own]")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Makes sampling repeatable.")] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system prompt.")] = None,
    batch_size: Annotated[
        int, Option(metavar="N", help="Answers that are written, or asked for, at once.")
    ] = 16,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Break the table down by this column.  [default: domain]"),
    ] = None,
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
      lure-hf compare base.jsonl tuned.jsonl --reward reuse
    """
    from lure_hf.cli import output
    from lure_hf.evaluation.model_evaluation import evaluate_model
    from lure_hf.report.text import text_width

    evaluation = evaluate_model(
        model,
        out,
        base_url=base_url,
        tasks=tasks or "test",
        samples=samples,
        limit=limit,
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        seed=seed,
        system=system,
        batch_size=batch_size,
        by=by,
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
    output.print_remarks(
        evaluation.notes(), *evaluation.commands(), *([f"Wrote {html}"] if html else [])
    )
    if evaluation.answered.unanswered:
        raise Exit(1)
