"""The forms of numpy, pandas and torch values. None of these is imported until one is met."""

from datetime import UTC
from functools import cache, partial
from types import ModuleType
from typing import Any

from lure_hf.sandbox.wire.forms import Container, Form, Value, by_fields, imported, is_portable_zone


@cache
def unpatched(name: str) -> Any:
    """A copy of the module as it is now. A test may later patch `pandas.DataFrame` itself."""
    copy = ModuleType(name)
    vars(copy).update(vars(__import__(name)))
    return copy


_numpy, _pandas = partial(unpatched, "numpy"), partial(unpatched, "pandas")


def _describe(dtype: Any) -> Any:
    if dtype.names is None:
        return "T" if dtype.kind == "T" else dtype.str
    fields = ((name, dtype[name]) for name in dtype.names)
    return tuple((name, _describe(field.base), field.shape) for name, field in fields)


def _dtype(described: Any) -> Any:
    if isinstance(described, str):
        return _numpy().dtype(described)
    return _numpy().dtype([(name, _dtype(base), shape) for name, base, shape in described])


def _pack(array: Any) -> tuple[Any, ...]:
    array = _numpy().asarray(array)
    described = _describe(array.dtype)
    if array.dtype.hasobject:
        return described, array.shape, tuple(array.ravel().tolist())
    return described, array.shape, array.astype(_dtype(described), copy=False).tobytes()


def _unpack(parts: Any) -> Any:
    described, shape, cells = parts
    numpy, dtype = _numpy(), _dtype(described)
    if not dtype.hasobject:
        return numpy.ndarray(shape, dtype, bytearray(cells))
    array = numpy.empty(len(cells), dtype)
    for position, cell in enumerate(cells):  # One by one, so that a list stays one cell.
        array[position] = cell
    return array.reshape(shape)


def _fill_array(array: Any, parts: list[Any]) -> None:
    filling = _unpack(parts)
    if array.shape != filling.shape:
        array.shape = filling.shape
    array[...] = filling


def _zone(values: Any) -> Any:
    """The time zone if it can be copied, or else UTC, which keeps the instants right."""
    zone = values.tz
    return zone if zone is None or is_portable_zone(zone) else UTC


def _pack_column(column: Any) -> tuple[Any, ...]:
    """The cells of a Series, an Index or an extension array, with their dtype."""
    pandas, dtype = _pandas(), column.dtype
    if isinstance(dtype, _numpy().dtype):
        return "numpy", _pack(column)
    cells = getattr(column, "array", column)
    if isinstance(dtype, pandas.CategoricalDtype):
        return "category", _pack(cells.codes), cells.categories, bool(cells.ordered)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return "zoned", _pack(cells.tz_convert(None)), _zone(cells)
    name = f"string[{dtype.storage}]" if str(dtype) == "string" else str(dtype)
    return "extension", name, tuple(cells.tolist())


def _unpack_column(parts: Any) -> Any:
    pandas = _pandas()
    match parts:
        case "numpy", cells:
            return _unpack(cells)
        case "category", codes, categories, ordered:
            return pandas.Categorical.from_codes(_unpack(codes), categories, ordered)
        case "zoned", cells, zone:
            return pandas.array(_unpack(cells)).tz_localize("UTC").tz_convert(zone)
    _, dtype, cells = parts
    return pandas.array(list(cells), dtype=dtype)


def _index_parts(index: Any) -> list[Any]:
    step = getattr(index, "freqstr", None) if index.dtype.kind in "mM" else None
    return [_pack_column(index), index.name, step]


def _build_index(parts: list[Any]) -> Any:
    cells = _unpack_column(parts[0])
    index = _pandas().Index(cells, dtype=cells.dtype, name=parts[1], tupleize_cols=False)
    return type(index)(index, freq=parts[2]) if parts[2] else index


def _fill_series(series: Any, parts: list[Any]) -> None:
    cells = _unpack_column(parts[0])
    _pandas().Series.__init__(series, cells, index=parts[1], dtype=cells.dtype, name=parts[2])


def _frame_parts(frame: Any) -> list[Any]:
    return [frame.index, frame.columns, *(_pack_column(column) for _, column in frame.items())]


def _fill_frame(frame: Any, parts: list[Any]) -> None:
    pandas = _pandas()
    index, labels, *packed = parts
    columns = {
        # A bare array of objects would have its dtype guessed anew.
        position: pandas.Series(cells, dtype=object) if cells.dtype == object else cells
        for position, cells in enumerate(map(_unpack_column, packed))
    }
    pandas.DataFrame.__init__(frame, columns, index=pandas.RangeIndex(len(index)))
    frame.index, frame.columns = index, labels


def _blank(name: str) -> Any:
    return lambda: object.__new__(getattr(_pandas(), name))


def _build_timestamp(parts: list[Any]) -> Any:
    moment = _pandas().Timestamp(parts[0])
    return moment if parts[1] is None else moment.tz_localize("UTC").tz_convert(parts[1])


def _tensor_parts(tensor: Any) -> list[Any]:
    dtype = str(tensor.dtype).removeprefix("torch.")
    cells = (tensor.float() if dtype == "bfloat16" else tensor).numpy(force=True)
    return [_pack(cells), dtype, tensor.requires_grad]


def _build_tensor(parts: list[Any]) -> Any:
    torch = __import__("torch")
    return torch.from_numpy(_unpack(parts[0])).to(getattr(torch, parts[1])).requires_grad_(parts[2])


ARRAY_FORMS: dict[str, Form] = {
    "numpy.ndarray": Container(
        _pack,
        _fill_array,
        lambda described, shape: _numpy().zeros(shape, _dtype(described)),
        lambda array: [_describe(array.dtype), array.shape],
    ),
    "numpy.generic": Value(_pack, lambda parts: _unpack(parts)[()]),
    "numpy.dtype": Value(lambda dtype: [_describe(dtype)], lambda parts: _dtype(parts[0])),
    "numpy.matrix": Value(_pack, lambda parts: _unpack(parts).view(_numpy().matrix)),
    "numpy.recarray": Value(_pack, lambda parts: _unpack(parts).view(_numpy().recarray)),
    "numpy.MaskedArray": Value(
        lambda array: [_pack(array.data), _pack(array.mask)],
        lambda parts: _numpy().ma.MaskedArray(*map(_unpack, parts)),
    ),
    "pandas.DataFrame": Container(_frame_parts, _fill_frame, _blank("DataFrame")),
    "pandas.Series": Container(
        lambda series: [_pack_column(series), series.index, series.name],
        _fill_series,
        _blank("Series"),
    ),
    "pandas.Index": Value(_index_parts, _build_index),
    "pandas.RangeIndex": Value(
        lambda index: [index.start, index.stop, index.step, index.name],
        lambda parts: _pandas().RangeIndex(*parts[:3], name=parts[3]),
    ),
    "pandas.MultiIndex": Value(
        lambda index: [tuple(index.levels), tuple(map(_pack, index.codes)), tuple(index.names)],
        lambda parts: _pandas().MultiIndex(parts[0], list(map(_unpack, parts[1])), names=parts[2]),
    ),
    "pandas.ExtensionArray": Value(_pack_column, _unpack_column),
    "pandas.Timestamp": Value(lambda moment: [moment.asm8, _zone(moment)], _build_timestamp),
    "pandas.Timedelta": by_fields(imported("pandas", "Timedelta"), "asm8"),
    "pandas.Period": Value(
        lambda period: [period.ordinal, period.freqstr],
        lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    ),
    "pandas.Interval": by_fields(imported("pandas", "Interval"), "left", "right", "closed"),
    "pandas.NAType": by_fields(lambda: _pandas().NA),
    "pandas.NaTType": by_fields(lambda: _pandas().NaT),
    "torch.Tensor": Value(_tensor_parts, _build_tensor),
}
