"""Ops on sparse tensors, and lookups with sparse or ragged ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from tengra import dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._ops.indexing import whole_table
from tengra._ragged_tensor import RaggedTensor
from tengra._sparse_tensor import SparseTensor, apply_sparse
from tengra._typing import Axes, DTypeLike, IntLike, ShapeLike, TensorLike
from tengra._variables import IndexedSlices


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The elements that are not zero."""
    return apply_sparse("sparse_from_dense", tensor)


def to_dense(
    sp_input: SparseTensor,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """With default_value where nothing is stored. To be valid, indices must be in order and not repeat."""
    return apply("sparse_to_dense", sp_input, default_value, validate_indices)


def to_indicator(sp_input: SparseTensor, vocab_size: IntLike, name: str | None = None) -> Tensor:
    """Which ids each row holds, along a last axis of vocab_size."""
    return apply("sparse_to_indicator", sp_input, vocab_size)


def eye(
    num_rows: IntLike, num_columns: IntLike | None = None, dtype: DTypeLike = dtypes.float32, name: str | None = None
) -> SparseTensor:
    """The identity matrix."""
    return apply_sparse("sparse_eye", num_rows, num_columns, dtype)


def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The entries in row-major order."""
    return apply_sparse("sparse_reorder", sp_input)


def reshape(sp_input: SparseTensor, shape: ShapeLike, name: str | None = None) -> SparseTensor:
    """The same entries in another shape, of which one size may be -1."""
    return apply_sparse("sparse_reshape", sp_input, shape)


def transpose(sp_input: SparseTensor, perm: Axes | None = None, name: str | None = None) -> SparseTensor:
    """With the axes permuted, or reversed."""
    return apply_sparse("sparse_transpose", sp_input, perm)


def expand_dims(sp_input: SparseTensor, axis: IntLike | None = None, name: str | None = None) -> SparseTensor:
    """With a new axis of size 1, by default the last."""
    return apply_sparse("sparse_expand_dims", sp_input, axis)


def slice(sp_input: SparseTensor, start: ShapeLike, size: ShapeLike, name: str | None = None) -> SparseTensor:
    """A block, which is cut where it reaches beyond the end."""
    return apply_sparse("sparse_slice", sp_input, start, size)


def split(
    sp_input: SparseTensor | None = None,
    num_split: IntLike | None = None,
    axis: IntLike | None = None,
    name: str | None = None,
) -> list[SparseTensor]:
    """Parts along an axis, of which the first are one longer if they cannot be equal."""
    return cast("list[SparseTensor]", apply_many("sparse_split", sp_input, num_split, axis))


def concat(
    axis: IntLike, sp_inputs: Sequence[SparseTensor], expand_nonconcat_dims: bool = False, name: str | None = None
) -> SparseTensor:
    """Joined along an axis."""
    return apply_sparse("sparse_concat", sp_inputs, axis, expand_nonconcat_dims)


def retain(sp_input: SparseTensor, to_retain: TensorLike) -> SparseTensor:
    """The entries for which a vector is true."""
    return apply_sparse("sparse_retain", sp_input, to_retain)


def mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """Without the slices at mask_indices."""
    values, indices = apply_many("sparse_mask", a.values, a.indices, mask_indices)
    return IndexedSlices(values, indices, a.dense_shape)


def reset_shape(sp_input: SparseTensor, new_shape: ShapeLike | None = None) -> SparseTensor:
    """With a shape that is no smaller, or else the smallest that holds the entries."""
    return apply_sparse("sparse_reset_shape", sp_input, new_shape)


def fill_empty_rows(
    sp_input: SparseTensor, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """With an entry at the start of each row that had none, and which rows those were."""
    filled, was_empty = apply_many("sparse_fill_empty_rows", sp_input, default_value)
    return cast("SparseTensor", filled), was_empty


def map_values(op: Callable[..., TensorLike], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls op with the values of each sparse argument in its place. They must all have the same indices."""
    first = next((x for x in (*args, *kwargs.values()) if isinstance(x, SparseTensor)), None)
    if first is None:
        raise ValueError("map_values: no argument is a SparseTensor")

    def unwrap(x: Any) -> Any:
        return apply("sparse_aligned_values", x, first) if isinstance(x, SparseTensor) else x

    return first.with_values(op(*map(unwrap, args), **{key: unwrap(x) for key, x in kwargs.items()}))


def add(a: TensorLike, b: TensorLike, threshold: TensorLike = 0) -> Any:
    """The sum, dense if either is. A sum of two entries is dropped if its magnitude is below the threshold."""
    is_zero = isinstance(threshold, int | float) and threshold == 0
    return apply("sparse_add", a, b, None if is_zero else threshold)


def maximum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The larger at each index that either has."""
    return apply_sparse("sparse_maximum", sp_a, sp_b)


def minimum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The smaller at each index that either has."""
    return apply_sparse("sparse_minimum", sp_a, sp_b)


def reduce_sum(
    sp_input: SparseTensor,
    axis: Axes | None = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum along the axes, or of everything."""
    return apply("sparse_reduce_sum", sp_input, axis, keepdims, output_is_sparse)


def reduce_max(
    sp_input: SparseTensor,
    axis: Axes | None = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The largest stored value along the axes, and 0 where there is none."""
    return apply("sparse_reduce_max", sp_input, axis, keepdims, output_is_sparse)


def softmax(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The softmax of the stored values along the last axis."""
    return apply_sparse("sparse_softmax", sp_input)


def bincount(
    values: TensorLike,
    weights: TensorLike | None = None,
    axis: IntLike | None = 0,
    minlength: IntLike | None = None,
    maxlength: IntLike | None = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each integer occurs, in all or with axis -1 in each row."""
    return apply_sparse("sparse_bincount", values, weights, axis, minlength, maxlength, binary_output)


def sparse_dense_matmul(
    sp_a: TensorLike, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of a sparse and a dense matrix, in either order."""
    return apply("sparse_dense_matmul", sp_a, b, adjoint_a, adjoint_b)


def segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: IntLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """The sum of each segment of the rows at indices. sparse_gradient is only a hint."""
    return apply("sparse_segment_sum", data, indices, segment_ids, num_segments)


def segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: IntLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """The mean of each segment of the rows at indices. sparse_gradient is only a hint."""
    return apply("sparse_segment_mean", data, indices, segment_ids, num_segments)


def segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: IntLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """The sum, over the root of their count, of each segment of the rows at indices. sparse_gradient is only a hint."""
    return apply("sparse_segment_sqrt_n", data, indices, segment_ids, num_segments)


def embedding_lookup_sparse(
    params: TensorLike,
    sp_ids: SparseTensor | RaggedTensor,
    sp_weights: SparseTensor | RaggedTensor | None,
    combiner: str | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """For each row of ids up to the last that has one, the mean, sum or sqrtn of those rows of params."""
    return apply("embedding_lookup_sparse", whole_table(params), sp_ids, sp_weights, combiner, max_norm)


def safe_embedding_lookup_sparse(
    embedding_weights: TensorLike,
    sparse_ids: SparseTensor | RaggedTensor,
    sparse_weights: SparseTensor | RaggedTensor | None = None,
    combiner: str | None = "mean",
    default_id: IntLike | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """The same for every row, without negative ids. An empty row gives row default_id, or zeros."""
    table = whole_table(embedding_weights)
    return apply("safe_embedding_lookup_sparse", table, sparse_ids, sparse_weights, combiner, default_id, max_norm)
