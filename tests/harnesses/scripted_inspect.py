"""A provider for Inspect that says what a test tells it to, and downloads no tokenizer.

As a program, it is Inspect's command line with `--model scripted/FILE`, where the JSON file holds
the text and the stop reason for each prompt.
"""

import asyncio
import json
from pathlib import Path

from inspect_ai.model import ModelAPI, ModelOutput, modelapi
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState


@modelapi("scripted")
class Scripted(ModelAPI):
    async def generate(self, input, tools, tool_choice, config):
        text, stop_reason = json.loads(Path(self.model_name).read_text("utf-8"))[input[-1].text]
        return ModelOutput.from_content("scripted", text, stop_reason)

    async def count_text_tokens(self, text):
        return len(text)


def scores(reward, contents, metadata, stop_reason="stop", target=""):
    """The scorer's result for each of these outputs."""
    from lure_hf.integrations.inspect import reward_scorer

    score, found = reward_scorer(reward), []
    for content in contents:
        output = ModelOutput.from_content("scripted", content, stop_reason)
        state = TaskState("scripted/none", 1, 1, "Code.", [], output=output, metadata=metadata)
        found.append(asyncio.run(score(state, Target(target))))
    return found


if __name__ == "__main__":
    from inspect_ai._cli.main import main

    main()
