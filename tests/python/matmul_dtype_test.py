"""The option matmul_dtype, and the other options of the compiler in tf.config and export."""

import contextlib
import re

import ml_dtypes
import numpy as np
import pytest

import tengra as tf

NARROW = {"bf16": ml_dtypes.bfloat16, "f16": np.float16}
ROUNDOFF = {"bf16": 2.0**-8, "f16": 2.0**-11}
SUMMING = 2.0**-20  # of the sum of the products' magnitudes, at these depths


@contextlib.contextmanager
def matmuls_in(dtype):
    tf.config.set_matmul_dtype(dtype)
    try:
        yield
    finally:
        tf.config.set_matmul_dtype(None)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def rounded(x, dtype):
    return x.astype(NARROW[dtype]).astype(np.float64)


def gradient_of(product, shape, which):
    """The gradient is linear in its seed and in the other operand, so it is a product of those."""

    def pull(seed, other):
        zeros = tf.zeros(shape, seed.dtype)
        with tf.GradientTape() as tape:
            tape.watch(zeros)
            y = product(other, zeros) if which else product(zeros, other)
        return tape.gradient(y, zeros, seed)

    return pull


def convolve(x, w):
    return tf.nn.conv2d(x, w, 1, "SAME")


PRODUCTS = {
    "matmul": (tf.matmul, (19, 40), (40, 24)),
    "matvec": (lambda x, w: tf.matmul(x, w, transpose_b=True), (1, 40), (24, 40)),
    "einsum": (lambda q, k: tf.einsum("bqhd,bkhd->bhqk", q, k[:, 1:]), (2, 9, 2, 16), (2, 11, 2, 16)),
    "convolution": (convolve, (1, 6, 5, 8), (3, 3, 8, 8)),
    "matmul's gradient": (gradient_of(tf.matmul, (40, 24), 1), (19, 24), (19, 40)),
    "image's gradient": (gradient_of(convolve, (1, 6, 5, 8), 0), (1, 6, 5, 8), (3, 3, 8, 8)),
    "filter's gradient": (gradient_of(convolve, (3, 3, 8, 8), 1), (1, 6, 5, 8), (1, 6, 5, 8)),
}


@pytest.mark.parametrize(("device", "dtype"), [("CPU", "bf16"), ("CPU", "f16"), ("GPU", "bf16")])
@pytest.mark.parametrize("name", PRODUCTS)
def test_only_the_operands_are_rounded_and_the_bound_holds(name, device, dtype):
    product, *shapes = PRODUCTS[name]
    x, w = (normal(*shape, seed=seed) for seed, shape in enumerate(shapes))

    def in_f64(*operands):
        tf.config.use_reference_evaluator(True)
        try:
            return product(*(tf.constant(a, tf.float64) for a in operands)).numpy()
        finally:
            tf.config.use_reference_evaluator(False)

    exact, of_rounded, size = in_f64(x, w), in_f64(rounded(x, dtype), rounded(w, dtype)), in_f64(abs(x), abs(w))
    with matmuls_in(dtype), tf.device(device):
        results = [tf.function(lambda x: product(x, tf.constant(w)))(x)]
        if dtype == "bf16" and device == "CPU":
            results.append(product(tf.constant(x), tf.constant(w)))
    u = ROUNDOFF[dtype]
    for y in results:
        assert y.dtype == tf.float32
        assert (abs(y.numpy() - of_rounded) <= SUMMING * size).all()
        assert (abs(y.numpy() - exact) <= (2 * u + u * u + SUMMING) * size).all()


@pytest.mark.parametrize("dtype", NARROW)
def test_the_bound_is_reached(dtype):
    u = ROUNDOFF[dtype]
    x = np.full((2, 8), 1 + u, np.float32)  # a tie, which goes down to 1
    with matmuls_in(dtype):
        assert (tf.matmul(x, x.T).numpy() == 8).all()
    assert (tf.matmul(x, x.T).numpy() == np.float32(8 * (1 + 2 * u + u * u))).all()


@pytest.mark.parametrize("dtype", NARROW)
def test_weights_round_as_numpy_does_over_the_whole_range(dtype):
    bits = np.arange(0, 2**32, 2**12, np.uint64).astype(np.uint32)[::7]
    w = np.concatenate([bits, bits + 1, bits - 1]).view(np.float32)
    w = np.pad(w[None], [(0, 7), (0, 0)])
    with matmuls_in(dtype), np.errstate(all="ignore"):
        y = tf.function(lambda x: x @ w)(np.ones((1, 8), np.float32))
        np.testing.assert_array_equal(y[0], rounded(w[0], dtype))


def test_a_traced_function_follows_the_setting():
    x, w = normal(8, 16), tf.Variable(normal(16, 8))
    layer = tf.function(lambda x: x @ w)
    before = layer(x).numpy()
    with matmuls_in(tf.bfloat16):
        assert tf.config.get_matmul_dtype() == tf.bfloat16
        np.testing.assert_allclose(layer(x), rounded(x, "bf16") @ rounded(w.numpy(), "bf16"), atol=1e-5)
    assert tf.config.get_matmul_dtype() == tf.float32
    np.testing.assert_array_equal(layer(x), before)
    assert layer.experimental_get_tracing_count() == 1


def spectrum_gradient(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        power = tf.abs(tf.signal.rfft(x))
    return tape.gradient(power, x)


LEFT_ALONE = {
    "fft and its gradient": spectrum_gradient,
    "complex product": lambda x: tf.complex(x, x) @ tf.complex(x, -x),
    "pinv": tf.linalg.pinv,
    "lstsq": lambda x: tf.linalg.lstsq(x, x, fast=False),
    "resize": lambda x: tf.image.resize(x[..., None], [9, 23], "bicubic"),
    "positions by frequencies": lambda x: x[:, :1] @ x[:1],
    "integers": lambda x: tf.transpose(tf.cast(tf.cast(x * 1000, tf.int32), tf.float32)) @ x,
    "f16 with f32 sums": lambda x: tf.matmul(tf.cast(x, tf.float16), tf.cast(x, tf.float16), output_type=tf.float32),
    "f64": lambda x: tf.cast(x, tf.float64) @ tf.cast(x, tf.float64),
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_what_rounding_would_wreck_is_left_alone(name, tmp_path):
    path = tmp_path / "model.tg"
    tf.function(LEFT_ALONE[name]).get_concrete_function(tf.TensorSpec([16, 16])).save(path)
    assert "bf16" not in tf.dump(path, stage="narrow-matmuls", matmul_dtype="bf16")


def residual_layers(x):
    for seed in range(2):
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        x = centred + tf.nn.gelu(centred @ normal(32, 64, seed=seed)) @ normal(64, 32, seed=seed)
    return x


def residual_convolutions(x):
    x = tf.nn.relu(convolve(tf.reshape(x, [-1, 8, 8, 32]), normal(1, 1, 32, 32)))
    return x + convolve(tf.nn.relu(convolve(x, normal(1, 1, 32, 32, seed=1))), normal(3, 3, 32, 32))


def recurrence(x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, tf.tanh(x @ normal(32, 32))), (0, x))[1]


@pytest.mark.parametrize(("model", "more_kernels"), [(residual_layers, 0), (residual_convolutions, 1), (recurrence, 1)])
def test_operands_are_stored_narrow_by_the_kernels_that_make_them(model, more_kernels):
    """Only an input takes a kernel of its own."""
    plain, narrow = (
        tf.dump(model, tf.TensorSpec([128, 32]), stage="fused", device="GPU", matmul_dtype=dtype)
        for dtype in ("f32", "bf16")
    )
    assert len(re.findall(r"kernel \d", narrow)) == len(re.findall(r"kernel \d", plain)) + more_kernels
    assert all("stored" in line for line in narrow.splitlines() if re.search(r"= cast .* : bf16", line))
    assert not re.search(r"constant .* : f32\[\d+, \d+", narrow)


def test_check_allows_for_the_rounding_and_finds_an_overflow():
    x = normal(16, 32)
    report = tf.check(tf.matmul, x, x.T, matmul_dtype=tf.bfloat16)
    assert (report.agrees, report.rtol) == (True, 5e-2)
    assert report.largest_error > 1e-3
    report = tf.check(tf.matmul, x * 1e5, x.T, matmul_dtype="float16")
    assert (report.agrees, report.op, report.pass_name) == (False, "matmul", "narrow-matmuls")


def test_export_takes_the_options(tmp_path):
    w = normal(256, 256)
    layer = tf.function(lambda x: x @ w, [tf.TensorSpec([None, 256])])
    layer.export(tmp_path / "plain", cpu="native", shapes={"x": [3, 256]})
    with matmuls_in(tf.float16):
        layer.export(tmp_path / "narrow", device="GPU", cpu="native", tf32=True, experimental="scan")
    assert "f32[3, 256]" in (tmp_path / "plain.h").read_text()
    assert "sm_80, tf32, experimental scan; matmuls in f16" in (tmp_path / "narrow.h").read_text()
    assert w.astype(np.float16).tobytes() in (tmp_path / "libnarrow.a").read_bytes()


def test_tf32_and_experiments_reach_only_the_gpu():
    x = np.full((16, 16), 1 + 2.0**-12, np.float32)
    square = tf.function(lambda x: x @ x)

    def corners(device):
        with tf.device(device):
            return {float(square(x)[0, 0]), float(tf.matmul(x, x)[0, 0])}

    assert min(corners("GPU")) > 16
    tf.config.experimental.enable_tensor_float_32_execution(True)
    tf.config.experimental.set_gpu_experiments("scan, sort")
    try:
        assert tf.config.experimental.tensor_float_32_execution_enabled()
        assert tf.config.experimental.get_gpu_experiments() == "scan, sort"
        assert corners("GPU") == {16}
        assert min(corners("CPU")) > 16
        assert "tf32" in tf.dump(square, x, stage="ptx", device="GPU")
        assert "tf32" not in tf.dump(tf.signal.fft, tf.TensorSpec([64, 16], tf.complex64), stage="ptx", device="GPU")
        assert tf.check(square, x)
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(False)
        tf.config.experimental.set_gpu_experiments(None)


def test_mistakes_change_nothing():
    with pytest.raises(ValueError, match='is bf16, f16 or f32, not "i8"'):
        tf.config.set_matmul_dtype(tf.int8)
    with pytest.raises(ValueError, match='unknown experiment "warp"'):
        tf.config.experimental.set_gpu_experiments("scan,warp")
    assert tf.config.get_matmul_dtype() == tf.float32
    assert tf.config.experimental.get_gpu_experiments() is None
