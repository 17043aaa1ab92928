"""tf.sparse: ops on sparse tensors."""

from tengra.sparse_tensor import SparseTensor as SparseTensor
