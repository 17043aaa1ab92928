"""tf.image: ops on images."""

from tengra.ops.convolution import extract_patches as extract_patches
