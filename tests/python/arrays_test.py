"""What only Python has of the ops on arrays, and that each function reaches its op."""

import numpy as np
import pytest

import tengra as tf

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)
V = np.array([3, 1, 3, 0], np.int32)
IMAGE = np.arange(16, dtype=np.int32).reshape(1, 2, 2, 4)
IDS = [0, 0, 1, 1]

CALLS = [
    (lambda: tf.constant(X)[-1, None, ::-2], X[-1, None, ::-2]),
    (lambda: tf.constant(X)[X > 0], X[X > 0]),
    (lambda: tf.stack(tf.unstack(X), 1), X.T),
    (lambda: tf.stack(tf.constant(X), 1), X.T),
    (lambda: tf.stack([]), []),
    (lambda: tf.concat(tf.constant(X), 0), X),
    (lambda: tf.pad(V, [[2, 1]], "reflect"), np.pad(V, [2, 1], "reflect")),
    (lambda: tf.pad([True], [[1, 0]]), [False, True]),
    (lambda: tf.roll(X, 1, 1), np.roll(X, 1, 1)),
    (lambda: tf.repeat(V, V), np.repeat(V, V)),
    (lambda: tf.reverse_sequence(X, [3, 3], 1), X[:, ::-1]),
    (lambda: tf.nn.space_to_depth(tf.nn.depth_to_space(IMAGE, 2), 2), IMAGE),
    (lambda: tf.batch_to_space(tf.space_to_batch_nd(IMAGE, [2], [[1, 1]]), [2], [[1, 1]]), IMAGE),
    (lambda: tf.gather_nd(X, [[1, 1], [2, 0]], bad_indices_policy="ignore"), [5, 0]),
    (lambda: tf.nn.embedding_lookup([tf.constant(X)], [1]), X[1:]),
    (lambda: tf.scatter_nd([[1], [1]], [2, 3], [2]), [0, 5]),
    (lambda: tf.tensor_scatter_nd_update(V, [[0]], [2]), [2, 1, 3, 0]),
    (lambda: tf.tensor_scatter_nd_add(V, [[0]], [2]), [5, 1, 3, 0]),
    (lambda: tf.tensor_scatter_nd_sub(V, [[0]], [2]), [1, 1, 3, 0]),
    (lambda: tf.tensor_scatter_nd_min(V, [[0], [1]], [2, 2]), [2, 1, 3, 0]),
    (lambda: tf.tensor_scatter_nd_max(V, [[0], [1]], [2, 2]), [3, 2, 3, 0]),
    (lambda: tf.dynamic_stitch([[1, 3], [0, 2]], tf.dynamic_partition(V, [1, 0, 1, 0], 2)), V),
    (lambda: tf.math.invert_permutation([2, 0, 1]), [1, 2, 0]),
    (lambda: tf.reduce_logsumexp(X, 1), np.logaddexp.reduce(X, 1)),
    (lambda: tf.math.reduce_variance(X, 0), X.var(0)),
    (lambda: tf.math.reduce_std(X), X.std()),
    (lambda: tf.math.reduce_euclidean_norm(X), np.linalg.norm(X)),
    (lambda: tf.linalg.norm(X, np.inf, (0, 1)), np.linalg.norm(X, np.inf)),
    (lambda: tf.math.count_nonzero(V), 3),
    (lambda: tf.nn.zero_fraction(V), 0.25),
    (lambda: tf.cumsum(V), V.cumsum()),
    (lambda: tf.math.cumprod(V), V.cumprod()),
    (lambda: tf.math.cumulative_logsumexp(X), np.logaddexp.accumulate(X)),
    (lambda: tf.sort(X), np.sort(X)),
    (lambda: tf.argsort(V), [3, 1, 0, 2]),
    (lambda: tf.nn.top_k(V, 2).indices, [0, 2]),
    (lambda: tf.math.in_top_k([0, 1], X, 1), [False, True]),
    (lambda: tf.searchsorted(IDS, V, "right"), [4, 4, 4, 2]),
    (lambda: [tf.math.is_non_decreasing(IDS), tf.math.is_strictly_increasing(IDS)], [True, False]),
    (lambda: tf.math.unsorted_segment_sqrt_n([1.0] * 4, [0] * 4, 1), [2]),
    (lambda: tf.math.bincount(V), np.bincount(V)),
    (lambda: tf.math.confusion_matrix(IDS, [0, 1, 1, 1]), [[1, 1], [0, 2]]),
    (lambda: tf.histogram_fixed_width(V, [0, 4], 2), [2, 2]),
    (lambda: tf.where(X > 0), np.argwhere(X > 0)),
    (lambda: tf.boolean_mask(X, [False, True]), X[1:]),
    (lambda: tf.unique(V).y, [3, 1, 0]),
    (lambda: tf.unique_with_counts(V).count, [2, 1, 1]),
    (lambda: tf.unravel_index(V, [2, 2]), np.unravel_index(V, [2, 2])),
]


@pytest.mark.parametrize(("call", "want"), CALLS)
def test_each_function_reaches_its_op(call, want):
    got = np.asarray(call(), np.float64)
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=1e-6)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "mean"])
def test_segments_reduce_as_numpy_does(name):
    data = V.astype(np.float32)
    want = getattr(np, name)(data.reshape(2, 2), 1)
    np.testing.assert_array_equal(getattr(tf.math, f"segment_{name}")(data, IDS), want)
    np.testing.assert_array_equal(getattr(tf.math, f"unsorted_segment_{name}")(data, IDS, 2), want)


def test_one_trace_follows_python_for_every_slice():
    scalar = tf.TensorSpec([], tf.int32)
    cut = tf.function(lambda x, i, j, k: x[i:j:k], input_signature=[tf.TensorSpec([None], tf.int32)] + [scalar] * 3)
    for length in range(4):
        for begin in range(-5, 5):
            for end in range(-5, 5):
                for step in (-2, -1, 1, 2):
                    assert cut(V[:length], begin, end, step).numpy().tolist() == V[:length][begin:end:step].tolist()
