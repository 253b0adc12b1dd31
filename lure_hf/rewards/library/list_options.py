"""A list option, which is one list for every row or a dict of lists by item id."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.inputs import is_blank, plain
from lure_hf.parsing.origins import Names

NamesOption = Iterable[str] | Mapping[Hashable, Iterable[str] | None] | None
CheckedOption = Names | dict[str, Names | None] | None


def item_key(item_id: object) -> str:
    """Ids change type on the way through JSON, CSV and pandas, so 7, 7.0 and "7" are one id."""
    value = plain(item_id)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def checked_option(name: str, option: NamesOption, clean: Callable[[Any], Names]) -> CheckedOption:
    if not isinstance(option, Mapping):
        return None if is_blank(plain(option)) else clean(option)
    by_item = {
        item_key(item_id): None if is_blank(plain(names)) else clean(names)
        for item_id, names in option.items()
    }
    if len(by_item) < len(option):
        raise ValueError(
            f"{name} has two ids that read alike, such as 7 and '7'. Keep one of them."
        )
    return by_item


def names_for_row(name: str, option: CheckedOption, fields: Mapping[str, Any]) -> Names | None:
    """The row's own list, or else the reward's."""
    if name in fields:
        return fields[name]  # type: ignore[no-any-return]
    if not isinstance(option, dict):
        return option
    if "item_id" not in fields:
        raise ValueError(
            f"{name} is given per item, but this response has no item_id. Pass item_id (in a "
            f"dataset, an 'id' column), or give the response its own {name}."
        )
    if fields["item_id"] not in option:
        cure = f"Add it to the {name} dict, with [] if it has none."
        raise ValueError(f"{unknown_name('item_id', fields['item_id'], option)} {cure}")
    return option[fields["item_id"]]
