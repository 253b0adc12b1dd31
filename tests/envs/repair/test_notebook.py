from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[3] / "notebooks" / "repair.ipynb"
SMALLER = "\nGENERATIONS, MAX_TOKENS = 2, 4"
CHECKS = """
assert (first.reward.done, second.reward.done, environment.get_reward()) == (False, True, 0.95)
assert trainer.state.global_step == 1
assert "rewards/repair/mean" in logged
assert tools.get_reward() == 0.95
"""


def test_the_notebook_plays_an_episode_and_trains_a_step(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    next(cell for cell in notebook.cells if cell.cell_type == "code").source += SMALLER
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute(cwd=tmp_path)
    assert notebook.cells[-1].execution_count > 1
