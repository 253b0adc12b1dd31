"""Which rows share a prompt."""

import json
from collections.abc import Hashable, Iterable
from itertools import compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lure_hf.inputs import is_blank, plain

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]


class Prompts:
    """Which rows share a prompt. Pass one in place of the keys to group the rows only once.

    A key is an id, a text or chat messages; 7, 7.0 and "7" are the same. A row whose key is
    missing or blank is a prompt of its own.
    """

    def __init__(self, keys: Iterable[Any]) -> None:
        if isinstance(keys, str):
            raise TypeError(f"Give one prompt key for each row, not the text {keys!r}.")
        self._keys = list(map(prompt_key, plain(keys)))
        self.positions: dict[Hashable, int] = {}
        codes = (self.positions.setdefault(x or object(), len(self.positions)) for x in self._keys)
        self.codes = np.fromiter(codes, np.intp)
        self.sizes = np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.positions)

    def means(self, values: Floats) -> Floats:
        """Each prompt's mean, in order of first appearance."""
        if len(values) != len(self.codes):
            raise ValueError(
                f"Got {len(values)} values but {len(self.codes)} prompt keys. Give one key a row."
            )
        return np.bincount(self.codes, values) / self.sizes

    def among(self, kept: NDArray[np.bool_]) -> "Prompts":
        """The prompts of the rows that are `kept`."""
        return self if kept.all() else Prompts(compress(self._keys, kept.tolist()))

    def pairing(self, other: "Prompts") -> tuple[Positions, Positions, Floats]:
        """The prompts that both have: their positions here and there, and their weights.

        A prompt weighs the same on both sides (its average share of the rows), so a change in the
        number of samples per prompt is not mistaken for a change in the model.
        """
        matches = np.fromiter(map(other.positions.get, self.positions, repeat(-1)), np.intp)
        here = np.flatnonzero(matches >= 0)
        there = matches[here]
        ours, theirs = self.sizes[here], other.sizes[there]
        return here, there, (ours / ours.sum() + theirs / theirs.sum()) / 2


Keys = Prompts | Iterable[Any]


def prompt_key(value: Any) -> str | None:
    """The text by which rows are matched, the same whichever file format held the value."""
    if type(value) is str:
        return value.strip() or None
    key = plain(value)
    if is_blank(key):
        return None
    if isinstance(key, list | tuple | dict):
        return json.dumps(_without_nulls(key), sort_keys=True, default=str)
    return str(int(key) if isinstance(key, float) and key.is_integer() else key).strip()


def grouped(prompts: Keys) -> Prompts:
    return prompts if isinstance(prompts, Prompts) else Prompts(prompts)


def _without_nulls(value: Any) -> Any:
    """Arrow fills in every key that any row has, so a null must count as no key at all."""
    value = plain(value)
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list | tuple) else value
