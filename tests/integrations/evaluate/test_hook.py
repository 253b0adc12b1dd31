import os
import subprocess
import sys
from pathlib import Path

import evaluate
import pytest

import lure_hf
from tests.integrations.datasets.cases import USED

SCRIPT = Path(__file__).parents[3] / "metric" / "lure.py"
OTHER = """
import datasets
import evaluate

class Other(evaluate.Metric):
    def _info(self):
        return evaluate.MetricInfo("", "", datasets.Features())
"""


@pytest.mark.parametrize(
    "loading",
    [
        "import sys, lure_hf\nassert 'evaluate' not in sys.modules\n"
        "from evaluate import load\nmetric = load('lure')",
        # The script is all that imports lure_hf here.
        f"from evaluate import load\nmetric = load({str(SCRIPT)!r})\n"
        "assert type(load('lure')) is type(metric)",
    ],
    ids=["lure_hf first", "evaluate first, and by path"],
)
def test_loads_offline_from_any_folder_in_either_order(tmp_path, loading):
    # Without transformers, evaluate imports in a third of the time.
    script = f"import sys\nsys.modules['transformers'] = None\n{loading}\n"
    script += f"print(metric.compute(predictions=[{USED!r}])['reward'])"
    offline = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_EVALUATE_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | offline | {"USE_TORCH": "0"},
        capture_output=True,
        text=True,
    )
    assert (done.stderr, done.stdout) == ("", "2.0\n")


def test_every_other_name_loads_as_before(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path / "modules")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    Path("other").mkdir()
    Path("other/other.py").write_text(OTHER)
    assert evaluate.load("other").name == "other"
    with pytest.raises(FileNotFoundError):
        evaluate.load("lure.py")


def test_the_name_and_the_explicit_form_are_one_metric():
    metric = evaluate.load("lure", module_type="metric", keep_in_memory=True)
    assert type(metric) is type(lure_hf.load_metric())
    assert metric.name == "lure"
    assert "stop_reasons" in metric.compute.__doc__
