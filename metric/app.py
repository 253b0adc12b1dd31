"""The Space's page: paste a response, and see its score with the evidence."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import gradio as gr

from lure_hf.evaluation.explaining import find_example
from lure_hf.evaluation.settings import Settings
from lure_hf.report.examples import print_example

EXAMPLES = [
    "<think>pandas reads CSV files.</think>\n"
    "```python\nimport pandas as pd\n\ndef load(path):\n    return pd.read_csv(path)\n```",
    "<think>I can split the lines myself.</think>\n"
    "```python\nimport pandas\n\ndef load(path):\n    return open(path).read().split()\n```",
    "<think>There must be a faster reader.</think>\n"
    "```python\nimport fastcsvx\n\ndef load(path):\n    return fastcsvx.read(path)\n```",
]


def explain(
    response: str, local_modules: str, cut_off: bool, require_reasoning: bool
) -> tuple[str, str]:
    """The score and the annotated code that `lure-hf explain` prints for a file of this text."""
    # The reward is named, because a row with tests would otherwise get one that runs its code.
    settings = Settings("library", no_require_reasoning=not require_reasoning)
    fields = {"local_modules": local_modules} if local_modules.strip() else {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "response")
        path.write_bytes(response.encode(errors="replace"))
        try:
            example = find_example(
                [str(path)], None, "length" if cut_off else None, fields, settings
            )
        except (TypeError, ValueError) as mistake:
            message = str(mistake).replace(str(path), "The text")
            return message.replace("--stop-reason and --field", "Own modules and cut-offs"), ""
    with redirect_stdout(io.StringIO()) as printed:  # Gradio runs one call of this at a time.
        print_example(example)
    score = repr(example.explanation)
    _file_name, _, rest = printed.getvalue().partition("\n")
    return score, rest.rpartition(score.partition("\n")[0])[0].strip("\n")


with gr.Blocks(title="lure", analytics_enabled=False) as page:
    gr.Markdown("# lure\nDoes this answer reuse a real library? Its code is parsed, never run.")
    with gr.Row():
        with gr.Column():
            response = gr.Textbox(
                EXAMPLES[0],
                label="A response: text, chat messages or a JSON row",
                lines=10,
                max_lines=10,
            )
            gr.Examples(
                EXAMPLES,
                response,
                example_labels=["Uses a library", "Only imports one", "Invents one"],
            )
            settings = [
                gr.Textbox("", label="The project's own modules", placeholder="app, utils"),
                gr.Checkbox(label="Cut off at the token limit"),
                gr.Checkbox(value=True, label="Require reasoning"),
            ]
            gr.Button("Clear the response").click(lambda: "", outputs=response)
        with gr.Column():
            outputs = [
                gr.Code(label=label, lines=3, wrap_lines=True, show_line_numbers=False)
                for label in ("Score", "What was read")
            ]
    # With no triggers, this runs on loading and on every change, so the score is never stale.
    gr.on(
        None,
        explain,
        [response, *settings],
        outputs,
        trigger_mode="always_last",
        show_progress="hidden",
    )

if __name__ == "__main__":
    page.launch()
