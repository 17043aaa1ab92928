"""ONNX's sequences, between lists of arrays and the dense or ragged tensors whose rows they are."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tengra._conversion import convert_to_tensor
from tengra._hooks import at_user_line
from tengra._ragged_tensor import RaggedTensor
from tengra.dtypes import DType


def as_rows(sequence: Any, dtype: DType, dims: tuple[int | None, ...] | None, ragged_rank: int) -> Any:
    """`dims` and `ragged_rank` are those that the model declares, if it does."""
    if not isinstance(sequence, list | tuple):
        return sequence if isinstance(sequence, RaggedTensor) else convert_to_tensor(sequence, dtype)
    elements = [np.asarray(convert_to_tensor(element, dtype)) for element in sequence]
    shapes = [element.shape for element in elements]
    if dims is None:
        dims = (None, *(shapes[0] if shapes else [None]))
        ragged_rank = len(dims) - 1
        while ragged_rank > 1 and len({shape[ragged_rank - 1 :] for shape in shapes}) == 1:
            ragged_rank -= 1
    inner = dims[ragged_rank + 1 :]
    if any(len(shape) != len(dims) - 1 or shape[ragged_rank:] != inner for shape in shapes):
        raise ValueError(at_user_line(f"a sequence of shape {list(dims)} cannot have elements of shapes {shapes}"))
    flat: Any = np.concatenate([element.ravel() for element in elements]) if elements else []
    count = sum(math.prod(shape[:ragged_rank]) for shape in shapes)
    rows: Any = convert_to_tensor(np.reshape(flat, (count, *inner)), dtype)
    for axis in reversed(range(ragged_rank)):
        lengths = np.repeat([shape[axis] for shape in shapes], np.array([math.prod(s[:axis]) for s in shapes], int))
        rows = RaggedTensor.from_row_lengths(rows, lengths.astype(np.int64))
    return rows


def as_list(rows: Any) -> list[NDArray[Any]]:
    if not isinstance(rows, RaggedTensor):
        dense = np.asarray(rows)
        return [dense[i, ...] for i in range(len(dense))]
    flat, levels = np.asarray(rows.flat_values), [np.asarray(splits) for splits in rows.nested_row_splits]
    elements = []
    for i in range(len(levels[0]) - 1):
        begin, end, shape = i, i + 1, []
        for splits in levels:
            shape.append((splits[end] - splits[begin]) // max(end - begin, 1))
            begin, end = splits[begin], splits[end]
        elements.append(flat[begin:end].reshape(*shape, *flat.shape[1:]))
    return elements
