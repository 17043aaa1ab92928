"""tf.image: ops on images."""

from tengra.ops.convolution import extract_patches as extract_patches
from tengra.ops.resize import ResizeMethod as ResizeMethod
from tengra.ops.resize import resize as resize
