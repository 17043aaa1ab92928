"""tf.linalg: linear algebra."""

from tengra.ops.linalg import matmul as matmul
