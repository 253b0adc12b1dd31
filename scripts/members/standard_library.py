"""The members of the standard library, on every Python and platform."""

import json
import subprocess
from pathlib import Path

import typeshed_client

from lure_hf.libraries.tables import DATA

from .graph import Graph, add_path, merge
from .probe import ANYTHING
from .releases import Recipe, probe
from .source_names import add_source_names

# Importing these does something, or their members are whatever a program puts there.
_NOT_JUDGED = ["antigravity", "builtins", "idlelib", "site", "test", "this", "turtledemo"]
OLDEST_PROBED = (3, 7)

# Lists paths on the Pythons that are too old for probe.py, 2.7 included.
_LIST_PATHS = """
import importlib, json, sys
paths = []
for name in json.load(sys.stdin):
    try:
        module = importlib.import_module(name)
    except Exception:
        continue
    for member, value in list(vars(module).items()):
        inner = dir(value) if isinstance(value, type) or type(value).__name__ == "classobj" else []
        paths += [name + "." + member] + [name + "." + member + "." + each for each in inner]
json.dump([path for path in paths if "._" not in path], sys.stdout)
"""


def standard_library(pythons: dict[tuple[int, int], Path]) -> Graph:
    roots = (DATA / "stdlib.tsv").read_text(encoding="ascii").split()
    recipe = Recipe(roots, install=[], years=[], skip=[*_NOT_JUDGED, "lib2to3", "encodings"])
    graph: Graph = {}
    for version, python in pythons.items():
        if version >= OLDEST_PROBED:
            release = probe(recipe, python)
            # A module that one Python lacks, or was built without, is judged by the others.
            for name, targets in list(release[""]["members"].items()):
                if targets == [ANYTHING]:
                    del release[""]["members"][name]
            merge(graph, release)
    add_source_names(graph, Path(typeshed_client.__file__).with_name("typeshed"))
    newest = pythons[max(pythons)]
    where = "import sysconfig; print(sysconfig.get_path('stdlib'))"
    add_source_names(graph, Path(subprocess.check_output([newest, "-c", where], text=True).strip()))
    modules = json.dumps([name for name in graph if name and ":" not in name])
    for version, python in pythons.items():
        if version < OLDEST_PROBED:
            command = [str(python), "-S", "-W", "ignore", "-c", _LIST_PATHS]
            for path in json.loads(subprocess.check_output(command, input=modules, text=True)):
                add_path(graph, path)
    return graph
