"""tf.data.Dataset. Slices travel as positions until an element is needed, so a batch of them is one gather."""

from __future__ import annotations

import builtins
import dataclasses
import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

import tengra as tf
from tengra import nest
from tengra._core import Operand, apply
from tengra._structured import Structured, as_value, specs_of, with_shape
from tengra._typing import DTypeLike, IntLike
from tengra.data._rows import by_row, row, row_count, rows
from tengra.data._streams import Cache, Shuffle, Stream, chunks, fresh_seed, repeated

AUTOTUNE = -1
INFINITE_CARDINALITY = -1
UNKNOWN_CARDINALITY = -2


def _map_parts(function: Callable[[Any], Any], structure: Any) -> Any:
    """In tf.data only tuples and dicts nest: a list is a tensor."""
    if isinstance(structure, Operand):  # the common case, and quick to tell
        return function(structure)
    if type(structure) is not tuple and isinstance(structure, Mapping):
        return {key: _map_parts(function, part) for key, part in structure.items()}
    if isinstance(structure, tuple):
        parts = [_map_parts(function, part) for part in structure]
        return type(structure)(*parts) if hasattr(structure, "_fields") else tuple(parts)
    return None if structure is None else function(structure)


def _called_with_parts(function: Callable[..., Any], element: Any) -> Any:
    result = function(*element) if type(element) is tuple else function(element)
    return _map_parts(as_value, tuple(result) if isinstance(result, list) else result)


def _positive(value: IntLike, name: str) -> int:
    if (number := operator.index(value)) <= 0:
        raise ValueError(f"{name} must be positive, and is {number}")
    return number


def _stack(spec: tf.TensorSpec | None, *parts: Any) -> Any:
    if isinstance(spec, tf.RaggedTensorSpec):
        return tf.ragged.stack(parts)
    if isinstance(spec, tf.SparseTensorSpec):
        return tf.sparse.concat(0, [tf.sparse.expand_dims(part, 0) for part in parts])
    if spec is None:
        return None
    if not spec.shape.is_fully_defined() and len(shapes := {str(part.shape) for part in parts}) > 1:
        raise ValueError(f"cannot batch elements of shapes {' and '.join(sorted(shapes)[:2])}: use ragged_batch()")
    if spec.dtype.is_floating or spec.dtype.is_integer:  # an op would be compiled for each count of parts
        return tf.constant(np.stack([np.asarray(part) for part in parts]), spec.dtype)
    return tf.stack(parts)


def _ragged_if_open(spec: tf.TensorSpec) -> tf.TensorSpec:
    is_open = type(spec) is tf.TensorSpec and not spec.shape.is_fully_defined()
    return tf.RaggedTensorSpec(spec.shape, spec.dtype, 0) if is_open else spec


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A sequence of elements, each a tensor or tuples and dicts of tensors. The static methods make one."""

    element_spec: Any
    _stream: Stream
    _length: float | None  # infinite, or None if unknown
    _sliced: Any = None  # the tensors in which the stream's items are positions
    _shuffles: tuple[Shuffle, ...] = ()

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> Dataset:
        """The slices along the first axis."""
        tensors = _map_parts(as_value, tensors)
        lengths = {row_count(tensor) for tensor in nest.flatten(tensors) if tensor is not None}
        if len(lengths) != 1:
            raise ValueError(f"the tensors must have one number of rows, and have {sorted(lengths)}")
        specs = _map_parts(lambda spec: with_shape(spec, list(spec.shape[1:])), specs_of(tensors))
        length = lengths.pop()
        return Dataset(specs, lambda: iter(builtins.range(length)), length, _map_parts(by_row, tensors))

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """One element."""
        tensors = _map_parts(as_value, tensors)
        return Dataset(specs_of(tensors), lambda: iter([tensors]), 1)

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]], *, output_signature: Any, args: Any = None, name: str | None = None
    ) -> Dataset:
        """What generator(*args) yields, which must fit the specs."""

        def convert(specs: Any, value: Any) -> Any:
            if isinstance(specs, Mapping):
                return {key: convert(spec, value[key]) for key, spec in specs.items()}
            if isinstance(specs, tuple):
                return tuple(convert(spec, part) for spec, part in builtins.zip(specs, value, strict=True))
            if not specs.is_compatible_with(tensor := specs._convert(value)):
                raise TypeError(f"the generator gave {tf.type_spec_from_value(tensor)} for {specs}")
            return tensor

        return Dataset(output_signature, lambda: (convert(output_signature, x) for x in generator(*args or ())), None)

    @staticmethod
    def range(*args: IntLike, output_type: DTypeLike = "int64", name: str | None = None) -> Dataset:
        """The numbers of Python's range()."""
        numbers = builtins.range(*map(operator.index, args))
        constant = functools.partial(tf.constant, dtype=output_type)
        return Dataset(tf.TensorSpec([], output_type), lambda: map(constant, numbers), len(numbers))

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> Dataset:
        """The datasets' elements side by side, nested as the datasets are, until the shortest ends."""
        structure = datasets if datasets is not None else args[0] if len(args) == 1 else args
        parts = nest.flatten(structure)
        if isinstance(structure, list) or not parts or not all(isinstance(part, Dataset) for part in parts):
            raise TypeError("zip takes Datasets, or a tuple or a dict of them")
        lengths = [part._length for part in parts]
        return Dataset(
            _map_parts(lambda part: part.element_spec, structure),
            lambda: (nest.pack_sequence_as(structure, side) for side in builtins.zip(*parts, strict=False)),
            None if None in lengths else min(lengths),
            _shuffles=sum((part._shuffles for part in parts), ()),
        )

    def _reordered(self, stream: Stream, length: Callable[[float], float]) -> Dataset:
        return dataclasses.replace(self, _stream=stream, _length=None if self._length is None else length(self._length))

    def _computed(self, specs: Any, stream: Stream, length: float | None) -> Dataset:
        return Dataset(specs, stream, length, _shuffles=self._shuffles)

    def shuffle(
        self,
        buffer_size: IntLike,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Dataset:
        """Draws each element from a buffer of the next buffer_size."""
        size = sys.maxsize if buffer_size == UNKNOWN_CARDINALITY else _positive(buffer_size, "buffer_size")
        seed = fresh_seed() if seed is None else operator.index(seed)
        shuffle = Shuffle(self._stream, size, seed, reshuffle_each_iteration is not False)
        return dataclasses.replace(self, _stream=shuffle, _shuffles=(*self._shuffles, shuffle))

    def take(self, count: IntLike, name: str | None = None) -> Dataset:
        """At most the first count elements, or with -1 all."""
        if (stop := operator.index(count)) < 0:
            return self
        return self._reordered(lambda: itertools.islice(self._stream(), stop), lambda n: min(n, stop))

    def skip(self, count: IntLike, name: str | None = None) -> Dataset:
        """All but the first count elements, or with -1 none."""
        if (start := operator.index(count)) < 0:
            return self.take(0)
        return self._reordered(lambda: itertools.islice(self._stream(), start, None), lambda n: max(n - start, 0))

    def repeat(self, count: IntLike | None = None, name: str | None = None) -> Dataset:
        """That many passes, or with None or -1 no end of them."""
        times = None if count is None or operator.index(count) < 0 else operator.index(count)
        factor = math.inf if times is None else times
        return self._reordered(lambda: repeated(self._stream, times), lambda n: n and factor and n * factor)

    def cache(self, filename: str = "", name: str | None = None) -> Dataset:
        """Keeps the elements in memory after the first whole pass."""
        if filename:
            raise NotImplementedError("Tengra caches a Dataset in memory only")
        return dataclasses.replace(self, _stream=Cache(self._stream))

    def prefetch(self, buffer_size: IntLike, name: str | None = None) -> Dataset:
        """The same elements. None is made ahead, since the ops that use one take every thread."""
        if operator.index(buffer_size) < AUTOTUNE:
            raise ValueError(f"buffer_size must be AUTOTUNE or at least 0, and is {buffer_size}")
        return self

    def batch(
        self,
        batch_size: IntLike,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Stacks consecutive elements along a new first axis."""
        size = _positive(batch_size, "batch_size")

        def join(items: list[Any]) -> Any:
            if self._sliced is None:
                return nest.map_structure(_stack, self.element_spec, *items)
            positions = apply("convert_to_tensor", np.array(items, np.int64))
            return _map_parts(functools.partial(rows, positions=positions), self._sliced)

        length = self._length
        if length is not None and length != math.inf:
            length = length // size if drop_remainder else -(-length // size)
        first = size if drop_remainder else None
        specs = _map_parts(lambda spec: with_shape(spec, [first, *spec.shape]), self.element_spec)
        return self._computed(specs, lambda: map(join, chunks(self._stream(), size, drop_remainder)), length)

    def ragged_batch(self, batch_size: IntLike, drop_remainder: bool = False, *, name: str | None = None) -> Dataset:
        """As batch(), and parts whose size is not known become ragged."""
        specs = _map_parts(_ragged_if_open, self.element_spec)
        return dataclasses.replace(self, element_spec=specs).batch(batch_size, drop_remainder)

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Compiles the function, and calls it on each element in order. A tuple's parts are its arguments."""
        compiled = Structured(functools.partial(_called_with_parts, map_func), self.element_spec)
        return self._computed(compiled.result_specs(), lambda: map(compiled, self), self._length)

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Dataset:
        """The elements for which the compiled predicate holds."""
        compiled = Structured(functools.partial(_called_with_parts, predicate), self.element_spec)
        if compiled.result_specs() != tf.TensorSpec([], tf.bool):
            raise ValueError(f"a predicate gives one bool, not {compiled.result_specs()}")
        return self._computed(self.element_spec, lambda: filter(compiled, self), None)

    def __iter__(self) -> Iterator[Any]:
        if tf.inside_function():
            raise tf.errors.OperatorNotAllowedInGraphError("iterate over a Dataset outside tf.function")
        if self._sliced is None:
            return self._stream()
        return (_map_parts(functools.partial(row, position=position), self._sliced) for position in self._stream())

    def as_numpy_iterator(self) -> Iterator[Any]:
        """The elements, with dense tensors as NumPy's."""
        return (_map_parts(lambda x: x.numpy() if isinstance(x, tf.Tensor) else x, element) for element in self)

    def cardinality(self) -> tf.Tensor:
        """The number of elements, INFINITE_CARDINALITY or UNKNOWN_CARDINALITY."""
        special = {None: UNKNOWN_CARDINALITY, math.inf: INFINITE_CARDINALITY}
        return tf.constant(special.get(self._length, self._length), tf.int64)  # type: ignore[arg-type]

    def __len__(self) -> int:
        if self._length is None or self._length == math.inf:
            raise TypeError(f"the dataset's length is {'unknown' if self._length is None else 'infinite'}")
        return int(self._length)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Dataset element_spec={self.element_spec}>"
