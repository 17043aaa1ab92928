"""tf.io: decoding what strings hold."""

from tengra.ops.text import decode_base64 as decode_base64
from tengra.ops.text import decode_csv as decode_csv
from tengra.ops.text import decode_raw as decode_raw
from tengra.ops.text import encode_base64 as encode_base64
