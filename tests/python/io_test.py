"""tf.io's files and images."""

import io

import numpy as np
import pytest
from PIL import Image

import tengra as tf

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 11, 3), dtype=np.uint8)


def encoded(kind):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, kind)
    return file.getvalue()


def test_dtypes_scale_as_in_tensorflow():
    png, jpeg = encoded("png"), encoded("jpeg")
    np.testing.assert_array_equal(tf.image.decode_png(png), PIXELS)
    np.testing.assert_array_equal(tf.io.decode_png(png, dtype=tf.uint16), PIXELS * np.uint16(257))
    np.testing.assert_allclose(tf.io.decode_image(png, dtype=tf.float32), PIXELS / 255, rtol=2e-7)
    plain = tf.io.decode_jpeg(jpeg).numpy()
    np.testing.assert_array_equal(tf.image.decode_image(jpeg, dtype=tf.uint16), plain * np.uint16(256))


def test_jpeg_options():
    jpeg = encoded("jpeg")
    np.testing.assert_array_equal(tf.io.decode_jpeg(jpeg, dct_method="INTEGER_ACCURATE"), Image.open(io.BytesIO(jpeg)))
    assert tf.image.decode_jpeg(jpeg, channels=1, ratio=2).shape == (5, 6, 1)
    with pytest.raises(NotImplementedError):
        tf.io.decode_jpeg(jpeg, try_recover_truncated=True)


def test_a_function_reads_the_file_on_each_call(tmp_path):
    path = tmp_path / "x.png"
    load = tf.function(lambda: tf.io.decode_image(tf.io.read_file(str(path))))
    for pixels in [PIXELS, PIXELS[:2, :3, :1]]:
        Image.fromarray(pixels.squeeze()).save(path)
        np.testing.assert_array_equal(load(), pixels)


@pytest.mark.parametrize(
    ("contents", "message"), [(encoded("gif"), "are GIF"), (encoded("png")[:60], "truncated"), (b"", "no known image")]
)
def test_what_cannot_be_decoded(contents, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.io.decode_image(contents)
