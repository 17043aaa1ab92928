"""Math, complex numbers, Fourier transforms and creation, against NumPy: at once, and compiled."""

import numpy as np
import pytest

import tengra as tf

RANDOM = np.random.default_rng(0)
PARTS = [0.0, -0.0, 0.5, -0.5, 2.0, -2.0, 1e-25, -3e25]
POINTS = np.array([complex(re, im) for re in PARTS for im in PARTS])


def both_ways(fn, *arrays):
    tensors = [tf.constant(array) for array in arrays]
    return fn(*tensors).numpy(), tf.function(fn)(*tensors).numpy()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "name", ["abs", "angle", "sqrt", "log", "tan", "tanh", "asin", "acos", "acosh", "asinh", "atan"]
)
def test_complex_functions_keep_to_their_side_of_a_cut_and_do_not_overflow(name, dtype):
    z = POINTS[1:].astype(dtype)
    z = z[z != 0]
    want = getattr(np, name if name in ("abs", "angle") else name.replace("a", "arc", name[0] == "a"))(
        z.astype(complex)
    )
    for got in both_ways(getattr(tf.math, name), z):
        np.testing.assert_allclose(got, want, rtol=4 * np.finfo(dtype).eps)


def test_complex_values_pass_through_loops_and_branches():
    def orbit(c):
        _, z = tf.while_loop(lambda i, z: i < 3, lambda i, z: (i + 1, z * z + c), (0, c))
        return tf.cond(tf.abs(z[0]) > 0, lambda: z * 1j, lambda: c)

    c = np.array([0.5 + 0.25j, -1j])
    for got in both_ways(orbit, c):
        np.testing.assert_allclose(got, (((c * c + c) ** 2 + c) ** 2 + c) * 1j)


@pytest.mark.parametrize("length", [1, 6, 37, 48, 17 * 19, 512])
def test_fourier_transforms_of_any_length(length):
    z = RANDOM.normal(size=(2, length)) + 1j * RANDOM.normal(size=(2, length))
    for got in both_ways(tf.signal.fft, z):
        np.testing.assert_allclose(got, np.fft.fft(z), atol=1e-12)
    np.testing.assert_allclose(tf.signal.ifft(z), np.fft.ifft(z), atol=1e-12)
    np.testing.assert_allclose(tf.signal.rfft(z.real), np.fft.rfft(z.real), atol=1e-12)
    np.testing.assert_allclose(tf.signal.irfft(z, [length + 1]), np.fft.irfft(z, length + 1), atol=1e-12)


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_fourier_transforms_along_several_axes(name, rank):
    z = RANDOM.normal(size=(2, 3, 4, 5)) + 1j * RANDOM.normal(size=(2, 3, 4, 5))
    z = z.real if name == "rfft" else z
    want = getattr(np.fft, f"{name}n")(z, axes=range(-rank, 0))
    np.testing.assert_allclose(getattr(tf.signal, f"{name}{rank}d")(z), want, atol=1e-12)


def test_numbers_and_arrays_convert():
    assert tf.constant([1 + 2j, 3]).dtype == tf.complex128
    assert (tf.ones([], tf.complex64) * 2j + 1).numpy() == np.complex64(1 + 2j)
    assert tf.constant(np.array([1.5]), tf.int32).numpy() == [1]
    with pytest.raises(TypeError, match="complex number"):
        tf.ones([]) * 1j
    with pytest.raises(TypeError, match="cannot convert"):
        tf.constant([1]) + np.array([1.5])


def test_clipping_by_global_norm_skips_none():
    (clipped, missing), norm = tf.clip_by_global_norm([tf.constant([3.0, 4.0]), None], 1.0)
    np.testing.assert_allclose(clipped, [0.6, 0.8], rtol=1e-6)
    assert missing is None
    assert float(norm) == float(tf.linalg.global_norm([None, [3.0, 4.0]])) == 5


def test_static_shapes_broadcast():
    assert tf.broadcast_static_shape([None, 1, None, 4], [3, 1, None]).as_list() == [None, 3, None, 4]
    assert tf.broadcast_static_shape(tf.TensorShape(None), [2]).rank is None
    with pytest.raises(ValueError, match="cannot broadcast"):
        tf.broadcast_static_shape([2], [3])
