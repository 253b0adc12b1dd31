"""Diffs as responses, for the two rewards that read them. The diffs are git's own."""

import subprocess

import pytest

from lure_hf import create_library_reward, create_rewrite_reward, parse_response
from lure_hf.parsing.repository import Repository

REWRITES = create_rewrite_reward()
LIBRARY = create_library_reward(require_reasoning=False)
GCD = "def f(a, b):\n    while b:\n        a, b = b, a % b\n    return a\n"
OLD = (
    "import numpy as np\nimport yaml\n"
    + "\n# Filler." * 9
    + "\ndef load(text):\n    data = yaml.safe_load(text)\n    if data:\n        data = [data]\n"
    + "    return data\n"
)


def write(folder, files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_bytes(text.encode())


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments]).decode()


def diff(folder, before, after, applied=True):
    git(folder, "init", "-q")
    write(folder, before)
    git(folder, "add", "-A")
    tree = git(folder, "write-tree").strip()
    write(folder, after)
    git(folder, "add", "-A")
    patch = git(folder, "diff", "--cached", tree)
    if not applied:
        git(folder, "read-tree", "--reset", "-u", tree)
    return patch


def measure(reward, response):
    return reward.measure(reward.sample(response))


@pytest.mark.parametrize(
    "shape",
    [
        lambda patch: patch,
        lambda patch: patch.rstrip().replace("\n", "\r\n"),
        lambda patch: f"<think>So.</think>Here it is:\n```diff\n{patch}```\nThat is all.",
        lambda patch: "1. Apply:\n   ```diff\n   " + patch.replace("\n", "\n   ") + "```",
        lambda patch: f"<patch>\n{patch}</patch>",
        lambda patch: patch[patch.index("--- ") :],
    ],
)
def test_a_rewrite_is_found_with_its_file_and_line(tmp_path, shape):
    patch = diff(tmp_path, {"app/a.py": OLD}, {"app/a.py": f"{OLD}\n\n{GCD}"})
    found = measure(REWRITES, shape(patch))
    assert found.feedback == "app/a.py: f (line 20) behaves like math.gcd. It comes with Python."
    assert found.flags == ()


def test_a_method_is_found_without_its_class(tmp_path):
    old = "class A:\n" + "    x = 1\n" * 9
    method = "".join(f"    {x}\n" for x in GCD.replace("(a", "(self, a").splitlines())
    assert REWRITES(diff(tmp_path, {"a.py": old}, {"a.py": old + method})) == -1


@pytest.mark.parametrize(
    "after",
    [
        {"a.py": OLD, "b.py": GCD},
        {"a.py": OLD + GCD.replace("def f(", "def g(")},
        {"a.py": OLD + GCD.replace("return a", "return abs(a)")},
    ],
)
def test_what_was_moved_renamed_or_touched_is_not_the_patch_s(tmp_path, after):
    patch = diff(tmp_path, {"a.py": OLD + GCD}, after)
    assert REWRITES(patch) == create_rewrite_reward(repository=tmp_path)(patch) == 0


@pytest.mark.parametrize("applied", [True, False])
def test_the_repository_shows_the_imports_that_an_added_line_uses(tmp_path, applied):
    new = OLD.replace("    return", "    data = np.mean(data)\n    return")
    patch = diff(tmp_path, {"a.py": OLD}, {"a.py": new}, applied)
    alone = measure(LIBRARY, patch)
    assert (alone.names["external_used"], alone.flags) == ((), ("partial_patch",))
    reward = create_library_reward(require_reasoning=False, repository=tmp_path)
    whole = measure(reward, patch.replace("@@ -14,", "@@ -11,"))
    assert whole.names["external_imports"] == whole.names["external_used"] == ("numpy",)
    assert whole.flags == ()
    (sentence,) = reward.explain(patch).sentences("external_lib_used")
    assert sentence == "a.py: numpy imported on line 1, used on line 17"
    assert (tmp_path / "a.py").read_text() == (new if applied else OLD)


def test_the_project_s_modules_are_local(tmp_path):
    code = "import flask.json, zzhelper, yaml\nyaml.dump(flask.json.dumps(zzhelper.x))\n"
    patch = diff(tmp_path, {"zzhelper.py": "x = 1\n"}, {"src/flask/__init__.py": code})
    assert parse_response(patch).external_used == {"yaml"}
    assert measure(LIBRARY, patch).names["unknown_imports"] == ("zzhelper",)
    assert not measure(create_library_reward(repository=tmp_path), patch).names["unknown_imports"]


def test_added_lines_that_do_not_parse_earn_no_syntax_credit(tmp_path):
    patch = diff(tmp_path, {"a.py": OLD}, {"a.py": OLD + "x = = 1\n"})
    assert not LIBRARY.components(patch)["passes_syntax_check"]
    assert "passes_syntax_check" in measure(LIBRARY, patch).inapplicable
    assert LIBRARY.components(patch.replace("= =", "="))["passes_syntax_check"]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("@@ -0,0 +1,9 @@", "not a valid unified diff"),
        ("@@ -0,0 +1,2 @@", "adds more lines than"),
        ("@@ ... @@", "adds more lines than"),
        ("@@ -0,0 +999999999999,4 @@", "line numbers must be"),
        ("@@ -0,0 +0,4 @@", "line numbers must be"),
    ],
)
def test_a_broken_patch_is_no_clean_result(tmp_path, header, message):
    patch = diff(tmp_path, {}, {"a.py": GCD}).replace("@@ -0,0 +1,4 @@", header)
    found = measure(REWRITES, patch)
    assert message in found.feedback
    assert (found.flags, found.inapplicable) == (("unread_patch",), ("rewrote_library",))
    assert "unknown_lib_imported" in measure(LIBRARY, patch).inapplicable


def test_a_patch_for_another_repository_is_counted(tmp_path):
    patch = diff(tmp_path, {"a.py": OLD}, {"a.py": OLD + GCD})
    write(tmp_path, {"a.py": "x = 1\n"})
    found = measure(create_rewrite_reward(repository=tmp_path), patch)
    assert found.flags == ("unread_patch",) and "does not fit" in found.feedback


@pytest.mark.parametrize("files", [{"a.png": "\0\1"}, {"README.md": f"```python\n{GCD}```\n"}])
def test_a_patch_with_no_python_has_no_code(tmp_path, files):
    found = measure(REWRITES, diff(tmp_path, {}, files))
    assert (found.flags, found.inapplicable) == (("no_code",), ("rewrote_library",))
    assert "Binary files" in found.feedback


def test_a_diff_in_a_string_is_no_patch(tmp_path):
    code = f'TEXT = """\n{diff(tmp_path, {}, {"a.py": GCD})}"""'
    assert REWRITES(code) == REWRITES(f"```python\n{code}\n```") == 0


def test_what_may_hold_a_secret_is_not_read(tmp_path):
    left_out = ["local.py", "app/keys/k.py", ".env", ".git/x.py", "env/pyvenv.cfg", "env/x.py"]
    write(tmp_path, {"outside/x.py": "", **{f"in/{name}": "" for name in [*left_out, "app/a.py"]}})
    write(tmp_path, {"in/.gitignore": "local.py", "in/app/.gitignore": "/keys/"})
    (tmp_path / "in/link.py").symlink_to(tmp_path / "outside/x.py")
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    assert list(Repository(tmp_path / "in").files) == ["app/a.py"]
    with pytest.raises(ValueError, match="not a folder"):
        Repository(tmp_path / "missing")


PRIME = "def f(n):\n    for d in range(2, n):\n        if n % d == 0: return 0\n    return 1\n"


@pytest.mark.parametrize(
    ("files", "is_dependency"),
    [
        ({"pyproject.toml": "[project]\ndependencies = ['SymPy>=1']"}, True),
        ({"pyproject.toml": "[tool.poetry.dependencies]\nsympy = '*'"}, True),
        ({"requirements.txt": "# Ours.\nsympy==1.14 ; os_name == 'posix'"}, True),
        ({"app/b.py": "from sympy.abc import x"}, True),
        ({"pyproject.toml": "[project]\nkeywords = ['sympy']"}, False),
        ({"pyproject.toml": "[", "tests/test_b.py": "import sympy"}, False),
    ],
)
def test_a_finding_says_whether_the_library_is_a_dependency(tmp_path, files, is_dependency):
    patch = diff(tmp_path, files, {"app/a.py": PRIME})
    said = measure(create_rewrite_reward(repository=tmp_path), patch).feedback
    assert "sympy.isprime" in said
    assert ("already depends" in said, "pip install" not in said) == (is_dependency, is_dependency)


def test_a_library_is_not_told_to_use_itself(tmp_path):
    assert REWRITES(diff(tmp_path, {}, {"src/sympy/a.py": PRIME})) == 0


@pytest.mark.parametrize("applied", [True, False])
def test_a_windows_file_is_read_when_it_is_renamed(tmp_path, applied):
    old, new = ("\ufeff" + x.replace("\n", "\r\n") for x in (OLD, GCD + OLD))
    patch = diff(tmp_path, {"my app/a.py": old}, {"my app/a.py": None, "my app/b.py": new}, applied)
    found = measure(create_rewrite_reward(repository=tmp_path), patch)
    assert "rename to" in patch
    assert found.flags == () and found.feedback.startswith("my app/b.py: f (line 1) behaves")


def test_a_row_with_more_functions_than_are_tried_is_counted(tmp_path):
    code = "".join(f"def f{n}(a, b, c, d, e, f):\n    for x in a: b += x\n" for n in range(65))
    assert measure(REWRITES, diff(tmp_path, {}, {"a.py": code})).flags == ("many_functions",)
