"""tf.io: reading files, and decoding what strings hold."""

from tengra._ops.io import decode_image as decode_image
from tengra._ops.io import decode_jpeg as decode_jpeg
from tengra._ops.io import decode_png as decode_png
from tengra._ops.io import read_file as read_file
from tengra._ops.text import decode_base64 as decode_base64
from tengra._ops.text import decode_csv as decode_csv
from tengra._ops.text import decode_raw as decode_raw
from tengra._ops.text import encode_base64 as encode_base64
