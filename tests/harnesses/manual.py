"""The examples in docs/harnesses.md, so that the tests run what users read."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "harnesses.md"


def code_blocks(section, language):
    text = PAGE.read_text("utf-8").split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
