"""Tapes, eagerly and in traced functions. tests/engine/gradient_test.c checks the rules themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tengra as tf

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])


@both_ways
def test_a_tape_sees_only_what_it_records_and_watches(wrap):
    frozen, weight = tf.Variable(5.0, trainable=False), tf.Variable(2.0)

    def f(x, unwatched):
        before = x * 2
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            same = tf.identity(x)
            y = before * x + tf.stop_gradient(x) * unwatched + frozen * weight * same
            with tape.stop_recording():
                hidden = x * x
            y += hidden
        assert [v.ref() for v in tape.watched_variables()] == [weight.ref()]
        return tape.gradient(y, {"x": x, "same": same, "w": weight, "none": [unwatched, frozen]}), tape.gradient(
            y * 2, x
        )

    found, after = wrap(f)(tf.constant(3.0), tf.constant(7.0))
    assert [float(found[name]) for name in ("x", "same", "w")] == [16, 10, 15]
    assert found["none"] == [None, None]
    assert after is None


@both_ways
def test_variables_in_branches_and_loops(wrap):
    w = tf.Variable(1.5)

    def f(n):
        with tf.GradientTape() as tape:
            step = lambda i, y: (i + 1, tf.cond(i % 2 == 0, lambda: y * w, lambda: y + w))  # noqa: E731
            y = tf.while_loop(lambda i, y: i < n, step, (0, tf.constant(2.0)))[1]
        return tape.gradient(y, w)

    assert float(wrap(f)(tf.constant(3))) == 9  # of (2w + w) w


@both_ways
def test_a_tensor_array_in_a_loop(wrap):
    def f(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            rows = tf.TensorArray(tf.float32, size=3)
            rows = tf.while_loop(lambda i, r: i < 3, lambda i, r: (i + 1, r.write(i, x[i] * x[0])), (0, rows))[1]
            y = rows.stack()
        return tape.gradient(y, x)

    assert_allclose(wrap(f)(tf.constant([[1.0], [2.0], [3.0]])), [[7], [1], [1]])


@both_ways
def test_jacobians(wrap):
    def f(x):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = x * tf.reduce_sum(x, axis=1, keepdims=True)
        return tape.jacobian(y, x), tape.batch_jacobian(y, x)

    whole, batched = wrap(f)(tf.constant([[1.0, 2.0], [3.0, 4.0]]))
    assert_allclose(batched, [[[4, 1], [2, 5]], [[10, 3], [4, 11]]])
    assert_allclose(whole, np.einsum("bij,bc->bicj", batched, np.eye(2)))


@both_ways
def test_custom_gradients(wrap):
    scale = tf.Variable(3.0)

    @tf.custom_gradient
    def square(x):
        return x * x * scale, lambda dy, variables: (dy * 10 * x * x, [dy * scale])

    def f(x):
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = square(x)
            dx, ds = tape.gradient(y, [x, scale])
        return y, dx, ds, outer.gradient(dx, x)

    assert [float(t) for t in wrap(f)(tf.constant(2.0))] == [12, 40, 3, 40]


def test_a_tape_records_a_traced_function_as_it_ran():
    w, captured, generator = tf.Variable(tf.ones([3000])), tf.constant(2.0), tf.random.Generator.from_seed(1)

    @tf.function
    def f(x):
        y = x * w * w * captured * generator.uniform([3000])
        w.assign_add(w)
        return y

    x = tf.fill([3000], 3.0)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as tape:
            tape.watch([x, captured])
            y = f(x)
        dx, dw, dc = tape.gradient(y, [x, w, captured])
    assert_allclose(dx, y / 3, rtol=1e-6)
    assert_allclose(dw, y * 2, rtol=1e-6)
    assert_allclose(dc, tf.reduce_sum(y) / 2, rtol=1e-5)
    assert_allclose(outer.gradient(dw, w), y * 2, rtol=1e-6)


def test_eager_ops_on_lists_and_random_state():
    a, b = tf.Variable(tf.ones([3000])), tf.Variable(tf.ones([3000]))
    with tf.GradientTape() as tape:
        y = tf.nn.dropout(tf.reduce_sum([a, b, a], axis=0), 0.5)
    da, db = tape.gradient(y, [a, b])
    assert_allclose(da, y * 2 / 3, rtol=1e-6)
    assert_allclose(db, y / 3, rtol=1e-6)


@both_ways
def test_activations_far_from_zero(wrap):
    def f(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sigmoid(x) + tf.nn.softplus(x) + tf.nn.log_softmax(x)[1] + tf.nn.silu(x)
        return tape.gradient(y, x)

    assert_allclose(wrap(f)(tf.constant([-200.0, 200.0])), [0, 2], atol=1e-30)


def test_mistakes():
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = x * x
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"gradient of f32\[2\] cannot be f32\[3\]"):
        tape.gradient(y, x, tf.ones([3]))
    with pytest.raises(RuntimeError, match="not persistent"):
        tape.gradient(y, x)
    with pytest.raises(RuntimeError, match="GradientTape"):
        tf.gradients(y, x)
