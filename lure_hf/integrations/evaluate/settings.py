"""The metric's settings, which decide how its per-row inputs become samples."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from lure_hf.errors import RowError, unknown_name
from lure_hf.inputs import checked_switch
from lure_hf.integrations.evaluate.inputs import PROMPT_KEYWORDS, Inputs, as_column
from lure_hf.parallel import checked_workers
from lure_hf.parsing.api_results import Choice
from lure_hf.rewards.by_options import LIBRARY_OPTIONS, chosen_reward
from lure_hf.rows import STOP_COLUMNS, MissingColumnError, RowReader, checked_renames, samples_in
from lure_hf.rows.results import result_names
from lure_hf.sample import Sample

# Options of the library reward that are row fields too.
OPTION_OR_COLUMN = ("local_modules", "appropriate_libraries")
OWN_SETTINGS = ("reward", "columns", "workers", "per_row", "intervals", "every_turn")
SETTINGS = (*OWN_SETTINGS, *(name for name in LIBRARY_OPTIONS if name not in OPTION_OR_COLUMN))
# evaluate's names for what a table calls by the field's name.
_KEYWORDS = {
    "response": "predictions",
    "stop_reason": "stop_reasons",
    "item_id": "item_ids",
    "ground_truth": "references",
}
_FOR_ANY_REWARD = ("references", *PROMPT_KEYWORDS)


class MetricSettings:
    """What `load` was given, or that with what `compute` was given on top."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        options = {name: value for name, value in given.items() if name not in OWN_SETTINGS}
        self.reward = reward = chosen_reward(given.get("reward"), options, OWN_SETTINGS)
        self._every_turn = checked_switch("every_turn", given.get("every_turn", False))
        self._renames = checked_renames(reward, given.get("columns"))
        result_names(self.reward, reserved=("rows", "intervals", "with_code"))
        self.workers = checked_workers(given.get("workers", 1))
        self.per_row = checked_switch("per_row", given.get("per_row", False))
        self.intervals = checked_switch("intervals", given.get("intervals", False))
        fields = [name for field in reward.fields for name in (field.name, *field.aliases)]
        usual = [*_KEYWORDS.values(), *fields, *_FOR_ANY_REWARD, *STOP_COLUMNS, "lead_in"]
        renamed = [path.partition(".")[0] for path in self._renames.values()]
        self._keywords = dict.fromkeys(usual + renamed)
        self._readers: dict[tuple[str, ...], RowReader] = {}

    def updated(self, changes: Mapping[str, Any]) -> "MetricSettings":
        """A new reward drops the library reward's options that `load` was given."""
        names = OWN_SETTINGS if "reward" in changes else self._given
        kept = {name: value for name, value in self._given.items() if name in names}
        return MetricSettings({**kept, **changes}) if changes else self

    def check_keywords(self, given: Iterable[str], settings: Sequence[str] = ()) -> None:
        for name in given:
            if name not in self._keywords:
                raise TypeError(
                    f"{unknown_name('argument', name, [*settings, *self._keywords])} "
                    "Options go to load or compute, and a row field needs a reward= that reads it."
                )

    def samples(self, batch: Inputs, first_row: int) -> list[list[Sample]]:
        """Each row's samples. A prediction may be a list of them."""
        if (given := tuple(batch)) not in self._readers:
            self._readers[given] = self._new_reader(given)
        reader = self._readers[given]
        responses = reader.responses(batch, first_row)
        stops = reader.stop_reasons(batch, first_row) or [None] * len(responses)
        if all(type(response) is str for response in responses):  # The usual case, for speed.
            return [[sample] for sample in reader.build(responses, stops, batch, first_row)]
        found = []
        for at, (response, stop) in enumerate(zip(responses, stops, strict=True)):
            try:
                # A failed request holds no samples. It is kept, so that its cause is raised below.
                choices = samples_in(response, stop) or [Choice(response, stop)]
            except (TypeError, ValueError) as error:
                raise RowError(first_row + at, error) from None
            cells = {name: [values[at]] for name, values in batch.items()}
            found.append([reader.build([x], [why], cells, first_row + at)[0] for x, why in choices])
        return found

    def _new_reader(self, given: tuple[str, ...]) -> RowReader:
        usual = {field: keyword for field, keyword in _KEYWORDS.items() if keyword in given}
        if "ground_truth" in given:  # `references` may then be meant for another metric.
            usual.pop("ground_truth", None)
        try:
            reader = RowReader(self.reward, given, usual | self._renames, self._every_turn)
        except MissingColumnError as error:
            keyword = self._renames.get(error.field) or _KEYWORDS.get(error.field, error.field)
            raise ValueError(
                f"The {self.reward.name} reward needs each row's {error.field}. "
                f"Give {keyword}=[...], with one for each prediction."
            ) from None
        if unread := [name for name in given if name not in (*reader.columns, *_FOR_ANY_REWARD)]:
            raise TypeError(
                f"{unread[0]} would go unread: it repeats another input or is not this reward's. "
                f"Leave it out. Read now: {', '.join(reader.columns)}."
            )
        return reader


def split_arguments(
    arguments: Mapping[str, Any], computing: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, and the per-row inputs.

    A list of names is an option at `load`. At `compute` it is a column, like every other list.
    """
    settings, inputs = {}, {}
    for name, value in arguments.items():
        if name not in OPTION_OR_COLUMN:
            if name not in SETTINGS:
                inputs[name] = value
            elif value is not None or name != "reward":
                settings[name] = value
        elif isinstance(value, str | Mapping | Set):
            settings[name] = value
        elif value is not None:
            values = as_column(name, value)
            is_option = not computing and all(isinstance(item, str) for item in values)
            (settings if is_option else inputs)[name] = values
    return settings, inputs
