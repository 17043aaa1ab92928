"""Picking rows of a tensor of any kind."""

from __future__ import annotations

from typing import Any

import tengra as tf
from tengra._core import apply


class _SparseRows:
    """A sparse tensor's entries by row, so that picking rows costs only their entries."""

    def __init__(self, sparse: tf.SparseTensor) -> None:
        ordered = tf.sparse.reorder(sparse)
        self.values = tf.RaggedTensor.from_value_rowids(ordered.values, ordered.indices[:, 0], row_count(sparse))
        self.places = self.values.with_values(ordered.indices[:, 1:])
        self.row_shape = sparse.dense_shape.numpy()[1:].tolist()


def row_count(tensor: Any) -> int:
    if tensor.shape.rank == 0:
        raise ValueError("a scalar has no rows to slice")
    return int(tensor.shape[0])


def by_row(tensor: Any) -> Any:
    """In the form that row() and rows() take."""
    return _SparseRows(tensor) if isinstance(tensor, tf.SparseTensor) else tensor


def row(source: Any, position: int) -> Any:
    if isinstance(source, _SparseRows):
        return tf.SparseTensor(source.places[position], source.values[position], source.row_shape)
    return source[position]


def rows(source: Any, positions: Any) -> Any:
    if not isinstance(source, _SparseRows):
        return apply("gather", source, positions)
    places, values = rows(source.places, positions), rows(source.values, positions)
    indices = tf.concat([values.value_rowids()[:, None], places.values], 1)
    return tf.SparseTensor(indices, values.values, [len(positions), *source.row_shape])
