"""Lets a test count a submission's operations, which no busy machine can disturb."""

from collections.abc import Callable, Iterable
from typing import Any

from lure_hf.sandbox.wire.mirrors import is_mirror, link_of
from lure_hf.sandbox.wire.objects import base_value


def count_operations(
    function: Callable[..., Any], items: Iterable[Any], *arguments: Any
) -> tuple[Any, int]:
    """The result of `function(items, *arguments)`, and how often it compared or hashed an item.

    The items are ints, floats or strings. The count is kept in the submission's process and
    `int(item)` sheds it, so back it with a lower bound and with a large input.

    >>> count_operations(max, [3, 1, 2])
    (3, 2)
    """
    if is_mirror(function):
        result, count = link_of(function).ask("count", list(items), *arguments)
        return result, count
    operations = 0

    def counting(base: type, name: str) -> Callable[..., Any]:
        def method(*operands: Any) -> Any:
            nonlocal operations
            operations += 1
            return getattr(base, name)(*operands)

        return method

    methods = [f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "hash")]
    counted = {
        base: type(base.__name__, (base,), {name: counting(base, name) for name in methods})
        for base in (int, float, str)
    }

    def uncounted(value: Any) -> Any:
        if type(value) in counted.values():
            return base_value(value)
        if type(value) in (list, tuple, set, frozenset):
            return type(value)(map(uncounted, value))
        return dict(map(uncounted, value.items())) if type(value) is dict else value

    result = function([counted[type(item)](item) for item in items], *arguments)
    total = operations
    return uncounted(result), total
