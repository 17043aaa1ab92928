"""tf.experimental."""

from tengra.experimental import dlpack as dlpack
from tengra.ragged_shape import DynamicRaggedShape as DynamicRaggedShape
