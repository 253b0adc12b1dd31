import sys

import pytest

from lure_hf.libraries import always_importable, is_stdlib


def test_the_running_interpreter_has_no_module_that_we_lack():
    assert [name for name in sys.stdlib_module_names if not is_stdlib(name)] == []


@pytest.mark.parametrize(
    "name",
    [
        "urllib2",
        "Tkinter",
        "imp",
        "distutils",
        "tomllib",
        "annotationlib",
        "winreg",
        "test",
        "__main__",
    ],
)
def test_every_version_and_platform_counts(name):
    assert is_stdlib(name)


@pytest.mark.parametrize("name", ["panel", "Math", "setuptools", "typing_extensions", ""])
def test_other_names_do_not(name):
    assert not is_stdlib(name)


@pytest.mark.parametrize(
    ("module", "member"),
    [
        ("json", "*"),
        ("os.path", "*"),
        ("os", "path"),
        ("statistics", "mean"),
        ("math", "*"),
        ("xml.etree", "ElementTree"),
    ],
)
def test_what_every_python_3_has(module, member):
    assert always_importable(module, member)


@pytest.mark.parametrize(
    ("module", "member"),
    [
        ("tomllib", "*"),  # Added.
        ("typing", "Self"),
        ("imp", "*"),  # Removed.
        ("collections", "Mapping"),
        ("fcntl", "*"),  # Not on every platform.
        ("os", "fork"),
        ("sqlite3", "*"),  # Left out of some builds.
        ("tkinter", "*"),
        ("math", "no_such_member"),
        ("JSON", "*"),
        ("numpy", "*"),
    ],
)
def test_what_a_fallback_may_be_needed_for(module, member):
    assert not always_importable(module, member)
