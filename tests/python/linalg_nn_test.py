"""Convolutions and factorisations against NumPy at sizes beyond the case tables, and each wrapper's way to its op."""

import numpy as np
import pytest

import tengra as tf


def draw(*shape, dtype="float64"):
    random = np.random.default_rng(shape)
    values = random.standard_normal(shape)
    return (values + 1j * random.standard_normal(shape) if "complex" in dtype else values).astype(dtype)


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def assert_close(got, want):
    np.testing.assert_allclose(np.asarray(got), want, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    ("widths", "strides", "dilations", "pads", "groups"),
    [
        ((3, 3), (1, 1), (1, 1), ((1, 1), (1, 1)), 1),
        ((1, 5), (2, 3), (1, 1), ((0, 0), (2, 1)), 1),
        ((3, 2), (2, 1), (2, 3), ((7, 0), (5, 6)), 2),
        ((2, 2), (3, 2), (1, 1), ((4, 0), (0, 0)), 4),
    ],
)
def test_convolution_and_its_gradients(widths, strides, dilations, pads, groups):
    x, w = draw(2, 9, 8, 4), draw(*widths, 4 // groups, 8)
    padding = [(0, 0), *pads, (0, 0)]
    spans = [(width - 1) * dilation + 1 for width, dilation in zip(widths, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, padding), spans, axis=(1, 2))
    windows = windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]
    windows = windows.reshape(*windows.shape[:3], groups, -1, *widths)
    want = np.einsum("nhwgcij,ijcgf->nhwgf", windows, w.reshape(*w.shape[:3], groups, -1))
    want = want.reshape(*want.shape[:3], 8)
    steps = {"strides": strides, "padding": padding, "dilations": dilations}
    assert_close(tf.nn.conv2d(x, w, **steps), want)

    # It is linear in each operand, so each gradient gives the same product with a random one.
    gradient = draw(*want.shape)
    product = np.sum(want * gradient)
    assert_close(np.sum(x * tf.nn.conv2d_transpose(gradient, w, x.shape, **steps).numpy()), product)
    assert_close(np.sum(w * tf.nn.conv2d_backprop_filter(x, w.shape, gradient, **steps).numpy()), product)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_systems(dtype):
    a, b = draw(2, 13, 13, dtype=dtype), draw(2, 13, 3, dtype=dtype)
    assert_close(tf.linalg.solve(a, b, adjoint=True), np.linalg.solve(adjoint(a), b))
    result = tf.linalg.slogdet(a)
    assert_close([result.sign, result.log_abs_determinant], np.linalg.slogdet(a))
    assert_close(tf.linalg.cholesky(a @ adjoint(a)), np.linalg.cholesky(a @ adjoint(a)))


@pytest.mark.parametrize(("shape", "full"), [((2, 11, 6), False), ((5, 9), True)])
def test_svd_of_deficient_rank(shape, full):
    x = draw(*shape[:-1], 3) @ draw(3, shape[-1]) * 1e-200
    s, u, v = (part.numpy() for part in tf.linalg.svd(x, full_matrices=full))
    count = s.shape[-1]
    assert_close(s * 1e200, np.linalg.svd(x * 1e200, compute_uv=False))
    assert_close(u[..., :count] * s[..., None, :] @ adjoint(v[..., :count]) * 1e200, x * 1e200)
    for vectors in u, v:
        assert_close(adjoint(vectors) @ vectors - np.eye(vectors.shape[-1]), 0)


def test_eigh_with_repeated_values():
    q = np.linalg.qr(draw(8, 8, dtype="complex128"))[0]
    want = [-2, -2, 0, 0, 0, 1, 5, 5]
    x = q * want @ adjoint(q)
    values, vectors = (part.numpy() for part in tf.linalg.eigh(np.tril(x)))
    assert_close(values, want)
    assert_close(vectors * values @ adjoint(vectors), x)


def test_einsum_finds_the_order_that_fits_in_memory():
    tall, vector = np.ones((10**6, 1), "float32"), np.ones(10**6, "float32")
    assert np.all(tf.einsum("ij,kj,k->i", tall, tall, vector).numpy() == 10**6)


X, W, M = draw(1, 4, 4, 2), draw(2, 2, 2, 2), np.array([[2.0, 1.0], [1.0, 3.0]])
CALLS = [
    (tf.nn.conv1d, (X[0], W[0], 2, "SAME"), (4, 2, 2)),
    (tf.nn.conv3d, (X[None], W[None], 1, "VALID"), (1, 1, 3, 3, 2)),
    (tf.nn.convolution, (X, W), (1, 3, 3, 2)),
    (tf.nn.atrous_conv2d, (X, W, 2, "VALID"), (1, 2, 2, 2)),
    (tf.nn.depthwise_conv2d, (X, W, 1, "SAME"), (1, 4, 4, 4)),
    (tf.nn.separable_conv2d, (X, W, draw(1, 1, 4, 3), 2, "SAME"), (1, 2, 2, 3)),
    (tf.nn.conv1d_transpose, (X[0], W[0], [4, 8, 2], 2), (4, 8, 2)),
    (tf.nn.conv3d_transpose, (X[None], W[None], [1, 1, 4, 4, 2], 1), (1, 1, 4, 4, 2)),
    (tf.nn.conv_transpose, (X, W, [1, 7, 8, 2], 2), (1, 7, 8, 2)),
    *[(pool, (X[0], 2, None, "VALID"), (4, 3, 2)) for pool in (tf.nn.max_pool1d, tf.nn.avg_pool1d, tf.nn.max_pool)],
    *[(pool, (X, 2, 2, "VALID"), (1, 2, 2, 2)) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d, tf.nn.avg_pool)],
    *[(pool, (X[None], 1, 2, "SAME"), (1, 1, 2, 2, 2)) for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
    (tf.nn.pool, (X, [2, 3], "AVG"), (1, 3, 2, 2)),
    (tf.image.extract_patches, (X, 2, 2, 1, "VALID"), (1, 2, 2, 8)),
    (tf.nn.lrn, (X,), X.shape),
    *[(f, (M,), (2, 2)) for f in (tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.selu, tf.nn.swish)],
    (tf.nn.crelu, (M,), (2, 4)),
    (tf.nn.bias_add, (M, M[0]), (2, 2)),
    (tf.nn.moments, (X, [0, 1]), (2, 4, 2)),
    (tf.nn.weighted_moments, (M, [0], M, True), (2, 1, 2)),
    (tf.nn.batch_normalization, (M, M, M, None, None, 0.1), (2, 2)),
    (tf.math.l2_normalize, (M,), (2, 2)),
    *[(f, (M, M), (2, 2)) for f in (tf.nn.sigmoid_cross_entropy_with_logits, tf.nn.log_poisson_loss)],
    (tf.nn.weighted_cross_entropy_with_logits, (M, M, 2), (2, 2)),
    (tf.nn.softmax_cross_entropy_with_logits, (M, M), (2,)),
    (tf.nn.sparse_softmax_cross_entropy_with_logits, ([0, 1], M), (2,)),
    *[(f, (M,), ()) for f in (tf.nn.l2_loss, tf.linalg.trace, tf.linalg.det, tf.linalg.logdet, tf.linalg.matrix_rank)],
    *[(f, (M,), (2,)) for f in (tf.linalg.diag_part, tf.linalg.tensor_diag_part, tf.linalg.eigvalsh)],
    *[(f, (M,), (2, 2)) for f in (tf.linalg.matrix_transpose, tf.linalg.adjoint, tf.linalg.inv, tf.linalg.pinv)],
    *[(f, (M[0],), (2, 2)) for f in (tf.linalg.diag, tf.linalg.tensor_diag)],
    *[(f, (M, M), (2, 2)) for f in (tf.linalg.cholesky_solve, tf.linalg.triangular_solve, tf.linalg.lstsq)],
    (tf.linalg.matvec, (M, M[0]), (2,)),
    (tf.linalg.cross, ([1, 2, 3], [4, 5, 6]), (3,)),
    (tf.linalg.set_diag, (M, M[0]), (2, 2)),
    (tf.linalg.band_part, (M, 0, -1), (2, 2)),
    (tf.tensordot, (X, M, [[-1], [0]]), X.shape),
    (lambda x: tf.linalg.normalize(x, axis=0)[1], (M,), (1, 2)),
    (lambda x: tf.linalg.lu(x).p, (M,), (2,)),
    (lambda x: tf.linalg.qr(x).r, (M,), (2, 2)),
]


@pytest.mark.parametrize(("function", "arguments", "shape"), CALLS)
def test_wrapper_reaches_its_op(function, arguments, shape):
    assert np.shape(function(*arguments)) == shape
