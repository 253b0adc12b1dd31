"""Installs a release of a library in a temporary folder, and has `probe.py` describe it."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement

from lure_hf.libraries.tables import project_key

from .graph import Graph
from .probe import ANYTHING
from .source_names import add_source_names

NO_NETWORK = ["unshare", "--map-root-user", "--net"]
_PROBE_SECONDS = 900


@dataclass(frozen=True)
class Recipe:
    """An entry of libraries.toml, whose opening comment explains the fields."""

    roots: list[str]
    install: list[str]
    years: list[int]
    source_years: list[int] = field(default_factory=list)
    python3: int | None = None
    depth: int = 6
    skip: list[str] = field(default_factory=list)
    load_lazy: bool = True
    setup: str = ""


def probe(recipe: Recipe, python: Path, site: Path | None = None) -> Graph:
    """Imports the library with no network, no screen and an empty home folder."""
    with tempfile.TemporaryDirectory() as home:
        request, result = Path(home, "request.json"), Path(home, "result.json")
        fields = ("roots", "depth", "skip", "load_lazy", "setup")
        options = {name: getattr(recipe, name) for name in fields}
        if site:
            # `addsitedir` also runs the .pth files that some releases rely on.
            options["setup"] = f"import site; site.addsitedir({str(site)!r})\n{recipe.setup}"
        request.write_text(json.dumps(options))
        script = Path(__file__).with_name("probe.py")
        subprocess.run(
            [*NO_NETWORK, python, "-ISB", script, request, result],
            cwd=home,
            env={
                "HOME": home,
                "PATH": "/usr/bin:/bin",
                "LANG": "C.UTF-8",
                "MPLBACKEND": "agg",
                "OMP_NUM_THREADS": "1",
                "QT_QPA_PLATFORM": "offscreen",
                "SDL_AUDIODRIVER": "dummy",
                "SDL_VIDEODRIVER": "dummy",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            timeout=_PROBE_SECONDS,
            check=True,
        )
        graph: Graph = json.loads(result.read_text())
    return graph


def install(requirements: list[str], year: int, site: Path, *options: str) -> str:
    """Installs what was newest at the end of the year, and returns the first project's release."""
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", str(site)]
    command.append(f"--exclude-newer={year}-12-31T23:59:59Z")
    # The setuptools of earlier years cannot build a source release for uv.
    command.append(f"--exclude-newer-package=setuptools={max(year, 2020)}-12-31T23:59:59Z")
    subprocess.run([*command, *options, *requirements], check=True)
    project = project_key(Requirement(requirements[0]).name)
    found = next(d for d in distributions(path=[str(site)]) if project_key(d.name) == project)
    return f"{project} {found.version}"


def import_release(recipe: Recipe, year: int, python: Path) -> tuple[str, Graph]:
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        release = install(recipe.install, year, site, f"--python={python}")
        graph = probe(recipe, python, site)
        if ANYTHING in graph[""]["members"][recipe.roots[0]]:
            raise RuntimeError(f"{release} cannot be imported")
        add_source_names(graph, site)
    return release, graph


def read_release(recipe: Recipe, year: int, python: Path, graph: Graph) -> tuple[str, Graph]:
    """The names that a release's files add to the graph, for one that is too big to install."""
    with tempfile.TemporaryDirectory() as folder:
        # The builds for macOS leave out the gigabytes of GPU code.
        platform = "aarch64-apple-darwin" if year > 2021 else "x86_64-apple-darwin"
        options = f"--python={python}", f"--python-platform={platform}", "--no-deps"
        project = Requirement(recipe.install[0]).name
        release = install([project], year, Path(folder), *options, "--only-binary=:all:")
        add_source_names(graph, Path(folder))
    return release, graph
