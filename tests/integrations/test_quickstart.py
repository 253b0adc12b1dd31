from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "quickstart.ipynb"
CHECKS = """
assert scored["lure_reward"] == [reward(response) for response in responses] == [2, 1, 0.5, 0.5]
assert result["reward"] == 1
assert trainer.state.global_step == 1
assert logged["rewards/reuse/mean"] > 0
"""


def test_the_quickstart_runs_all_three_calls(tmp_path, monkeypatch):
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "HF_METRICS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute(cwd=tmp_path)
    assert notebook.cells[-1].execution_count > 1
