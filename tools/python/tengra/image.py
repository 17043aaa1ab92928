"""tf.image: ops on images."""

from tengra.ops.convolution import extract_patches as extract_patches
from tengra.ops.io import decode_image as decode_image
from tengra.ops.io import decode_jpeg as decode_jpeg
from tengra.ops.io import decode_png as decode_png
from tengra.ops.resize import ResizeMethod as ResizeMethod
from tengra.ops.resize import resize as resize
