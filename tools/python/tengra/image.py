"""tf.image: ops on images."""

from tengra._ops.convolution import extract_patches as extract_patches
from tengra._ops.io import decode_image as decode_image
from tengra._ops.io import decode_jpeg as decode_jpeg
from tengra._ops.io import decode_png as decode_png
from tengra._ops.resize import ResizeMethod as ResizeMethod
from tengra._ops.resize import resize as resize
