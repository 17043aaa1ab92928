"""tf.linalg: linear algebra."""

from tengra.ops.creation import eye as eye
from tengra.ops.linalg import matmul as matmul
from tengra.ops.math import global_norm as global_norm
from tengra.ops.reduction import norm as norm
