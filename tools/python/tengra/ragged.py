"""tf.ragged: ops on ragged tensors."""

from tengra.ops.ragged import constant as constant
