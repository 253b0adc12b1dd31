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
    reward = lure_hf.create_library_reward(require_reasoning=require_reasoning)
    try:
        found = reward.explain(
            response, "length" if cut_off else "stop", local_modules=local_modules
        )
    except (TypeError, ValueError) as mistake:
        return str(mistake)
    return str(found)


page = gr.Interface(
    explain,
    [
        gr.Textbox(EXAMPLES[0], label="Response", lines=12),
        gr.Textbox(label="The project's own modules", placeholder="app, utils"),
        gr.Checkbox(label="Cut off at the token limit"),
        gr.Checkbox(value=True, label="Require reasoning"),
    ],
    gr.Code(label="Score", lines=20, wrap_lines=True, show_line_numbers=False),
    examples=[[response, "", False, True] for response in EXAMPLES],
    example_labels=["Uses a library", "Only imports one", "Invents one"],
    cache_examples=False,
    title="lure",
    description="Does this answer reuse a real library? Its code is parsed, never run.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    page.launch()
