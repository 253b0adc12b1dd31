"""Rebuilds the table of members from the libraries' own releases. It runs their code."""

import argparse
import hashlib
import json
import subprocess
import sys
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lure_hf.libraries.member_tables import MEMBERS, STANDARD_LIBRARY

from .graph import Graph, add_path, break_cycles, encode, merge
from .namespaces import namespace
from .releases import Recipe, import_release, read_release
from .standard_library import standard_library

SETTINGS = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text(encoding="utf-8"))
Pythons = dict[tuple[int, int], Path]


def python_version(python: Path) -> tuple[int, int]:
    program = "import sys; print(list(sys.version_info[:2]))"
    major, minor = json.loads(subprocess.check_output([python, "-c", program]))
    return major, minor


def cached(file: Path, describe: Callable[[], tuple[str, Graph]]) -> tuple[str, Graph]:
    if not file.exists():
        file.write_text(json.dumps(describe()))
    release, graph = json.loads(file.read_text())
    return release, graph


def library(name: str, pythons: Pythons, cache: Path) -> tuple[list[str], Graph]:
    """The releases of a library, and their members together."""
    defaults = {"roots": [name], "install": [name], "years": SETTINGS["years"]}
    recipe = Recipe(**defaults | SETTINGS["libraries"][name])
    graph: Graph = {}
    steps = {}
    for year in recipe.years:
        python = pythons[3, recipe.python3 or SETTINGS["python3_of_year"][str(year)]]
        steps[f"{name}-{year}.json"] = partial(import_release, recipe, year, python)
    for year in recipe.source_years:
        python = pythons[3, SETTINGS["python3_of_year"][str(year)]]
        steps[f"{name}-{year}-source.json"] = partial(read_release, recipe, year, python, graph)
    releases = []
    for file, describe in steps.items():
        release, members = cached(cache / file, describe)
        releases.append(release)
        merge(graph, members)
    return list(dict.fromkeys(releases)), graph


def build(name: str, pythons: Pythons, cache: Path) -> tuple[list[str], Graph]:
    if name == STANDARD_LIBRARY:
        versions = ", ".join(f"{major}.{minor}" for major, minor in sorted(pythons))
        release, graph = cached(
            cache / f"{name}.json", lambda: (f"CPython {versions}", standard_library(pythons))
        )
        return [release], graph
    if name in SETTINGS["namespaces"]:
        return ["the projects in the index"], namespace(SETTINGS["namespaces"][name])
    return library(name, pythons, cache)


def write(name: str, releases: list[str], graph: Graph, folder: Path) -> None:
    """Writes one library's file, and brings about.json up to date."""
    for path in SETTINGS["also_real"]:
        if path.partition(".")[0] in graph[""]["members"]:
            add_path(graph, path)
    break_cycles(graph)
    (folder / f"{name}.gz").write_bytes(encode(graph))
    about_file = folder / "about.json"
    known = json.loads(about_file.read_text())["releases"] if about_file.exists() else {}
    known[name] = ", ".join(releases)
    files = sorted(folder.glob("*.gz"), key=lambda file: file.name)
    about = {
        "version": hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16],
        "releases": {file.stem: known[file.stem] for file in files},
    }
    about_file.write_text(json.dumps(about, indent=2) + "\n", encoding="ascii")


def main() -> None:
    everything = [STANDARD_LIBRARY, *SETTINGS["namespaces"], *SETTINGS["libraries"]]
    parser = argparse.ArgumentParser(prog="python -m scripts.members", description=__doc__)
    parser.add_argument("names", nargs="*", help="import names in libraries.toml (default: all)")
    parser.add_argument("--pythons", type=Path, nargs="+", required=True, help="2.7 and each 3.x")
    parser.add_argument("--cache", type=Path, default=Path("build/members"))
    parser.add_argument("--out", type=Path, default=MEMBERS)
    args = parser.parse_args()
    if unknown := set(args.names) - set(everything):
        parser.error(f"libraries.toml has no entry for {', '.join(sorted(unknown))}")
    pythons = {python_version(python): python for python in args.pythons}
    args.cache.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in args.names or everything:
        try:
            releases, graph = build(name, pythons, args.cache)
        except (RuntimeError, subprocess.SubprocessError) as error:
            print(f"Failed: {name}: {error}", file=sys.stderr)
            failed.append(name)
        else:
            write(name, releases, graph, args.out)
            print(f"Built {name} from {', '.join(releases)}", flush=True)
    if failed:
        sys.exit(f"These keep their old files: {' '.join(failed)}")


if __name__ == "__main__":
    main()
