"""The callable that `map` takes."""

from collections.abc import Mapping
from typing import Any

from lure_hf.inputs import check_type, checked_switch
from lure_hf.integrations.datasets.formats import column_names, read_columns, with_results
from lure_hf.integrations.fingerprint import scorer_state
from lure_hf.parallel import Workers, checked_workers, measure_samples
from lure_hf.rewards.base import Reward
from lure_hf.rewards.by_options import chosen_reward
from lure_hf.rows import RowReader, checked_renames
from lure_hf.rows.results import DEFAULT_PREFIX, output_columns, output_schema


class Annotator:
    """A callable for `dataset.map` that adds a reward, its components and its lists of names.

    Args:
        reward: Any reward. The default is `create_library_reward(**reward_options)`.
        columns: The column to read for `response`, `stop_reason` or one of the reward's row
            fields, where it has another name: `{"response": "output"}`. A path such as
            `"out.texts.0"` goes into a column.
        prefix: What the new columns' names start with. `"base"` and `"base_"` are the same.
        workers: A number of processes, or `"ray"`, to share each batch. It suits a stream, whose
            `map` has no `num_proc`.
        every_turn: Score all that the assistant says in a conversation, and not only what follows
            the last user message.

    Attributes:
        schema: The names and Arrow types of the columns that it adds.
    """

    def __init__(
        self,
        reward: Reward | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        prefix: str = DEFAULT_PREFIX,
        workers: Workers = 1,
        every_turn: bool = False,
        **reward_options: Any,
    ) -> None:
        check_type("prefix", prefix, str, "text such as 'base_'")
        settings = ("reward", "columns", "prefix", "workers", "every_turn")
        self.reward = reward = chosen_reward(reward, reward_options, settings)
        self.columns = checked_renames(reward, columns)
        self.prefix = f"{prefix}_" if prefix[-1:].isalnum() else prefix
        self.workers = checked_workers(workers)
        self.every_turn = checked_switch("every_turn", every_turn)
        self.schema = output_schema(reward, self.prefix)
        self._readers: dict[tuple[str, ...], RowReader] = {}

    def __call__(self, data: Any, indices: int | list[int] | None = None) -> Any:
        """Annotate. `indices`, which `map(..., with_indices=True)` gives, number rows in errors."""
        reader = self._reader(column_names(data))
        cells, is_batch = read_columns(data, reader.columns)
        first_row = indices[0] if isinstance(indices, list) else indices
        try:
            samples = reader.samples(cells, first_row or 0)
        except (TypeError, ValueError) as error:
            if indices is None:
                error.add_note(
                    "Rows are counted within this call. For the row's place in the dataset, "
                    "give map with_indices=True."
                )
            raise
        measurements = measure_samples(self.reward, samples, self.workers)
        added = output_columns(self.reward, measurements, self.prefix)
        return with_results(data, added, self.schema, is_batch)

    def apply(self, dataset: Any, **map_options: Any) -> Any:
        """A batched `map` that also declares the new columns on an empty split and on a stream."""
        from datasets import Dataset, Features, IterableDataset

        if isinstance(dataset, dict):
            splits = {name: self.apply(split, **map_options) for name, split in dataset.items()}
            return type(dataset)(splits)
        check_type("dataset", dataset, Dataset | IterableDataset, "a dataset or its splits")
        added = Features.from_arrow_schema(self.schema)
        map_options = {"batched": True, "with_indices": True} | map_options
        if dataset.features is None:  # A stream whose columns are not known yet.
            return dataset.map(self, **map_options)
        self._reader(tuple(dataset.features))
        dataset = dataset.remove_columns([name for name in added if name in dataset.features])
        removed = map_options.get("remove_columns") or []
        removed = [removed] if isinstance(removed, str) else removed
        kept = {name: kind for name, kind in dataset.features.items() if name not in removed}
        features = Features(kept | added)
        if isinstance(dataset, Dataset) and not len(dataset):
            return Dataset.from_dict({name: [] for name in features}, features, split=dataset.split)
        return dataset.map(self, **{"features": features} | map_options)

    def _reader(self, names: tuple[str, ...]) -> RowReader:
        if names not in self._readers:
            reader = RowReader(self.reward, names, self.columns, self.every_turn)
            if overwritten := [name for name in reader.columns if name in self.schema.names]:
                raise ValueError(
                    f"The results would overwrite the input column {overwritten[0]!r}. "
                    "Give create_annotator another prefix."
                )
            self._readers[names] = reader
        return self._readers[names]

    def __getstate__(self) -> dict[str, Any]:
        """The scorer's state is in the pickle only for datasets to hash."""
        return vars(self) | {"_readers": {}, "_scorer_state": scorer_state(self.reward)}


create_annotator = Annotator
annotate = create_annotator()
