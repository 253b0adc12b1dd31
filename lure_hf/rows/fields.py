"""Finds the column for each of a reward's row fields."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from lure_hf.errors import check_known, near_misses
from lure_hf.inputs import check_type
from lure_hf.rewards.base import Reward
from lure_hf.rows.columns import ColumnPath, find_path


def checked_renames(reward: Reward, columns: Mapping[str, str] | None) -> dict[str, str]:
    """Check the user's `columns={"tests": "test_list"}` before any data is seen."""
    check_type("columns", columns, Mapping | None, "a dict such as {'response': 'output'}")
    known = ["response", "stop_reason", *(row_field.name for row_field in reward.fields)]
    check_known("key in columns:", columns or {}, known)
    for name, column in (columns or {}).items():
        check_type(f"columns[{name!r}]", column, str, "a column's name")
    return dict(columns or {})


def field_paths(
    reward: Reward, columns: list[str], renames: Mapping[str, str]
) -> dict[str, ColumnPath]:
    """Where each of the reward's row fields is, if the table has it."""
    found = {}
    for row_field in reward.fields:
        usual = (row_field.name, *row_field.aliases)
        if path := locate(row_field.name, usual, columns, renames, row_field.required):
            found[row_field.name] = path
    return found


def misnamed_columns(
    reward: Reward, available: Iterable[str], found_fields: Collection[str], read: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each field that has no column, with an unread column whose name is nearly the field's."""
    unread = [column for column in available if column not in read]
    for row_field in reward.fields:
        if row_field.name not in found_fields:
            yield from ((row_field.name, column) for column in near_misses(row_field.name, unread))


def locate(
    name: str, usual: tuple[str, ...], columns: list[str], renames: Mapping[str, str], needed: bool
) -> ColumnPath | None:
    """Where `name` is: under the user's name for it, which must exist, or else a usual one."""
    wanted = (renames[name],) if name in renames else usual
    path = find_path(columns, *wanted)
    if path is None and (needed or name in renames):
        raise MissingColumnError(name, wanted, columns)
    return path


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
