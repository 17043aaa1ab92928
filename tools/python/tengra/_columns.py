"""Tensors from the columns and tables of other libraries: whatever speaks Arrow's PyCapsule protocol, and pandas.

None of those libraries is imported here: one whose objects arrive is loaded already."""

import datetime
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tengra import _core, dtypes, errors
from tengra._core import Operand, Tensor, apply
from tengra._hooks import at_user_line, invalid_argument
from tengra._scopes import init_scope
from tengra.experimental.dlpack import from_dlpack

# Takes the names that lead to a column.
_Fills = Callable[..., Tensor | None]
# A tensor, or a list of pairs of a column's name and its contents.
_Contents = Any


def share_array(array: np.ndarray[Any, Any]) -> Tensor:
    """A tensor over a NumPy array's memory, or over a copy if that is laid out in another way."""
    return from_dlpack(np.require(array, array.dtype.newbyteorder("="), ["C", "A"]))


def _is_pandas(value: Any) -> bool:
    pd = sys.modules.get("pandas")
    if pd is None or isinstance(value, pd.MultiIndex):
        return False
    return isinstance(value, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray)


def is_columnar(value: Any) -> bool:
    """Whether it is another library's column or table."""
    kind = type(value)
    if kind.__module__ in ("builtins", "numpy") or isinstance(value, Operand):
        return False
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__") or _is_pandas(value)


def _fills(fill: Any) -> _Fills:
    def fill_for(*names: Any) -> Tensor | None:
        chosen = fill
        for name in names:
            chosen = chosen.get(name) if isinstance(chosen, Mapping) else chosen
        if isinstance(chosen, Mapping):
            raise invalid_argument("the fill is a dict, but the data that it is for has no columns")
        exact = np.asarray(chosen) if isinstance(chosen, int | float) else chosen
        return None if chosen is None else apply("convert_to_tensor", exact)

    return fill_for


def _numpy_values(array: Any) -> np.ndarray[Any, Any]:
    """Of a pandas array in which nothing is missing."""
    if array.dtype.name == "category":
        return _numpy_values(array.categories.array)[array.codes]
    if hasattr(array, "asi8"):
        return array.asi8
    values = np.asarray(array, getattr(array.dtype, "numpy_dtype", None))
    kinds = set(map(type, values)) if values.dtype == object else set()
    if kinds in ({bool}, {int}, {float}, {int, float}):
        return np.array(values.tolist())
    if kinds == {datetime.date}:
        return values.astype("datetime64[D]").astype(np.int32)  # pandas has no type for Arrow's dates
    return values


def _can_hold(dtype: np.dtype[Any], fill: np.ndarray[Any, Any]) -> bool:
    """Objects are strings. A float is rounded to another, and anything else must stay the same number."""
    if "O" in (dtype.kind, fill.dtype.kind):
        return dtype == fill.dtype
    with np.errstate(all="ignore"):
        kept = fill.astype(dtype)
    return bool(np.isfinite(kept) == np.isfinite(fill) if dtype.kind in "fc" else kept == fill)


def _fill_gaps(values: np.ndarray[Any, Any], missing: np.ndarray[Any, Any], fill: Tensor | None, place: str) -> Any:
    """The values, with the fill between them, by the rules of an import from Arrow."""
    if fill is None:
        raise invalid_argument(f"{place} has a null, and there is no fill")
    if fill.shape.rank:
        raise invalid_argument("the fill must be a scalar")
    filler = np.asarray(fill)
    if _holds_lists(values):
        filler = np.empty(1, object)
        filler[0] = []
    elif values.dtype == object and not len(values):
        values = values.astype(filler.dtype)
    elif not _can_hold(values.dtype, filler):
        raise invalid_argument(f"{place} has a null, and its type cannot hold the fill")
    filled = np.empty(len(missing), values.dtype)
    filled[~missing], filled[missing] = values, filler
    return filled


def _holds_lists(values: np.ndarray[Any, Any]) -> bool:
    return len(values) > 0 and isinstance(values[0], list | tuple | np.ndarray)


def _read_pandas_column(array: Any, names: tuple[Any, ...], fill_for: _Fills, shares: bool) -> _Contents:
    pd = sys.modules["pandas"]
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        chunks = array.__arrow_array__()
        if not names:
            return _read(chunks, fill_for, shares)
        table = sys.modules["pyarrow"].table({str(names[0]): chunks})
        return _read(table, lambda _, *inner: fill_for(*names, *inner), shares)[0][1]
    fill = fill_for(*names)
    keeps_nan = fill is None and type(array) is pd.arrays.NumpyExtensionArray and array.dtype.kind != "O"
    missing = np.zeros(0, bool) if keeps_nan else np.asarray(array.isna())
    if missing.any():
        place = f"row {missing.argmax()}" + "".join(f' of column "{name}"' for name in names)
        values = _fill_gaps(_numpy_values(array[~missing]), missing, fill, place)
    else:
        values = _numpy_values(array)
    if values.dtype != object:
        return share_array(values) if shares else apply("convert_to_tensor", values)
    if _holds_lists(values):
        return apply("ragged_constant", values.tolist())
    return apply("convert_to_tensor", values, None if len(values) else dtypes.string)


def _read(value: Any, fill_for: _Fills, shares: bool) -> _Contents:
    """Arrow's arrays never change, so they are always shared. NumPy's within pandas may."""
    if _is_pandas(value):
        if value.ndim == 1:
            return _read_pandas_column(getattr(value, "array", value), (), fill_for, shares)
        return [(name, _read_pandas_column(column.array, (name,), fill_for, shares)) for name, column in value.items()]
    if hasattr(value, "__arrow_c_array__"):
        return _core.from_arrow(fill_for, *value.__arrow_c_array__())
    if hasattr(value, "__arrow_c_stream__"):
        return _core.from_arrow(fill_for, value.__arrow_c_stream__())
    raise TypeError(at_user_line(f"an object of type {type(value).__name__} is no Arrow array, stream or table"))


def _as_dicts(contents: _Contents, fill: Any) -> Any:
    if not isinstance(contents, list):
        return contents
    fills = fill if isinstance(fill, Mapping) else {}
    columns: dict[Any, Any] = {}
    for name, inner in contents:
        if name in columns:
            raise invalid_argument(f'two columns are called "{name}"')
        columns[name] = _as_dicts(inner, fills.get(name))
    if unknown := [name for name in fills if name not in columns]:
        raise invalid_argument(f'there is a fill for "{unknown[0]}", but the columns are {list(columns)}')
    return columns


def from_arrow(x: Any, fill: Any = None) -> Any:
    """A column of pyarrow, Polars or pandas as a tensor, which shares its memory where it can; a table as a dict of
    them. Lists are ragged. A null is an error without a fill, which is a scalar, or a dict of them by column."""
    with init_scope():
        return _as_dicts(_read(x, _fills(fill), True), fill)


def read_column(value: Any) -> Any:
    """What a column is as an argument of an op: a tensor that later changes to the column leave alone. A table is a
    matrix."""
    with init_scope():
        contents = _read(value, _fills(None), False)
        if not isinstance(contents, list):
            return contents
        for name, column in contents:
            if not isinstance(column, Tensor) or column.shape.rank != 1:
                raise invalid_argument(f'a table with the nested column "{name}" makes no matrix: use tf.from_arrow')
        return apply("convert_to_tensor", np.column_stack([c for _, c in contents]) if contents else np.empty((0, 0)))


def read_dense_column(value: Any, dtype: Any) -> Any:
    """Likewise, but lists must be of one length. For another dtype it is an array, which converts as NumPy's do."""
    with init_scope():
        tensor = read_column(value)
        if not isinstance(tensor, Tensor):
            shape = [tensor.shape[0]]
            for splits in tensor.nested_row_splits:
                lengths = np.unique(np.diff(splits))
                if len(lengths) > 1:
                    message = "the lists differ in length: use tf.ragged.constant or tf.from_arrow"
                    raise errors.ConversionError(None, None, at_user_line(message))
                shape.append(int(lengths.sum()))
            tensor = apply("reshape", tensor.flat_values, shape + tensor.flat_values.shape.as_list()[1:])
        return tensor if dtype is None or tensor.dtype == dtype else np.asarray(tensor)


def read_ragged_column(value: Any, dtype: Any, is_plain: bool) -> Any:
    """Likewise, for tf.ragged.constant. If that has more to do than to keep the tensor, this gives nested lists."""
    with init_scope():
        tensor = read_column(value)
        is_ragged = not isinstance(tensor, Tensor)
        if is_plain and (dtype is None or tensor.dtype == dtype) and (is_ragged or tensor.shape.rank == 1):
            return tensor
        return tensor.to_list() if is_ragged else np.asarray(tensor)
