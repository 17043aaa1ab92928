"""tf.linalg: linear algebra."""

from tengra.ops.linalg import matmul as matmul
from tengra.ops.reduction import norm as norm
