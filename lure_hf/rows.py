"""Turns a table's columns into samples, in one way for every interface."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lure_hf.cells import is_blank, plain
from lure_hf.mistakes import unknown_name
from lure_hf.parsing.answer import is_truncation
from lure_hf.rewards.base import Reward
from lure_hf.sample import Sample

RESPONSE_COLUMNS = ("response", "completion", "messages")
STOP_COLUMNS = ("stop_reason", "finish_reason")


def find_column(available: Iterable[str], *wanted: str) -> str | None:
    """The first wanted column that is there, in any letter case and however it is padded."""
    columns = list(available)
    for name in wanted:
        if name in columns:
            return name
        for column in columns:
            if _folded(column) == _folded(name):
                return column
    return None


def checked_renames(reward: Reward, columns: Mapping[str, str] | None) -> dict[str, str]:
    """Check the user's `columns={"tests": "test_list"}` before any data is seen."""
    if not isinstance(columns, Mapping | None):
        raise TypeError(
            f"columns must be a dict such as {{'response': 'output'}}, not {columns!r}."
        )
    known = ["response", "stop_reason", *(row_field.name for row_field in reward.fields)]
    for name, column in (columns or {}).items():
        if name not in known:
            raise ValueError(unknown_name("key in columns:", name, known))
        if not isinstance(column, str):
            raise TypeError(f"columns[{name!r}] must be a column's name, not {column!r}.")
    return dict(columns or {})


def field_columns(
    reward: Reward, available: Iterable[str], renames: Mapping[str, str]
) -> dict[str, str]:
    """The column for each of the reward's row fields that the table has."""
    columns = list(available)
    found = {}
    for row_field in reward.fields:
        usual = (row_field.name, *row_field.aliases)
        if column := _locate(row_field.name, usual, columns, renames, row_field.required):
            found[row_field.name] = column
    return found


def build_samples(
    reward: Reward,
    responses: Sequence[Any],
    stop_reasons: Sequence[Any] | None = None,
    fields: Mapping[str, Sequence[Any]] | None = None,
    lead_ins: Sequence[str | None] | None = None,
    first_row: int = 0,
) -> list[Sample]:
    """One checked sample for each response. An error names its row, counted from `first_row`."""
    fields = fields or {}
    for name, values in {"stop_reason": stop_reasons, **fields}.items():
        if values is not None and len(values) != len(responses):
            raise ValueError(
                f"Got {len(responses)} responses but {len(values)} values for {name}. "
                "Give one for each response, with None where there is none."
            )
    samples = []
    for row, response in enumerate(responses):
        try:
            sample = reward.sample(
                response,
                None if stop_reasons is None else stop_reasons[row],
                {name: values[row] for name, values in fields.items()},
                None if lead_ins is None else lead_ins[row],
            )
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Row {first_row + row}: {error}") from None
        samples.append(sample)
    return samples


class RowReader:
    """Reads samples for a reward from batches that have the `available` columns."""

    def __init__(
        self, reward: Reward, available: Iterable[str], renames: Mapping[str, str]
    ) -> None:
        columns = list(available)
        self.reward = reward
        self.response_column = _locate("response", RESPONSE_COLUMNS, columns, renames, True) or ""
        if "stop_reason" in renames:
            stops = [_locate("stop_reason", (), columns, renames, True)]
        else:
            stops = [find_column(columns, name) for name in STOP_COLUMNS]
        self.stop_columns = [column for column in stops if column]
        self.field_columns = field_columns(reward, columns, renames)
        # TRL's completions tables record how the prompt began each answer.
        self.lead_in_column = find_column(columns, "lead_in")

    @property
    def columns(self) -> list[str]:
        """Every column that is read."""
        read = [self.response_column, *self.stop_columns, *self.field_columns.values()]
        return list(dict.fromkeys(filter(None, [*read, self.lead_in_column])))

    def samples(self, batch: Mapping[str, Sequence[Any]], first_row: int = 0) -> list[Sample]:
        stops = [batch[column] for column in self.stop_columns]
        if len(stops) == 2:
            stops = [list(map(_stop_or_finish, *stops))]
        return build_samples(
            self.reward,
            batch[self.response_column],
            stops[0] if stops else None,
            {name: batch[column] for name, column in self.field_columns.items()},
            list(map(_lead_in, batch[self.lead_in_column])) if self.lead_in_column else None,
            first_row,
        )


def _lead_in(cell: object) -> str | None:
    """An empty text says that the prompt wrote nothing, which is not the same as not knowing."""
    value = plain(cell)
    return value if isinstance(value, str) else None


def _stop_or_finish(stop_reason: object, finish_reason: object) -> object:
    """vLLM writes both, and its `stop_reason` is only the stop string or token that was hit."""
    stop, finish = plain(stop_reason), plain(finish_reason)
    return stop if is_blank(finish) or (isinstance(stop, str) and is_truncation(stop)) else finish


def _locate(
    name: str, usual: tuple[str, ...], columns: list[str], renames: Mapping[str, str], needed: bool
) -> str | None:
    wanted = (renames[name],) if name in renames else usual
    column = find_column(columns, *wanted)
    if column is None and (needed or name in renames):
        raise MissingColumnError(name, wanted, columns)
    return column


class MissingColumnError(ValueError):
    """The table lacks the column for `field`."""

    def __init__(self, field: str, wanted: tuple[str, ...], columns: list[str]) -> None:
        super().__init__(field, wanted, columns)
        self.field = field
        self.cause = (
            f"No column named {' or '.join(map(repr, wanted))}. "
            f"The columns are: {', '.join(map(str, columns)) or 'none'}."
        )

    def __str__(self) -> str:
        return f"{self.cause} Name the right one with columns={{{self.field!r}: ...}}."


def _folded(name: object) -> str:
    return str(name).strip().casefold().replace(" ", "_")
