"""Control flow gives the same results when it runs at once, when it is traced, and with sizes that are symbols."""

import numpy as np
import pytest

import tengra as tf

X = np.array([[1, -2], [3, 4], [-5, 6]], np.float32)


def eagerly(fn):
    return fn(tf.constant(X))


def traced(fn):
    return tf.function(fn)(tf.constant(X))


def symbolic(fn):
    return tf.function(fn, input_signature=[tf.TensorSpec([None, None], tf.float32)])(tf.constant(X))


MODES = [eagerly, traced, symbolic]


def count_to(limit, body, state, **options):
    return tf.while_loop(lambda i, _: i < limit, lambda i, s: (i + 1, body(i, s)), (0, state), **options)[1]


def rows(x):
    return tf.shape(x)[0]


def first_index(x):
    return tf.cast(x[0, 0], tf.int32)


def doubled_rows(x):
    return count_to(rows(x), lambda i, a: a.write(i, x[i] * 2), tf.TensorArray(tf.float32, rows(x))).stack()


def positive_rows(x):
    def keep(i, array):
        return tf.cond(x[i, 0] > 0, lambda: array.write(array.size(), x[i]), lambda: array)

    return count_to(rows(x), keep, tf.TensorArray(tf.float32, 0, dynamic_size=True)).stack()


def windows(x):
    array = tf.TensorArray(tf.float32, 2)
    return count_to(2, lambda i, a: a.write(i, x[i : i + 2]), array).concat()


def fibonacci(x):
    array = tf.TensorArray(tf.int32, 6, clear_after_read=False).unstack([1, 1])
    return count_to(4, lambda i, a: a.write(i + 2, a.read(i) + a.read(i + 1)), array).gather([5, 3])


def grown(x):
    invariants = (tf.TensorShape([]), tf.TensorShape([None, None]))
    return count_to(2, lambda i, s: tf.concat([s, s[-1:] + 1], 0), x[:1], shape_invariants=invariants)


def triangle(x):
    return count_to(rows(x), lambda i, s: count_to(i + 1, lambda j, t: t + x[j], s), tf.zeros_like(x[0]))


CASES = [
    (lambda x: tf.cond(x[0, 0] > 0, lambda: {"a": x[:1], "b": None}, lambda: {"a": x, "b": None})["a"], X[:1]),
    (lambda x: tf.case([(x[0, 0] > 5, lambda: x), (x[0, 0] > 0, lambda: -x)], lambda: x * 2), -X),
    (lambda x: tf.switch_case(first_index(x), {1: lambda: x + 1, 0: lambda: x, 2: lambda: -x}), X + 1),
    (lambda x: tf.switch_case(-first_index(x), [lambda: x, lambda: -x], lambda: x * 3), X * 3),
    (lambda x: tf.while_loop(lambda v: True, lambda v: v * 2, [x], maximum_iterations=3)[0], X * 8),
    (lambda x: count_to(2, lambda i, s: {"u": s["v"], "v": s["u"] + x}, {"u": x, "v": x})["v"], X * 2),
    (grown, [[1, -2], [2, -1], [3, 0]]),
    (triangle, [4, 8]),
    (lambda x: tf.map_fn(lambda r: r[0] * r[1], (x, x), fn_output_signature=tf.float32), X * X),
    (lambda x: tf.map_fn(lambda r: (r > 0, r), x, fn_output_signature=(tf.bool, tf.float32))[0], X > 0),
    (lambda x: tf.map_fn(lambda i: x[i : i + 2, 0], tf.range(2), tf.float32), [[1, 3], [3, -5]]),
    (lambda x: tf.vectorized_map(lambda r: {"sum": tf.reduce_sum(r)}, x)["sum"], X.sum(1)),
    (lambda x: tf.shape(tf.vectorized_map(lambda r: r > 0, x[:0])), [0, 2]),
    (lambda x: tf.scan(lambda a, r: a + r, x), X.cumsum(0)),
    (lambda x: tf.scan(lambda a, r: a + r, x, reverse=True), X[::-1].cumsum(0)[::-1]),
    (lambda x: tf.scan(lambda a, r: (a[1], a[0] + a[1]), x, (0, 1))[1], [1, 2, 3]),
    (lambda x: tf.foldl(lambda a, r: a * 2 + r, x), [5, 6]),
    (lambda x: tf.foldr(lambda a, r: a * 2 + r, x, tf.ones_like(x[0])), [-5, 38]),
    (doubled_rows, X * 2),
    (positive_rows, X[:2]),
    (windows, X[[0, 1, 1, 2]]),
    (fibonacci, [8, 3]),
    (lambda x: tf.TensorArray(tf.float32, 4).scatter([3, 0, 1], x).stack(), [[3, 4], [-5, 6], [0, 0], [1, -2]]),
    (lambda x: tf.TensorArray(tf.float32, 0, True).unstack(x).write(4, x[0]).size(), 5),
    (lambda x: tf.TensorArray(tf.float32, 2, element_shape=[3]).read(1), [0, 0, 0]),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("index", range(len(CASES)))
def test_results(mode, index):
    fn, expected = CASES[index]
    assert mode(fn).numpy().tolist() == np.asarray(expected).tolist()


MISTAKES = [
    (lambda x: tf.cond(x[0, 0] > 0, lambda: x), "false_fn must be callable"),
    (lambda x: tf.case([(x[0, 0] > 5, lambda: x)]), "no predicate is true"),
    (lambda x: tf.case([(x[0, 0] > 0, lambda: x), (x[0, 0] > -1, lambda: x)], exclusive=True), "more than one"),
    (lambda x: tf.switch_case(0, {1: lambda: x}), "one branch for each index"),
    (lambda x: tf.while_loop(lambda a, b: True, lambda a, b: (a,), (x, x)), "structures differ"),
    (lambda x: tf.while_loop(lambda a: False, lambda a: a, [x], back_prop=False), "back_prop=False"),
    (lambda x: tf.map_fn(lambda r: r > 0, x), "fn_output_signature"),
    (lambda x: tf.map_fn(lambda r: r, (x, x[:1])), "number of rows"),
    (lambda x: tf.foldl(lambda a, r: a, x[:0]), "no initializer"),
    (lambda x: tf.TensorArray(tf.float32, 1).write(first_index(x), x).stack(), "range"),
    (lambda x: tf.TensorArray(tf.float32, 0, True).unstack(x).read(first_index(x) + 2), "range"),
    (lambda x: tf.TensorArray(tf.float32, 2).read(0), "element_shape"),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("index", range(len(MISTAKES)))
def test_mistakes(mode, index):
    fn, message = MISTAKES[index]
    with pytest.raises((TypeError, ValueError, tf.errors.OpError), match=message):
        mode(fn)


def test_a_constant_size_changes_only_if_declared():
    with pytest.raises(ValueError, match="shape_invariants"):
        traced(lambda x: count_to(2, lambda i, s: tf.concat([s, s], 0), x))
    assert symbolic(lambda x: count_to(2, lambda i, s: tf.concat([s, s], 0), x)).shape == (12, 2)


@pytest.mark.parametrize("mode", MODES)
def test_variables_are_assigned_within_loops_and_branches(mode):
    total, tests = tf.Variable(0.0), tf.Variable(0)

    def step(x, i):
        tf.cond(x[i, 0] > 0, lambda: total.assign_add(x[i, 1]), lambda: total.assign(total * 10))
        return i + 1

    mode(lambda x: tf.while_loop(lambda i: tests.assign_add(1) <= 3, lambda i: step(x, i), [0]))
    assert (total.numpy(), tests.numpy()) == (20, 4)


def test_a_loop_follows_new_sizes():
    fn = tf.function(positive_rows)
    for count in (3, 5, 1, 9):
        x = np.arange(2 * count, dtype=np.float32).reshape(count, 2) - 1
        assert fn(tf.constant(x)).numpy().tolist() == x[1:].tolist()


def test_a_function_returns_an_array():
    fn = tf.function(lambda x: (x, tf.TensorArray(tf.float32, 0, dynamic_size=True).unstack(x)))
    array = fn(tf.constant(X))[1].write(3, [7, 8])
    assert array.stack().numpy().tolist() == [*X.tolist(), [7, 8]]
