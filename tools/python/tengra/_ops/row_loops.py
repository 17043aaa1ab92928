"""Loops over the rows of a tensor, or of each tensor in a structure. When ops run at once, they are Python's `for`."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from tengra import dtypes, nest
from tengra._bodies import (
    Results,
    as_tensors,
    conform,
    expect_callable,
    parts_of,
    refuse_stopped_gradient,
    with_parts,
)
from tengra._conversion import convert_to_tensor, is_tensor
from tengra._core import Tensor, apply, apply_many
from tengra._functions import function
from tengra._hooks import at_user_line, invalid_argument
from tengra._ragged_tensor import RaggedTensor
from tengra._scopes import executing_eagerly
from tengra._tensor_spec import RaggedTensorSpec, TensorSpec

Step = Callable[[Any, Any], Any]


def _rows(op: str, elems: Any, reverse: bool = False) -> Iterator[Any]:
    tensors = parts_of(elems)
    if not tensors or any(tensor.ndim == 0 for tensor in tensors):
        raise ValueError(at_user_line(f"{op}: elems must be tensors of rank 1 or more"))
    if len({len(tensor) for tensor in tensors}) > 1:
        raise ValueError(at_user_line(f"{op}: the tensors of elems differ in their number of rows"))
    for index in range(len(tensors[0]))[:: -1 if reverse else 1]:
        yield with_parts(elems, [apply("gather", tensor, index) for tensor in tensors])


def _stacked(structures: list[Any]) -> Any:
    return nest.map_structure(lambda *leaves: apply("stack", leaves), *structures, check_types=False)


def _stacked_as(spec: TensorSpec, *rows: Any) -> Any:
    if not isinstance(spec, RaggedTensorSpec):
        return apply("stack", rows) if rows else _no_rows(spec)
    if rows:
        return RaggedTensor.from_row_lengths(apply("concat", rows, 0), [len(row) for row in rows])
    inner = [size or 0 for size in (spec.shape.dims or ())[spec.ragged_rank + 1 :]]
    return RaggedTensor.from_nested_row_splits(apply("zeros", [0, *inner], spec.dtype), [[0]] * (spec.ragged_rank + 1))


def _spec(signature: Any) -> TensorSpec:
    if isinstance(signature, TensorSpec):
        return signature
    if isinstance(signature, RaggedTensor):
        return RaggedTensorSpec(None, signature.dtype, signature.ragged_rank - 1)
    return TensorSpec(None, signature.dtype if is_tensor(signature) else dtypes.as_dtype(signature))


def _as_specified(leaf: Any, spec: TensorSpec) -> Tensor:
    tensor = convert_to_tensor(leaf, None if is_tensor(leaf) else spec.dtype)
    if tensor.dtype != spec.dtype:
        raise invalid_argument(
            f"map_fn: fn gives {tensor.dtype.name}, not {spec.dtype.name}; declare that in fn_output_signature"
        )
    if spec.shape.rank is not None and not spec.shape.is_compatible_with(tensor.shape):
        raise ValueError(at_user_line(f"map_fn: fn gives shape {tensor.shape}, but its signature has {spec.shape}"))
    wanted = spec.ragged_rank if isinstance(spec, RaggedTensorSpec) else 0
    given = tensor.ragged_rank if isinstance(tensor, RaggedTensor) else 0
    if wanted and not given:
        return apply("ragged_from_tensor", tensor, ragged_rank=wanted)
    if given != wanted:
        raise ValueError(at_user_line(f"map_fn: fn gives a ragged_rank of {given}, but its signature has {wanted}"))
    return tensor


def _no_rows(spec: TensorSpec) -> Tensor:
    return apply("zeros", [0, *(size or 0 for size in spec.shape.dims or ())], spec.dtype)


def _trace_map(op: str, fn: Callable[[Any], Any], elems: Any, **options: list[int]) -> Any:
    results = Results(op)
    return results.pack(
        apply_many(op, lambda *rows: results.flatten(fn(with_parts(elems, rows))), parts_of(elems), **options)
    )


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """The results of `fn` for each row, stacked. They have the structure and dtypes of the signature, or of `elems`."""
    expect_callable(fn, "fn")
    refuse_stopped_gradient("map_fn", back_prop)
    elems = as_tensors(elems)
    specs = nest.map_structure(_spec, next(each for each in (fn_output_signature, dtype, elems) if each is not None))

    def specified(row: Any) -> Any:
        result = fn(row)
        try:
            nest.assert_same_structure(specs, result, check_types=False)
        except ValueError as error:
            raise ValueError(
                at_user_line(f"map_fn: fn_output_signature, or else elems, and fn's results: {error}")
            ) from None
        return nest.pack_sequence_as(specs, map(_as_specified, nest.flatten(result), nest.flatten(specs)))

    if not executing_eagerly():
        ragged = [index for index, spec in enumerate(nest.flatten(specs)) if isinstance(spec, RaggedTensorSpec)]
        return _trace_map("map_fn", specified, elems, ragged_results=ragged)
    return nest.map_structure(_stacked_as, specs, *map(specified, _rows("map_fn", elems)), check_types=False)


def vectorized_map(fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """The results of `fn` for each row, stacked, as by a loop. They may have any structure and dtypes."""
    expect_callable(fn, "fn")
    if not fallback_to_while_loop:
        raise ValueError(at_user_line("vectorized_map: it is always a loop, so fallback_to_while_loop must be True"))
    elems = as_tensors(elems)
    if not executing_eagerly():
        return _trace_map("vectorized_map", fn, elems)
    results = [as_tensors(fn(row)) for row in _rows("vectorized_map", elems)]
    # Without rows, only a trace can tell the types of the results.
    return _stacked(results) if results else function(lambda tensors: vectorized_map(fn, tensors))(elems)


def _accumulate(op: str, fn: Step, elems: Any, initializer: Any, reverse: bool) -> Iterator[Any]:
    """The first accumulator, and then each later one."""
    expect_callable(fn, "fn")
    rows = _rows(op, as_tensors(elems), reverse)
    first = accumulator = next(rows, None) if initializer is None else as_tensors(initializer)
    if first is None:
        raise invalid_argument(f"{op}: elems has no rows, and there is no initializer")
    yield first
    for row in rows:
        accumulator = conform(fn(accumulator, row), first, f"{op}: the accumulator and fn's results")
        yield accumulator


def _trace_accumulation(op: str, fn: Step, elems: Any, initializer: Any, **options: bool) -> Any:
    expect_callable(fn, "fn")
    elems = as_tensors(elems)
    first = elems if initializer is None else as_tensors(initializer)

    def step(*parts: Tensor) -> list[Tensor]:
        rest = iter(parts)
        result = fn(with_parts(first, rest), with_parts(elems, rest))
        return parts_of(conform(result, first, f"{op}: the accumulator and fn's results"))

    return with_parts(
        first, apply_many(op, step, parts_of(elems), None if initializer is None else parts_of(first), **options)
    )


def scan(
    fn: Step,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """What `fn(accumulator, row)` gives for each row, stacked. Without an initializer, the first row serves."""
    refuse_stopped_gradient("scan", back_prop)
    if not executing_eagerly():
        return _trace_accumulation("scan", fn, elems, initializer, reverse=reverse)
    first, *later = _accumulate("scan", fn, elems, initializer, reverse)
    results = [first, *later] if initializer is None else later
    if not results:
        return nest.map_structure(lambda leaf: _no_rows(TensorSpec(leaf.shape, leaf.dtype)), first)
    return _stacked(results[::-1] if reverse else results)


def foldl(
    fn: Step,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """What `fn(accumulator, row)` leaves after all the rows, taken from the first."""
    refuse_stopped_gradient("foldl", back_prop)
    if executing_eagerly():
        return deque(_accumulate("foldl", fn, elems, initializer, reverse=False), maxlen=1)[0]
    return _trace_accumulation("foldl", fn, elems, initializer)


def foldr(
    fn: Step,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """What `fn(accumulator, row)` leaves after all the rows, taken from the last."""
    refuse_stopped_gradient("foldr", back_prop)
    if executing_eagerly():
        return deque(_accumulate("foldr", fn, elems, initializer, reverse=True), maxlen=1)[0]
    return _trace_accumulation("foldr", fn, elems, initializer)
