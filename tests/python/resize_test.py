"""tf.image.resize, whose values are checked in C."""

import numpy as np

import tengra as tf


def test_resize_takes_a_size_at_run_time():
    @tf.function(input_signature=[tf.TensorSpec([None, None, 1], tf.uint8), tf.TensorSpec([2], tf.int32)])
    def fit(image, size):
        return tf.image.resize(image, size, tf.image.ResizeMethod.BILINEAR, preserve_aspect_ratio=True, antialias=True)

    stripes = np.tile(np.array([0, 200], np.uint8), (4, 4))[..., None]
    np.testing.assert_allclose(fit(stripes, [9, 4]).numpy()[..., 0], [[600 / 7, 100, 100, 800 / 7]] * 2, rtol=1e-6)
    np.testing.assert_array_equal(fit(stripes, [4, 99]).numpy(), stripes)
