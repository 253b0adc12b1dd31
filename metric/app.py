"""The Space's page: paste a response, and see its score with the evidence."""

import gradio as gr

import lure_hf

EXAMPLES = [
    "<think>pandas reads CSV files.</think>\n"
    "```python\nimport pandas as pd\n\ndef load(path):\n    return pd.read_csv(path)\n```",
    "<think>I can split the lines myself.</think>\n"
    "```python\nimport pandas\n\ndef load(path):\n    return open(path).read().split()\n```",
    "<think>There must be a faster reader.</think>\n"
    "```python\nimport fastcsvx\n\ndef load(path):\n    return fastcsvx.read(path)\n```",
]


def explain(response: str, local_modules: str, cut_off: bool, require_reasoning: bool) -> str:
    if not response.strip():
        return ""
    reward = lure_hf.create_library_reward(require_reasoning=require_reasoning)
    try:
        found = reward.explain(
            response, "length" if cut_off else "stop", local_modules=local_modules
        )
    except (TypeError, ValueError) as mistake:
        return str(mistake)
    # The evidence counts lines within each block, so the blocks are shown with those numbers.
    headline, _, components = str(found).partition("\n")
    listings = [
        "\n".join([f"Block {position}", *map(numbered, enumerate(code.split("\n"), 1))])
        for position, code in enumerate(found.blocks, 1)
    ]
    return "\n\n".join([headline, *listings, components])


def numbered(line: tuple[int, str]) -> str:
    return "{:>4} | {}".format(*line)


with gr.Blocks(title="lure", analytics_enabled=False) as page:
    gr.Markdown("# lure\nDoes this answer reuse a real library? Its code is parsed, never run.")
    with gr.Row():
        with gr.Column():
            response = gr.Textbox(EXAMPLES[0], label="Response", lines=12)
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
            score = gr.Code(label="Score", lines=20, wrap_lines=True, show_line_numbers=False)
    # With no triggers, this runs on loading and on every change, so the score is never stale.
    gr.on(
        None,
        explain,
        [response, *settings],
        score,
        trigger_mode="always_last",
        show_progress="hidden",
    )

if __name__ == "__main__":
    page.launch()
