"""Runs train_grpo.ipynb for three seeds, then prints the held-out results and draws them.

    python notebooks/repeat_training.py FOLDER

Each run is saved in FOLDER as it ends, and a second call skips those that are there. The picture
is FOLDER/training.png.
"""

import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).with_name("train_grpo.ipynb")
SEEDS = (0, 1, 2)
MODELS = {
    "start": ("Supervised start", "#b8bcc2"),
    "static": ("GRPO, static reward", "#e69f00"),
    "reuse": ("GRPO, reuse reward", "#0072b2"),
}
RATES = {
    "reused": "reused\n(library tasks)",
    "rewrote": "rewrote\n(library tasks)",
    "solved": "solved\n(all tasks)",
    "overreached": "overreached\n(controls)",
}


def run_notebook(output: Path, **settings: Any) -> None:
    """Execute the notebook with other settings, and save it in `output` with its results."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    for name, value in {"OUTPUT": str(output.resolve()), **settings}.items():
        cell.source += f"\n{name} = {value!r}"
    NotebookClient(notebook, timeout=None).execute(cwd=NOTEBOOK.parent)
    nbformat.write(notebook, output / NOTEBOOK.name)


def read_results(outputs: list[Path]) -> pd.DataFrame:
    """A row for each model of each run, and a column for each rate."""
    runs = {output.name: pd.read_json(output / "held_out.json").T for output in outputs}
    return pd.concat(runs, names=["run", "model"])


def draw(results: pd.DataFrame, path: Path) -> None:
    figure, axis = plt.subplots(figsize=(8, 3.6), layout="constrained")
    for place, (model, (label, colour)) in enumerate(MODELS.items(), -1):
        rates = 100 * results.xs(model, level="model")[list(RATES)]
        positions = [group + 0.27 * place for group in range(len(RATES))]
        axis.bar(positions, rates.mean(), 0.25, label=label, color=colour)
        axis.plot(positions, rates.T.to_numpy(), "k.", markersize=4, clip_on=False)
        for position, mean, top in zip(positions, rates.mean(), rates.max(), strict=True):
            axis.text(position, top + 3, f"{mean:.0f}%", ha="center")
    axis.set_xticks(range(len(RATES)), RATES.values())
    axis.set(ylim=(0, 112), ylabel="% of answers (a dot for each seed)")
    axis.set_title("SmolLM2-135M on new wordings of the tasks that it was trained on")
    axis.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(MODELS), frameon=False)
    figure.savefig(path, dpi=120)


def main(folder: Path) -> None:
    outputs = [folder / f"seed-{seed}" for seed in SEEDS]
    for seed, output in zip(SEEDS, outputs, strict=True):
        if not (output / NOTEBOOK.name).exists():
            run_notebook(output, SEED=seed)
    results = read_results(outputs)
    print(results.map("{:.0%}".format).to_string())
    draw(results, folder / "training.png")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
