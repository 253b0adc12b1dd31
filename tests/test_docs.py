"""The manual's examples run, its links lead somewhere, and it lists every public name."""

import json
import re
import sys
import types
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import lure_hf

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
NOTEBOOKS = [*ROOT.glob("notebooks/*.ipynb")]
FOLDERS = ("benchmarks", "lure_hf", "metric", "notebooks", "scripts", "spaces")


def tokens(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = (cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")
        text = "\n\n".join("".join(cell["source"]) for cell in cells)
    return MarkdownIt("commonmark").enable("table").parse(text)


def examples(page):
    return [
        token.content
        for before, token in pairwise(tokens(page))
        if token.type == "fence" and token.info == "python" and "not run" not in before.content
    ]


def anchors(page):
    titles = [text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*filter(examples, sorted(PAGES))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), vars(module))


@pytest.mark.parametrize("page", sorted(PAGES + NOTEBOOKS), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for token in tokens(page):
        for child in token.children or ():
            link = child.attrs.get("href") or child.attrs.get("src")
            if link and "://" not in link:
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                assert target.exists(), link
                assert not anchor or anchor in anchors(target), link


def test_pages_that_code_and_cards_name_exist():
    files = (file for folder in FOLDERS for file in (ROOT / folder).rglob("*"))
    named = {
        page
        for file in files
        if file.suffix in (".md", ".py", ".toml", ".txt", ".yaml")
        and "data" not in file.parent.name
        for page in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))
    }
    assert "docs/benchmarks.md" in named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_every_public_name_and_page_is_listed():
    api, readme = ((ROOT / name).read_text("utf-8") for name in ("docs/api.md", "README.md"))
    assert [name for name in lure_hf.__all__ if f"`{name}" not in api] == []
    assert [page.name for page in ROOT.glob("docs/*.md") if page.name not in readme] == []
