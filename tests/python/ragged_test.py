"""Ragged ops against Python's lists and NumPy's rows, and what only Python has."""

import copy
import itertools
import pickle

import numpy as np
import pytest
import scipy.special

import tengra as tf

ragged = tf.ragged.constant
ROWS = [[3.0, -1.0, 3.0], [], [2.0], [0.5, 7.0, -4.0, 1.0]]
NESTED = [[[1, 2], [3]], [], [[4], [], [5, 6, 7]]]
PAIRS = [[[1, 2], [3, 4]], [], [[5, 0]]]


def as_lists(x):
    return x.to_list() if isinstance(x, tf.RaggedTensor) else x.numpy().tolist()


def test_slices_follow_python():
    r, bounds = ragged(ROWS), (None, -5, -2, 0, 1, 9)
    for key in itertools.starmap(slice, itertools.product(bounds, bounds, (None, 2, -1, -3))):
        assert r[key].to_list() == ROWS[key]
        assert r[:, key].to_list() == [row[key] for row in ROWS]


@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (tf.sort, np.sort),
        (lambda r: tf.argsort(r, direction="DESCENDING"), lambda row: np.argsort(-row, kind="stable")),
        (lambda r: tf.math.top_k(r, 2).values, lambda row: np.sort(row)[::-1][:2]),
        (lambda r: tf.math.top_k(r, 2).indices, lambda row: np.argsort(-row, kind="stable")[:2]),
        (lambda r: tf.argmax(r, 1), np.argmax),
        (lambda r: tf.argmin(r, 1), np.argmin),
        (lambda r: tf.math.reduce_std(r, 1), np.std),
        (lambda r: tf.reduce_logsumexp(r, 1), scipy.special.logsumexp),
        (lambda r: tf.math.reduce_euclidean_norm(r, 1), np.linalg.norm),
        (tf.nn.log_softmax, scipy.special.log_softmax),
        (lambda r: tf.math.cumprod(r, 1), np.cumprod),
        (lambda r: tf.math.cumulative_logsumexp(r, 1), np.logaddexp.accumulate),
        (lambda r: tf.map_fn(lambda row: row[1:], r), lambda row: row[1:]),
    ],
)
def test_works_within_each_row(op, reference):
    for got, row in zip(as_lists(op(ragged(ROWS))), ROWS, strict=True):
        if row:
            np.testing.assert_allclose(got, reference(np.array(row)), rtol=1e-5)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("q + tf.constant([[[10]], [[20]], [[30]]])", [[[11, 12], [13]], [], [[34], [], [35, 36, 37]]]),
        ("v * [1, 10]", [[[1, 20], [3, 40]], [], [[5, 0]]]),
        ("ragged([[1, 2]]) + [[10], [20]]", [[11, 12], [21, 22]]),
        ("tf.where(q > 5)", [[2, 2, 1], [2, 2, 2]]),
        ("q[q > 5]", [6, 7]),
        ("tf.reduce_sum(q, 0)", [[5, 2], [3], [5, 6, 7]]),
        ("tf.reduce_sum(q, [0, 2], keepdims=True)", [[[7], [3], [18]]]),
        ("tf.cumsum(q, 1)", [[[1, 2], [4]], [], [[4], [], [9, 6, 7]]]),
        ("tf.argmax(q, 1)", [[1, 0], [], [2, 2, 2]]),
        ("tf.argmin(v, 1)", [[0, 0], [-1, -1], [0, 0]]),
        ("tf.sort(v, 1, 'DESCENDING')", [[[3, 4], [1, 2]], [], [[5, 0]]]),
        ("tf.sort(v)", [[[1, 2], [3, 4]], [], [[0, 5]]]),
        ("tf.math.top_k(q).values", [[[2], [3]], [], [[4], [], [7]]]),
        ("tf.concat([q, v], 1)", [[[1, 2], [3], [1, 2], [3, 4]], [], [[4], [], [5, 6, 7], [5, 0]]]),
        ("tf.tile(q[:1], [2, 1, 2])", [[[1, 2, 1, 2], [3, 3]]] * 2),
        ("tf.split(v, 2, 2)[1]", [[[2], [4]], [], [[0]]]),
        ("tf.gather(v, ragged([[1], [], [1, 0]]), axis=2, batch_dims=1)", [[[2], [4]], [], [[0, 5]]]),
        ("tf.gather_nd(q, [[2, 2], [0, 1]])", [[5, 6, 7], [3]]),
        ("tf.math.unsorted_segment_max(q, [1, -1, 1], 2)", [[], [[4, 2], [3], [5, 6, 7]]]),
        ("tf.ragged.stack_dynamic_partitions(q, q % 2, 3)", [[2, 4, 6], [1, 3, 5, 7], []]),
        ("tf.math.bincount(ragged([[1, 1], [], [0]]), axis=-1)", [[0, 2], [0, 0], [1, 0]]),
        ("tf.RaggedTensor.from_tensor(q.to_tensor(), q.nested_row_lengths())", NESTED),
        ("tf.RaggedTensor.from_nested_value_rowids(q.flat_values, q.nested_value_rowids())", NESTED),
        ("tf.RaggedTensor.from_nested_row_lengths(q.flat_values, q.nested_row_lengths())", NESTED),
        ("v.to_tensor([8, 9], shape=[2, 1, None])", [[[1, 2]], [[8, 9]]]),
        ("tf.reshape(tf.range(6), tf.shape(v))", [[[0, 1], [2, 3]], [], [[4, 5]]]),
        ("tf.broadcast_to([1, 2], tf.shape(v))", [[[1, 2], [1, 2]], [], [[1, 2]]]),
        ("tf.ones(tf.shape(v)[:2], tf.int32)", [[1, 1], [], [1]]),
        ("tf.ragged.row_splits_to_segment_ids(tf.ragged.segment_ids_to_row_splits([0, 2, 2]))", [0, 2, 2]),
    ],
)
def test_several_axes(source, expected):
    assert as_lists(eval(source, {**globals(), "q": ragged(NESTED), "v": ragged(PAIRS, ragged_rank=1)})) == expected


def test_strings_are_moved_and_grouped():
    words = ragged([["b", "a"], [], ["b"]])
    assert as_lists(tf.concat([words, words[::-1]], 1)[:, 1:].to_tensor("-")) == [
        [b"a", b"b"],
        [b"-", b"-"],
        [b"b", b"a"],
    ]
    assert tf.sort(words).to_list() == [[b"a", b"b"], [], [b"b"]]
    keys, groups = tf.ragged.group_by([1, 2, 3], words.flat_values)
    assert (as_lists(keys), groups.to_list()) == ([b"a", b"b"], [[2], [1, 3]])


def test_map_fn_compiles_with_ragged_rows_and_results():
    flip = tf.function(lambda q: tf.map_fn(lambda r: r[::-1], q), [tf.RaggedTensorSpec([None] * 3, tf.int32)])
    assert flip(ragged(NESTED)).to_list() == [rows[::-1] for rows in NESTED]
    assert flip(ragged(NESTED)[:0]).to_list() == []


def test_one_long_row_among_empty_ones_takes_no_padding():
    count = 100_000
    r = tf.RaggedTensor.from_value_rowids(tf.ones([count]), tf.zeros([count], tf.int64), nrows=count)
    assert tf.reduce_sum(tf.cumsum(r, 0), 0).shape == [count]


def test_bad_splits_stay_in_bounds_without_validation():
    r = tf.RaggedTensor.from_row_splits([1.0, 2.0], [5, -3, 9], validate=False)
    assert tf.reduce_sum(tf.nn.softmax(r)[::-1, 1:], 1).shape == [2]
    assert r.to_tensor().shape[0] == 2


def test_python_protocols():
    r = ragged(NESTED)
    for original in (r, r[None], ragged(PAIRS, ragged_rank=1)):
        for again in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
            assert (again.to_list(), again.shape.as_list()) == (original.to_list(), original.shape.as_list())
    assert [row.to_list() for row in r] == NESTED
    assert [row.tolist() for row in r[2].numpy()] == NESTED[2]
    assert f"{r[0]}" == "<tf.RaggedTensor [[1, 2], [3]]>"
    assert (r == r[::-1]) is False
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(r)
    with pytest.raises(ValueError, match="always int64"):
        ragged(NESTED, row_splits_dtype=tf.int32)


def test_printing(capfd):
    r = ragged([[1, 2], []])
    tf.print(r)
    tf.function(tf.print)(r)
    assert capfd.readouterr().err == "<tf.RaggedTensor [[1, 2], []]>\nragged(values: [1 2], row_splits: [0 2 2])\n"


def test_a_range_whose_span_overflows_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="row 1 are too far apart"):
        tf.ragged.range([0, -(2**62)], [1, 2**62])
