import hashlib
import importlib
import tomllib
from pathlib import Path

import pytest

from lure_hf.libraries import index_version
from lure_hf.libraries.member_tables import MEMBERS, MemberTable
from lure_hf.libraries.members import (
    can_import,
    first_unknown,
    is_module,
    nearest_member,
    star_names,
)
from lure_hf.libraries.tables import about

REAL = {
    "plain": "numpy.linalg.solve pandas.DataFrame.from_dict os.path.join dateutil.parser.parse",
    "inherited": "pandas.DataFrame.head sklearn.svm.SVC.fit collections.abc.Mapping.register",
    "removed": "PIL.Image.ANTIALIAS numpy.float pandas.DataFrame.append openai.ChatCompletion "
    "sklearn.datasets.load_boston scipy.misc.imread torch.symeig",
    "other platforms": "os.startfile ctypes.windll asyncio.ProactorEventLoop select.kqueue "
    "subprocess.CREATE_NO_WINDOW psutil.win_service_iter psutil.HIGH_PRIORITY_CLASS",
    "other Pythons": "itertools.batched itertools.izip collections.Mapping pathlib.Path.copy "
    "string.templatelib.Template time.clock",
    "lazy": "scipy.stats.norm skimage.filters.sobel concurrent.futures.ThreadPoolExecutor",
    "switched on": "sklearn.impute.IterativeImputer sklearn.model_selection.HalvingGridSearchCV",
    "plug-ins": "pandas.DataFrame.progress_apply sys.frozen cv2.ximgproc.thinning",
    "namespaces": "google.protobuf.message google.colab.drive google.cloud.secretmanager_v1 "
    "google.api_core azure.storage.blob azure.ai.textanalytics ruamel.yaml.YAML",
    "not judged": "sh.ls numpy.add.anything numpy.pi.anything sys._MEIPASS numpy.__version__ "
    "torch.ops.anything builtins.anything requests.packages.urllib3.anything",
}


def parts(path):
    return tuple(path.split("."))


@pytest.mark.parametrize("kind", REAL)
def test_real_members_are_not_refused(kind):
    assert [path for path in REAL[kind].split() if first_unknown(parts(path)) is not None] == []


@pytest.mark.parametrize("name", ["numpy", "pandas", "scipy.stats", "yaml", "dateutil.tz", "os"])
def test_what_is_installed_is_not_refused(name):
    members = [m for m in dir(importlib.import_module(name)) if m[0] != "_"]
    refused = [member for member in members if first_unknown((*parts(name), member)) is not None]
    # The installed release may be newer than the table.
    assert len(refused) <= len(members) // 50


@pytest.mark.parametrize(
    ("path", "position", "nearest"),
    [
        ("numpy.sun", 1, "numpy.sum"),
        ("numpy.linalg.solve_it", 2, "numpy.linalg.solve"),
        ("numpy.linalgg.solve", 1, "numpy.linalg"),
        ("pandas.dataframe", 1, "pandas.DataFrame"),
        ("pandas.DataFrame.from_dicts", 2, "pandas.DataFrame.from_dict"),
        ("scipy.fft.rfftt", 2, "scipy.fft.rfft"),
        ("os.path.exist", 2, "os.path.exists"),
        ("google.protobuff", 1, "google.protobuf"),
        ("google.cloud.storrage", 2, "google.cloud.storage"),
    ],
)
def test_an_unknown_member_is_placed_and_mended(path, position, nearest):
    assert (first_unknown(parts(path)), nearest_member(parts(path))) == (position, nearest)


def test_a_real_path_needs_no_mending():
    assert nearest_member(("numpy", "sum")) is None


def test_every_library_is_judged():
    made_up = ("tidy_up_everything",)
    names = set(about(MEMBERS)["releases"]) - {"standard-library"}
    assert len(names) >= 100
    assert sorted(name for name in names if first_unknown((name, *made_up)) != 1) == []


def test_plain_modules():
    assert all(is_module(parts(path)) for path in ["numpy", "os.path", "PIL.Image", "tqdm"])
    others = "numpy.sum numpy.sun pandas.DataFrame sh glob.glob sympy.simplify slugify.slugify"
    assert [path for path in others.split() if is_module(parts(path))] == []


def test_imports():
    work = "os.path matplotlib.pyplot sympy.simplify.fu requests.packages.urllib3 google.genai sh.x"
    assert [path for path in work.split() if not can_import(parts(path))] == []
    fail = "numpy.sum datetime.datetime sklearn.quantum google.nonsense scipy.stats.norm.x"
    assert [path for path in fail.split() if can_import(parts(path))] == []


def test_star_names():
    assert {"sqrt", "pi"} <= star_names(("math",))
    assert "startfile" in star_names(("os",))
    assert "codecs" not in star_names(("json",))
    assert {star_names(parts(path)) for path in ["sh", "google", "numpy.sum", "numpy.x"]} == {None}


@pytest.mark.parametrize("path", [(), ("",), ("../x", "y"), ("standard-library", "x")])
def test_odd_paths_are_not_judged(path):
    assert first_unknown(path) is None


def test_a_huge_name_is_mended_like_any_other():
    assert nearest_member(("numpy", "sum" * 1_000_000)).startswith("numpy.")


def test_the_files_are_those_of_the_recipes_and_make_the_version():
    recipes = Path(__file__).parents[2] / "scripts" / "members" / "libraries.toml"
    settings = tomllib.loads(recipes.read_text(encoding="utf-8"))
    files = sorted(MEMBERS.glob("*.gz"), key=lambda file: file.name)
    names = {"standard-library", *settings["libraries"], *settings["namespaces"]}
    assert {file.stem for file in files} == set(about(MEMBERS)["releases"]) == names
    content = b"".join(file.read_bytes() for file in files)
    assert index_version().endswith(hashlib.sha256(content).hexdigest()[:8])
    assert len(content) < 3_000_000


def test_every_row_can_be_read():
    for file in MEMBERS.glob("*.gz"):
        table = MemberTable(file)
        for number in range(len(table._rows)):
            assert "" not in table[f":{number}"].members
