"""Ops that pick elements."""

from collections.abc import Sequence

from tengra._core import Operand, Tensor, apply, apply_many
from tengra._typing import Axes, IntLike, ShapeLike, TensorLike


def slice(input_: TensorLike, begin: ShapeLike, size: ShapeLike, name: str | None = None) -> Tensor:
    """A block, where a size of -1 reaches the end."""
    return apply("slice", input_, begin, size)


def strided_slice(
    input_: TensorLike,
    begin: ShapeLike,
    end: ShapeLike,
    strides: ShapeLike | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """Python's input_[begin:end:stride, ...], spelled with lists and masks."""
    return apply(
        "strided_slice",
        input_,
        begin,
        end,
        strides,
        begin_mask,
        end_mask,
        ellipsis_mask,
        new_axis_mask,
        shrink_axis_mask,
    )


def reverse(tensor: TensorLike, axis: Axes, name: str | None = None) -> Tensor:
    """Reverses some axes."""
    return apply("reverse", tensor, axis)


def split(
    value: TensorLike,
    num_or_size_splits: ShapeLike,
    axis: IntLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """That many equal parts, or parts of the listed sizes."""
    parts = apply_many("split", value, num_or_size_splits, axis)
    if num not in (None, len(parts)):
        raise ValueError(f"split: num is {num}, but there are {len(parts)} parts")
    return parts


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: IntLike | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks along an axis. The indices are always validated."""
    return apply("gather", params, indices, axis, batch_dims)


def unstack(value: TensorLike, num: int | None = None, axis: IntLike = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices along an axis, each without it."""
    return apply_many("unstack", value, num, axis)


def gather_nd(
    params: TensorLike, indices: TensorLike, batch_dims: int = 0, name: str | None = None, bad_indices_policy: str = ""
) -> Tensor:
    """The elements or slices at some coordinates."""
    return apply("gather_nd", params, indices, batch_dims, bad_indices_policy.upper() or None)


def whole_table(params: TensorLike) -> TensorLike:
    """Shards hold consecutive rows."""
    if not (isinstance(params, list | tuple) and params and isinstance(params[0], Operand)):
        return params
    return params[0] if len(params) == 1 else apply("concat", params, 0)


def embedding_lookup(
    params: TensorLike, ids: TensorLike, max_norm: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """The rows at ids, each scaled down to max_norm."""
    return apply("embedding_lookup", whole_table(params), ids, max_norm)


def scatter_nd(
    indices: TensorLike, updates: TensorLike, shape: ShapeLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """Zeros, with the updates added at some coordinates."""
    return apply("scatter_nd", indices, updates, shape, bad_indices_policy.upper() or None)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """The tensor, with the updates in place of what is at some coordinates."""
    return apply("tensor_scatter_nd_update", tensor, indices, updates)


def tensor_scatter_nd_add(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """The tensor, with the updates added at some coordinates."""
    return apply("tensor_scatter_nd_add", tensor, indices, updates, bad_indices_policy.upper() or None)


def tensor_scatter_nd_sub(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """The tensor, with the updates subtracted at some coordinates."""
    return apply("tensor_scatter_nd_sub", tensor, indices, updates, bad_indices_policy.upper() or None)


def tensor_scatter_nd_min(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """The tensor, with what is at some coordinates lowered to the updates."""
    return apply("tensor_scatter_nd_min", tensor, indices, updates, bad_indices_policy.upper() or None)


def tensor_scatter_nd_max(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = "", name: str | None = None
) -> Tensor:
    """The tensor, with what is at some coordinates raised to the updates."""
    return apply("tensor_scatter_nd_max", tensor, indices, updates, bad_indices_policy.upper() or None)


def dynamic_stitch(indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """Puts the rows of several tensors at their indices in one."""
    return apply("dynamic_stitch", indices, data)


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The vector y for which y[x[i]] is i."""
    return apply("invert_permutation", x)
