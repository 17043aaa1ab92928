"""tf.experimental."""

from tengra._ragged_shape import DynamicRaggedShape as DynamicRaggedShape
from tengra.experimental import dlpack as dlpack
