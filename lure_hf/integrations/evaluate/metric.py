"""The evaluate module.

evaluate keeps rows in Arrow, which turns a chat into its `repr`, splits a name into letters and
refuses a lone surrogate. So rows wait here as Python values, and its cache files and their locks
serve only to gather the measurements of several processes.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import astuple
from inspect import signature
from itertools import chain
from typing import Any

import datasets
import evaluate

from lure_hf.inputs import check_columns, is_blank, plain
from lure_hf.integrations.evaluate.inputs import PROMPT_KEYWORDS, Inputs, as_batch, as_column
from lure_hf.integrations.evaluate.settings import SETTINGS, MetricSettings, split_arguments
from lure_hf.parallel import measure_samples
from lure_hf.rewards.base import Measurement, Reward, applicable_means
from lure_hf.rows.results import output_columns
from lure_hf.sample import Sample

_EVALUATE_OPTIONS = tuple(signature(evaluate.EvaluationModule).parameters.keys() - {"kwargs"})

_DESCRIPTION = "Whether a model's code reuses real libraries instead of rewriting them."
_INPUTS = """
Per-row inputs, each a list with one value for each prediction:
    predictions: Texts, lists of chat messages or API results, or a list of such samples a row.
    stop_reasons: How each generation ended. "length" means that it was cut off.
    local_modules, appropriate_libraries: A list of names for each row.
    item_ids: Each row's key in per-item dicts. Rows with one id share a prompt.
    prompts: What says which rows share a prompt, in place of `item_ids`.
    references: The ground truth, for a reward that has one.
    Any other row field that the reward declares.
Settings, for `evaluate.load` or `compute`:
    reward: Any reward. Without it, the options of `create_library_reward` are taken.
    columns: Other names for the row fields, as in {"tests": "references"}.
    workers: A number of processes, or "ray".
    every_turn: Score all that the assistant says in a conversation.
    per_row: Adds "rows", with a list for the reward, each component and each list of names.
    intervals: Adds "intervals", with the mean, low and high (95%) of each figure.
Returns:
    "reward", the mean; each component's mean over the rows it applies to; and
    "unknown_imports", the number of rows that import each name that is no known library.
    Where some rows hold no Python, "with_code" has the means among those that do.
"""


class Lure(evaluate.Metric):  # type: ignore[misc]
    """A reward's mean over some responses, and the rate of each of its components."""

    def __init__(self, config_name: str | None = None, **arguments: Any) -> None:
        if config_name not in (None, "default"):
            raise ValueError(
                f"The lure metric has no configuration {config_name!r}. Give options by keyword, "
                "or another reward as reward=."
            )
        theirs = {name: arguments.pop(name) for name in _EVALUATE_OPTIONS if name in arguments}
        settings, inputs = split_arguments(arguments, computing=False)
        self._settings = MetricSettings(settings)
        self._settings.check_keywords(inputs, SETTINGS)
        self._inputs_from_load = {x: as_column(x, y) for x, y in inputs.items() if y is not None}
        self._added: list[Inputs] = []
        self._rows_added = 0
        self._is_gathering = False
        super().__init__(**theirs)

    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=_DESCRIPTION,
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": text}),
            license="MIT",
        )

    def __len__(self) -> int:
        return self._rows_added

    def add(self, *, prediction: Any = None, reference: Any = None, **inputs: Any) -> None:
        """Add one row for `compute` to score. Each input is that row's value, not a list."""
        for name, value in (("prediction", prediction), ("reference", reference)):
            if value is not None and inputs.setdefault(f"{name}s", value) is not value:
                raise TypeError(f"Got both {name} and {name}s. Give one of them.")
        self.add_batch(**{x: [value] for x, value in ({"predictions": None} | inputs).items()})

    def add_batch(self, *, predictions: Any = None, **inputs: Any) -> None:
        """Add rows for `compute` to score. If one is refused, none is added."""
        self._settings.check_keywords(inputs)
        batch = as_batch({"predictions": predictions, **inputs})
        first_row = self._rows_added
        self._settings.samples(self._with_inputs_from_load(batch, first_row), first_row)
        self._added.append(deepcopy(batch))  # The caller may go on to change a chat or a list.
        self._rows_added += len(batch["predictions"])

    def compute(self, *, predictions: Any = None, **arguments: Any) -> dict[str, Any] | None:
        """Score the rows that were added, then these. After an error, the added rows are kept.

        With `num_process`, each process scores its own rows and only process 0 gets the result.
        """
        changes, inputs = split_arguments(arguments, computing=True)
        settings = self._settings.updated(changes)
        settings.check_keywords(inputs, SETTINGS)
        batches = list(self._added)
        if predictions is not None or any(values is not None for values in inputs.values()):
            batches.append(as_batch({"predictions": predictions, **inputs}))
        rows: list[list[Sample]] = []
        keys: list[Any] = []
        for batch in batches:
            batch = self._with_inputs_from_load(batch, len(rows))
            rows += settings.samples(batch, len(rows))
            given = (batch[name] for name in PROMPT_KEYWORDS if name in batch)
            keys += next(given, [None] * len(batch["predictions"]))
        check_columns({"predictions": rows, **self._inputs_from_load})
        # Samples that shared a row share a prompt.
        prompts = [
            f"row {row} of process {self.process_id}" if is_blank(plain(key)) else key
            for row, key in enumerate(keys)
            for _ in rows[row]
        ]
        samples = list(chain.from_iterable(rows))
        measurements = measure_samples(settings.reward, samples, settings.workers)
        if self.num_process > 1:
            measurements, prompts = self._gathered(measurements, prompts)
        result = None if self.process_id else _summary(settings, measurements, prompts)
        self._added, self._rows_added = [], 0
        return result

    def _feature_names(self) -> list[str]:
        """`evaluate.combine` asks for these as it adds rows, and silently drops other inputs."""
        if not self._is_gathering:
            raise TypeError(
                "evaluate.combine would drop inputs such as stop_reasons as it adds rows. Give the "
                "rows to its compute, or add them to each metric in its evaluation_modules. "
                "Combine the metrics again first, as the earlier ones have taken these rows."
            )
        return list(self.features)

    def _with_inputs_from_load(self, batch: Inputs, first_row: int) -> Inputs:
        """The batch with its share of the per-row inputs that `load` was given."""
        end = first_row + len(batch["predictions"])
        too_few = {name: x for name, x in self._inputs_from_load.items() if len(x) < end}
        check_columns({"predictions": range(end), **too_few})
        return {name: x[first_row:end] for name, x in self._inputs_from_load.items()} | batch

    def _gathered(
        self, measurements: Sequence[Measurement], prompts: Sequence[Any]
    ) -> tuple[list[Measurement], list[Any]]:
        """Every process's measurements and prompts on process 0, and none on the others."""
        from lure_hf.stats.prompts import prompt_key

        self._is_gathering = True
        super().add_batch(
            predictions=[json.dumps(astuple(x), default=float) for x in measurements],
            references=[json.dumps(prompt_key(prompt)) for prompt in prompts],
        )
        rows = list(super().compute() or ())
        self._is_gathering = False
        return [Measurement(*measured) for measured, _ in rows], [prompt for _, prompt in rows]

    def _compute(self, predictions: list[str], references: list[str]) -> Iterator[tuple[Any, Any]]:
        return zip(map(json.loads, predictions), map(json.loads, references), strict=True)


load_metric = Lure  # It gives what `evaluate.load("lure", **options)` does.


def _means(reward: Reward, measurements: Sequence[Measurement]) -> dict[str, float]:
    mean = math.fsum(map(reward.score, measurements)) / len(measurements)
    return {"reward": mean, **applicable_means(reward, measurements)}


def _summary(
    settings: MetricSettings, measurements: Sequence[Measurement], prompts: Sequence[Any]
) -> dict[str, Any]:
    if not measurements:
        raise ValueError("There is nothing to score. Give predictions=[...], or add some first.")
    reward = settings.reward
    rows = output_columns(reward, measurements, prefix="")
    result: dict[str, Any] = _means(reward, measurements)
    if has_code := reward.summaries.has_code:
        with_code = [row for row in measurements if row.values[has_code]]
        if 0 < len(with_code) < len(measurements):
            result["with_code"] = _means(reward, with_code)
    for name in reward.name_lists:
        if name in reward.summaries.invented:
            result[name] = dict(Counter(chain.from_iterable(rows[name])).most_common())
    if settings.intervals:
        from lure_hf.stats import reward_intervals  # scipy is slow to import.

        intervals = reward_intervals(reward, measurements, prompts)
        result["intervals"] = {name: interval._asdict() for name, interval in intervals.items()}
    if settings.per_row:
        result["rows"] = rows
    return result
