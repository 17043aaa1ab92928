"""SciPy's sparse matrices and arrays, to and from SparseTensor. Values are shared; indices differ in layout."""

from typing import Any

import numpy as np

from tengra._columns import share_array
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._sparse_tensor import SparseTensor


def _indices_of(coo: Any) -> np.ndarray[Any, Any]:
    return np.stack(coo.coords, axis=1, dtype=np.int64)


def _rise_in_row_major_order(indices: np.ndarray[Any, Any]) -> bool:
    weights = 2 ** np.arange(indices.shape[1])[::-1]  # the first axis that differs outweighs all after it
    return bool((np.sign(np.diff(indices, axis=0)) @ weights > 0).all())


def from_scipy(matrix: Any) -> Any:
    """A SciPy sparse matrix or array of any format, in row-major order and with duplicates summed. The values of a
    CSR or COO matrix that is like that already are shared, so it must not change afterwards."""
    if not hasattr(matrix, "tocoo"):
        raise TypeError(at_user_line(f"an object of type {type(matrix).__name__} is no SciPy sparse matrix or array"))
    coo = matrix.tocoo(copy=False)
    indices = _indices_of(coo)
    if not _rise_in_row_major_order(indices):
        coo = coo.copy()
        coo.has_canonical_format = False
        coo.sum_duplicates()
        indices = _indices_of(coo)
    with init_scope():
        return SparseTensor(share_array(indices), share_array(coo.data), np.array(coo.shape, np.int64))


def to_scipy(sp_input: SparseTensor) -> Any:
    """A scipy.sparse.coo_array, whose values are a read-only view of the tensor's."""
    from scipy.sparse import coo_array

    if not isinstance(sp_input, SparseTensor):
        raise TypeError(at_user_line(f"to_scipy takes a SparseTensor, not a {type(sp_input).__name__}"))
    parts = sp_input.values, sp_input.indices, sp_input.dense_shape
    values, indices, shape = map(np.asarray, parts)
    return coo_array((values, tuple(indices.T.copy())), shape=tuple(shape.tolist()))
