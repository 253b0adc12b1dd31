"""scripts/members, on two releases of a library that hides its members in the usual ways."""

import sys
from pathlib import Path
from textwrap import dedent

import pytest

from lure_hf.libraries import members
from lure_hf.libraries.member_tables import MemberTable
from scripts.members import releases
from scripts.members.graph import add_path, break_cycles, encode, merge
from scripts.members.source_names import add_source_names

OLD = {
    "__init__": """
        def removed(): ...
        def became_module(): ...
        class Shape:
            old_size = 1
        class Square(Shape): ...
    """,
}
NEW = {
    "__init__": """
        import sys
        from . import _new_names
        from .shadowed import shadowed
        __all__ = ["Shape"]
        class Square:
            side = 1
        class Shape(Square):
            if sys.platform == "other":
                def elsewhere(self): ...
        if sys.platform == "other":
            from ._other import *
        def __getattr__(name):
            if name == "optional":
                import not_installed
            if name.startswith("forwarded"):
                return getattr(_new_names, name)
            raise AttributeError(name)
    """,
    "_new_names": "forwarded_name = 1",
    "_other": "import not_installed\ndef on_other_platform(): ...",
    "became_module": "def inner(): ...",
    "shadowed": "def shadowed(): ...",
    "broken": "raise SystemExit",
    "dynamic": "def __getattr__(name): return name",
    "called": """
        import sys
        class Module(type(sys)):
            def __call__(self): ...
        sys.modules[__name__].__class__ = Module
    """,
    "switch": "import shapes\nsetattr(shapes, 'switched' + '_on', 1)",
    "plugins/one": "",
}


@pytest.fixture(scope="module", autouse=True)
def table(tmp_path_factory):
    graph = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(releases, "NO_NETWORK", [])
        for files in (OLD, NEW):
            site = tmp_path_factory.mktemp("site")
            for name, code in files.items():
                file = site / "shapes" / f"{name}.py"
                file.parent.mkdir(exist_ok=True)
                file.write_text(dedent(code))
            release = releases.probe(
                releases.Recipe(["shapes"], [], []), Path(sys.executable), site
            )
            add_source_names(release, site)
            merge(graph, release)
        add_path(graph, "shapes.Shape.from_plugin")
        break_cycles(graph)
        (file := site / "shapes.gz").write_bytes(encode(graph))
        patch.setattr(members, "find_table", lambda name: MemberTable(file))
        yield


def parts(path):
    return ("shapes", *path.split("."))


def test_hidden_members_are_real():
    real = (
        "removed optional forwarded_name on_other_platform switched_on Shape.elsewhere Shape.side "
        "Square.old_size Shape.mro Shape.from_plugin broken.x dynamic.x plugins.two "
        "became_module.inner shadowed.shadowed"
    )
    assert [path for path in real.split() if members.first_unknown(parts(path)) is not None] == []


def test_other_names_are_unknown():
    unknown = "x forwarded_x Shape.x Square.x became_module.x shadowed.x called.x plugins.one.x"
    assert [path for path in unknown.split() if members.first_unknown(parts(path)) is None] == []


@pytest.mark.parametrize("name", ["became_module", "shadowed", "called", "broken"])
def test_a_module_that_may_be_callable_is_importable_but_not_plain(name):
    assert members.can_import(parts(name))
    assert not members.is_module(parts(name))


def test_a_star_binds_what_any_release_exports():
    names = members.star_names(("shapes",))
    assert {"Shape", "removed"} <= names
    assert "sys" not in names
