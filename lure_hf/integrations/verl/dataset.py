"""The reuse tasks in the layout of verl's Parquet files."""

from typing import TYPE_CHECKING, Any

from lure_hf.tasks import task_rows

if TYPE_CHECKING:
    from datasets import Dataset


def verl_tasks(split: str, project: str | None = None, seed: int = 0) -> "Dataset":
    """The rows of `reuse_tasks` with these arguments, ready for `.to_parquet(path)`."""
    from datasets import Dataset

    return Dataset.from_list(
        [
            {
                "data_source": _data_source(row),
                "prompt": row.pop("prompt"),
                "ability": "code",
                "reward_model": {"style": "rule", "ground_truth": row["solution"]},
                "extra_info": {"index": index, "split": split, **row},
            }
            for index, row in enumerate(task_rows(split, project, seed))
        ]
    )


def _data_source(row: dict[str, Any]) -> str:
    """verl reports each source apart, so each rate is over the rows that it applies to."""
    source = f"lure_hf/{'reuse' if row['appropriate_libraries'] else 'control'}"
    return source if row["project"] == "unstated" else f"{source}/{row['project']}"
