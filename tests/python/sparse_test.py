"""Sparse tensors, ragged matmul and attention, against NumPy."""

import pickle

import numpy as np
import pytest

import tengra as tf

sp = tf.sparse
RANDOM = np.random.default_rng(0)


def holey(*shape):
    return (RANDOM.standard_normal(shape) * (RANDOM.random(shape) < 0.3)).astype(np.float32)


def shuffled(dense):
    indices = RANDOM.permutation(np.argwhere(dense))
    return tf.SparseTensor(indices, dense[tuple(indices.T)], dense.shape)


def dense(x):
    return (sp.to_dense(sp.reorder(x)) if isinstance(x, tf.SparseTensor) else x).numpy()


def stored_softmax(x):
    weights = np.exp(x) * (x != 0)
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-30)


CASES = {
    "transpose": (lambda x, y: sp.transpose(x, [2, 0, 1]), lambda x, y: x.transpose(2, 0, 1)),
    "reshape": (lambda x, y: sp.reshape(x, [-1, 2]), lambda x, y: x.reshape(-1, 2)),
    "expand_dims": (lambda x, y: sp.expand_dims(x, 1), lambda x, y: x[:, None]),
    "slice": (lambda x, y: sp.slice(x, [1, 0, 1], [99, 2, 2]), lambda x, y: x[1:, :2, 1:3]),
    "split": (lambda x, y: sp.split(x, 3, -1)[1], lambda x, y: np.array_split(x, 3, -1)[1]),
    "concat": (lambda x, y: sp.concat(1, [x, y]), lambda x, y: np.concatenate([x, y], 1)),
    "retain": (lambda x, y: sp.retain(x, x.values > 0), lambda x, y: np.maximum(x, 0)),
    "add": (sp.add, np.add),
    "maximum": (sp.maximum, np.maximum),
    "minimum": (sp.minimum, np.minimum),
    "scale": (lambda x, y: -x * sp.reduce_sum(y, 1, True) / 2, lambda x, y: -x * y.sum(1, keepdims=True) / 2),
    "reduce_sum": (lambda x, y: sp.reduce_sum(x, 1, output_is_sparse=True), lambda x, y: x.sum(1)),
    "reduce_max": (lambda x, y: sp.reduce_max(abs(x), [0, 2]), lambda x, y: abs(x).max((0, 2), initial=0)),
    "softmax": (lambda x, y: sp.softmax(x), lambda x, y: stored_softmax(x)),
    "map_values": (lambda x, y: sp.map_values(tf.multiply, x, y=x), lambda x, y: x * x),
}


@pytest.mark.parametrize("name", CASES)
def test_one_program_serves_unordered_and_empty_tensors(name):
    op, reference = CASES[name]
    compiled = tf.function(op, input_signature=[tf.SparseTensorSpec([None] * 3)] * 2)
    for shape, run in [((2, 3, 4), op), ((9, 30, 50), compiled), ((0, 2, 4), compiled)]:
        x, y = holey(*shape), holey(*shape)
        np.testing.assert_allclose(dense(run(shuffled(x), shuffled(y))), reference(x, y), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("make", [sp.from_dense, shuffled])
def test_matmul_takes_either_side_and_adjoints(make):
    x = (holey(4, 3) * (1 + 2j)).astype(np.complex64)
    y = (holey(3, 4) + 1j).astype(np.complex64)
    for a, b in [(make(x), y), (x, make(y))]:
        np.testing.assert_allclose(sp.sparse_dense_matmul(a, b), x @ y, atol=1e-5)
        np.testing.assert_allclose(sp.sparse_dense_matmul(a, b, True, True), (y @ x).conj().T, atol=1e-5)


def test_matmul_notices_one_stray_index_anywhere():
    compiled = tf.function(
        sp.sparse_dense_matmul, input_signature=[tf.SparseTensorSpec([None, 3]), tf.TensorSpec([3, 1])]
    )
    count, table = 4200, np.float32([[1], [2], [4]])
    for place in (0, 1, 2048, 2049, 4096, 4097, count - 1):
        indices = np.stack([np.arange(count) // 2, np.arange(count) % 3], 1)
        indices[place, 0] = 0 if place > 1 else 9
        matrix = tf.SparseTensor(indices, tf.ones([count]), [count, 3])
        expected = np.bincount(indices[:, 0], table[indices[:, 1], 0], count)
        np.testing.assert_array_equal(compiled(matrix, table)[:, 0], expected)
        for axis, stray in [(0, count), (1, 3), (1, -1)]:
            indices = np.zeros((count, 2), np.int64)
            indices[place:, axis] = stray
            indices[place + 1 :, 1] = 0
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"element {place} .* axis {axis} is {stray}"):
                compiled(tf.SparseTensor(indices, matrix.values, [count, 3]), table)


def test_memory_does_not_depend_on_the_dense_shape():
    far = 2**31 - 1
    x = tf.SparseTensor([[far, 5], [7, far]], [1.0, 2.0], [2**31, 2**31])
    work = tf.function(lambda x: sp.reshape(sp.softmax(sp.add(x, sp.transpose(x))), [-1]))
    assert work(x).indices.numpy().ravel().tolist() == [5 * 2**31 + far, 7 * 2**31 + far, far << 31 | 5, far << 31 | 7]
    assert tf.size(x, tf.int64) == 2**62
    too_large = tf.SparseTensor(x.indices, x.values, [2**40, 2**40])
    for reorder in (sp.reorder, tf.function(sp.reorder, input_signature=[tf.SparseTensorSpec([None, None])])):
        with pytest.raises(tf.errors.OpError, match=r"overflow|too large"):
            reorder(too_large)


def test_strings_are_values_like_any_other():
    words = [[b"", b"a"], [b"", b""], [b"bc", b""]]
    x = sp.from_dense(words)
    assert sp.to_dense(sp.transpose(x)).numpy().T.tolist() == words
    assert sp.fill_empty_rows(x, "?")[0].values.numpy().tolist() == [b"a", b"?", b"bc"]


def test_a_sparse_tensor_is_an_ordinary_object():
    x = sp.eye(2, 3)
    assert str(pickle.loads(pickle.dumps(x))) == repr(x) == f"{x}"
    assert {x: 1}[x] == 1
    assert x != tf.SparseTensor.from_value(x)
    assert dense(x.with_values([3, 4])).tolist() == [[3, 0, 0], [0, 4, 0]]


def test_the_other_wrappers_reach_their_ops():
    rows = tf.ragged.constant([[1, 1], [], [2]], tf.int64)
    ids, table = rows.to_sparse(), tf.constant([[0.0], [1.0], [4.0]])
    assert tf.RaggedTensor.from_sparse(ids).to_list() == rows.to_list()
    assert dense(sp.bincount(rows, axis=-1)).tolist() == [[0, 2, 0], [0, 0, 0], [0, 0, 1]]
    assert sp.to_indicator(ids, 3).numpy().sum(0).tolist() == [0, 1, 1]
    assert sp.reset_shape(ids, [4, 4]).shape == [4, 4]
    assert sp.mask(tf.IndexedSlices(table, [5, 6, 7]), [6]).indices.numpy().tolist() == [5, 7]
    for op, first in [(sp.segment_sum, 5), (sp.segment_mean, 2.5), (sp.segment_sqrt_n, 5 / 2**0.5)]:
        np.testing.assert_allclose(op(table, [1, 2], [0, 0], 2), [[first], [0]], rtol=1e-6)
    assert tf.nn.embedding_lookup_sparse([table[:2], table[2:]], rows, None).numpy().tolist() == [[1], [0], [4]]
    assert tf.nn.safe_embedding_lookup_sparse(table, ids, default_id=2).numpy().tolist() == [[1], [4], [4]]


def rows_of(lengths, *inner):
    return [RANDOM.standard_normal((length, *inner)).astype(np.float32) for length in lengths]


def ragged(rows):
    return tf.RaggedTensor.from_row_lengths(np.concatenate(rows), [len(row) for row in rows])


def attend(q, k, v, causal=False):
    weights = np.exp(np.einsum("i...d,j...d->...ij", q, k) / np.sqrt(q.shape[-1]))
    weights = np.tril(weights) if causal else weights
    return np.einsum("...ij,j...d->i...d", weights / weights.sum(-1, keepdims=True), v)


@pytest.mark.parametrize(("heads", "causal"), [((), False), ((3,), True)])
def test_attention_stays_within_each_row(heads, causal):
    spec = tf.RaggedTensorSpec([None, None, *heads, None], ragged_rank=1)
    compiled = tf.function(lambda *qkv: tf.ragged.attention(*qkv, causal=causal), input_signature=[spec] * 3)
    for query_lengths, key_lengths in [([3, 0, 40, 1], [3, 2, 17, 0]), ([0], [0])]:
        q, k, v = rows_of(query_lengths, *heads, 8), rows_of(key_lengths, *heads, 8), rows_of(key_lengths, *heads, 5)
        expected = np.concatenate([attend(*row, causal) for row in zip(q, k, v, strict=True)])
        np.testing.assert_allclose(compiled(ragged(q), ragged(k), ragged(v)).flat_values, expected, atol=1e-5)


@pytest.mark.parametrize("has_heads", [False, True])
def test_attention_can_be_spelled_with_matmul(has_heads):
    rows = [rows_of([3, 0, 20, 1], 4) for _ in range(3)]
    operands = [tf.RaggedTensor.from_uniform_row_length(x, 2) if has_heads else x for x in map(ragged, rows)]
    spelled = tf.function(lambda q, k, v: tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * 0.5), v))
    result = spelled(*operands)
    assert result.shape.as_list() == operands[0].shape.as_list()
    expected = np.concatenate([attend(*row) for row in zip(*rows, strict=True)])
    np.testing.assert_allclose(result.flat_values, expected, atol=1e-5)


def test_attention_has_the_gradient_of_its_dense_form():
    values = tf.constant(rows_of([5], 4)[0])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(values)
        x = tf.RaggedTensor.from_row_lengths(values, [2, 0, 3])
        whole = tf.ragged.attention(x, x, x, scale=1.0).flat_values
        parts = [tf.nn.softmax(tf.matmul(r, r, transpose_b=True)) @ r for r in (values[:2], values[2:])]
        losses = tf.sin(whole), tf.sin(tf.concat(parts, 0))
    np.testing.assert_allclose(*(tape.gradient(loss, values) for loss in losses), atol=1e-5)
