"""The names, wordings and tables that projects are made from."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


@cache
def words(name: str) -> dict[str, Any]:
    """The contents of one TOML file of this folder."""
    return tomllib.loads((FOLDER / f"{name}.toml").read_text("utf-8"))


def summaries() -> dict[str, str]:
    """The model-written `name(parameters): summary` of our own jobs, by id."""
    files = [words(f"summaries/{path.stem}") for path in FOLDER.glob("summaries/*.toml")]
    return {job: line for file in files for job, line in file.items()}
