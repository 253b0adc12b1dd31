"""The manual's examples for Inspect and verl, so that the tests run what users read."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGES = {"Inspect": DOCS / "measuring-a-model.md", "verl": DOCS / "training.md"}


def code_blocks(section, language):
    text = PAGES[section].read_text("utf-8").split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
