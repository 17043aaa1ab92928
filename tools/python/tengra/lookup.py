"""tf.lookup: tables that never change. One is indexed when it is made, and a traced function holds it as a constant."""

import contextlib
import os
from pathlib import Path
from typing import Any

from tengra import dtypes, errors
from tengra._conversion import convert_to_tensor, is_symbolic_tensor
from tengra._core import Operand, Tensor, apply, apply_many
from tengra._hooks import at_user_line, invalid_argument
from tengra._scopes import init_scope
from tengra._typing import DTypeLike, TensorLike
from tengra.dtypes import DType
from tengra.nest import flatten


def _at_once(*values: Any) -> contextlib.AbstractContextManager[Any]:
    """Runs ops now, unless they need what is being traced."""
    return contextlib.nullcontext() if any(map(is_symbolic_tensor, flatten(values))) else init_scope()


class KeyValueTensorInitializer:
    """A table's keys, and a value for each."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        with _at_once(keys, values):
            self._keys = convert_to_tensor(keys, key_dtype)
            self._values = convert_to_tensor(values, value_dtype)

    @property
    def key_dtype(self) -> DType:
        return self._keys.dtype

    @property
    def value_dtype(self) -> DType:
        return self._values.dtype


class TextFileIndex:
    """What a TextFileInitializer can take from a line, besides a column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


def _read_lines(filename: str, count: int | None) -> list[bytes]:
    try:
        lines = Path(filename).read_bytes().replace(b"\r", b"").removesuffix(b"\n").split(b"\n")[:count]
    except FileNotFoundError as error:
        raise errors.NotFoundError(None, None, at_user_line(f"{filename}: {error.strerror}")) from None
    if b"" in lines:
        raise invalid_argument(f"{filename}: line {lines.index(b'') + 1} is empty")
    if count is not None and len(lines) < count:
        raise invalid_argument(f"{filename}: vocab_size is {count}, but there are {len(lines)} lines")
    return lines


def _read_column(filename: str, lines: list[bytes], delimiter: bytes, index: int) -> list[bytes]:
    rows = [line.split(delimiter) for line in lines]
    for number, row in enumerate(rows, 1):
        if index >= len(row):
            raise invalid_argument(f"{filename}: line {number} has no column {index}")
    return [row[index] for row in rows]


def _check_index(role: str, index: int, dtype: DType) -> None:
    if index < TextFileIndex.WHOLE_LINE:
        raise ValueError(at_user_line(f"{role}_index must be a column or a TextFileIndex, not {index}"))
    if index == TextFileIndex.LINE_NUMBER and dtype is not dtypes.int64:
        raise ValueError(at_user_line(f"{role}_dtype must be int64 for line numbers, not {dtype.name}"))


class TextFileInitializer(KeyValueTensorInitializer):
    """A key and a value from each line of a file, which is read now."""

    def __init__(
        self,
        filename: str | os.PathLike[str] | Tensor,
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        _check_index("key", key_index, dtypes.as_dtype(key_dtype))
        _check_index("value", value_index, dtypes.as_dtype(value_dtype))
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(at_user_line(f"vocab_size must be positive, not {vocab_size}"))
        path = os.fsdecode(filename.numpy() if isinstance(filename, Tensor) else filename)
        lines = _read_lines(path, vocab_size)

        def read(index: int, dtype: DTypeLike) -> Tensor:
            if index == TextFileIndex.LINE_NUMBER:
                return convert_to_tensor(list(range(value_index_offset, value_index_offset + len(lines))), dtype)
            texts = convert_to_tensor(lines if index < 0 else _read_column(path, lines, delimiter.encode(), index))
            return texts if dtypes.string == dtype else apply("string_to_number", texts, dtype)

        with init_scope():
            super().__init__(read(key_index, key_dtype), read(value_index, value_dtype))


class _Table:
    def __init__(self, initializer: KeyValueTensorInitializer, name: str) -> None:
        self._keys, self._values = initializer._keys, initializer._values
        self.name = name
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        with _at_once(self._keys, self._values):
            if self._keys.shape.rank != 1 and self._keys.shape.is_compatible_with(self._values.shape):
                self._keys, self._values = apply("reshape", self._keys, [-1]), apply("reshape", self._values, [-1])
            self._table = apply("lookup_table", self._keys, self._values)

    def _find(self, keys: Any, **if_missing: Any) -> Any:
        if not isinstance(keys, Operand):
            keys = convert_to_tensor(keys, self.key_dtype)
        if keys.dtype is not self.key_dtype:
            raise TypeError(at_user_line(f"the table's keys are {self.key_dtype.name}, not {keys.dtype.name}"))
        return apply("lookup", keys, self._table, self._values, **if_missing)

    def size(self, name: str | None = None) -> Tensor:
        """How many distinct keys there are."""
        return apply("lookup_table_size", self._table)


class StaticHashTable(_Table):
    """Maps strings or integers to values of any dtype."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        default_value: TensorLike,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(initializer, name or "hash_table")
        with _at_once(default_value):
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
        self.default_value.set_shape(())

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """Each key's value, or the default. The keys may be dense, ragged or sparse."""
        return self._find(keys, default_value=self.default_value)

    __getitem__ = lookup

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The distinct keys, in the order in which they were given, and their values."""
        keys = apply_many("unique", self._keys)[0]
        return keys, self.lookup(keys)


class StaticVocabularyTable(_Table):
    """Maps strings or integers to int64 ids. Any other key is hashed to one of the ids after the vocabulary's."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: DTypeLike | None = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError(at_user_line("num_oov_buckets must be positive: use StaticHashTable for none"))
        initializer = initializer or KeyValueTensorInitializer([], [], lookup_key_dtype or dtypes.string, dtypes.int64)
        if initializer.value_dtype is not dtypes.int64:
            raise TypeError(at_user_line(f"the ids must be int64, not {initializer.value_dtype.name}"))
        super().__init__(initializer, name or "hash_table")
        self._num_oov_buckets = num_oov_buckets
        self.key_dtype = dtypes.as_dtype(lookup_key_dtype or self.key_dtype)
        if self.key_dtype.is_integer != initializer.key_dtype.is_integer:
            raise TypeError(at_user_line(f"cannot look up {self.key_dtype.name} among {initializer.key_dtype.name}"))

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """Each key's id. The keys may be dense, ragged or sparse."""
        return self._find(keys, num_oov_buckets=self._num_oov_buckets)

    __getitem__ = lookup

    def size(self, name: str | None = None) -> Tensor:
        """How many ids there are, with the buckets."""
        return super().size() + self._num_oov_buckets
