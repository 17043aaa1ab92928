"""tf.experimental."""

from tengra.experimental import dlpack as dlpack
