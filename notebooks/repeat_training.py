"""Runs train_grpo.ipynb for three seeds under two library policies, and prints held-out results.

    python notebooks/repeat_training.py FOLDER

Each run is saved in FOLDER as it ends, and a second call skips those that are there.
"""

import sys
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).with_name("train_grpo.ipynb")
POLICIES = ("published", "any")
SEEDS = (0, 1, 2)


def run_notebook(output: Path, **settings: Any) -> None:
    """Execute the notebook with other settings, and save it in `output` with its results."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    for name, value in {"OUTPUT": str(output.resolve()), **settings}.items():
        cell.source += f"\n{name} = {value!r}"
    NotebookClient(notebook, timeout=None).execute(cwd=NOTEBOOK.parent)
    nbformat.write(notebook, output / NOTEBOOK.name)


def main(folder: Path) -> None:
    results = {}
    for seed in SEEDS:
        for policy in POLICIES:
            output = folder / f"{policy}-{seed}"
            if not (output / NOTEBOOK.name).exists():
                run_notebook(output, SEED=seed, LIBRARY_POLICY=policy)
            results[policy, seed] = pd.read_json(output / "held_out.json")
    print(pd.concat(results, axis=1).map("{:.0%}".format).to_string())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
