"""tf.data, and the data sets of tf.keras."""

import functools
import gzip
import hashlib
import http.server
import threading
from unittest import mock

import numpy as np
import pytest

import tengra as tf
from tengra.keras.datasets import _files, fashion_mnist, mnist

Dataset = tf.data.Dataset


def listed(dataset):
    return [x.tolist() for x in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("source", [lambda: Dataset.range(5), lambda: Dataset.from_tensor_slices([0, 1, 2, 3, 4])])
@pytest.mark.parametrize(
    ("transform", "want"),
    [
        (lambda d: d.batch(2), [[0, 1], [2, 3], [4]]),
        (lambda d: d.batch(2, drop_remainder=True).prefetch(tf.data.AUTOTUNE), [[0, 1], [2, 3]]),
        (lambda d: d.skip(1).take(3), [1, 2, 3]),
        (lambda d: d.take(-1).skip(9), []),
        (lambda d: d.take(2).repeat(2).batch(3), [[0, 1, 0], [1]]),
        (lambda d: d.skip(3).repeat().take(5), [3, 4, 3, 4, 3]),
        (lambda d: d.take(0).repeat(), []),
        (lambda d: d.map(lambda x: x * x).cache().batch(4), [[0, 1, 4, 9], [16]]),
        (lambda d: d.batch(3).map(tf.reduce_sum), [3, 7]),
        (lambda d: Dataset.zip((d, d.skip(2))).map(lambda a, b: a + b), [2, 4, 6]),
        (lambda d: d.shuffle(1), [0, 1, 2, 3, 4]),
    ],
)
def test_transformations(source, transform, want):
    dataset = transform(source())
    assert listed(dataset) == listed(dataset) == want
    assert len(dataset) == len(want)


def test_tuples_and_dicts_nest_and_lists_are_tensors():
    dataset = Dataset.from_tensor_slices(({"a": [[1, 2], [3, 4]], "s": ["x", "yz"]}, np.array([0.5, 1.5]))).batch(2)
    specs = {"a": tf.TensorSpec([None, 2], tf.int32), "s": tf.TensorSpec([None], tf.string)}
    assert dataset.element_spec == (specs, tf.TensorSpec([None], tf.float64))
    [(features, label)] = dataset.as_numpy_iterator()
    assert (features["a"].tolist(), features["s"].tolist(), label.tolist()) == (
        [[1, 2], [3, 4]],
        [b"x", b"yz"],
        [0.5, 1.5],
    )


def test_ragged_rows():
    rows = Dataset.from_tensor_slices(tf.ragged.constant([[1, 2], [], [3]]))
    assert listed(rows) == [[1, 2], [], [3]]
    assert [batch.to_list() for batch in rows.batch(2).map(lambda x: x + 1)] == [[[2, 3], []], [[4]]]
    assert [batch.to_list() for batch in rows.map(lambda x: x * 2).ragged_batch(3)] == [[[2, 4], [], [6]]]
    with pytest.raises(ValueError, match="ragged_batch"):
        list(rows.map(lambda x: x * 2).batch(3))


def test_sparse_rows():
    rows = Dataset.from_tensor_slices(tf.SparseTensor([[2, 0], [0, 1]], [7, 5], [4, 2]))
    dense = [[0, 5], [0, 0], [7, 0], [0, 0]]
    assert listed(rows.map(tf.sparse.to_dense)) == dense
    for source in (rows, rows.map(lambda x: x)):
        assert listed(source.batch(3).map(tf.sparse.to_dense)) == [dense[:3], dense[3:]]


def test_shuffling():
    numbers = Dataset.from_tensor_slices(np.arange(600))
    shuffled = numbers.shuffle(10, seed=1)
    first = listed(shuffled)
    assert sorted(first) == list(range(600)) != first != listed(shuffled)
    assert all(value < position + 10 for position, value in enumerate(first))
    assert listed(numbers.shuffle(10, seed=1).batch(600)) == [first]
    fixed = numbers.shuffle(1000, reshuffle_each_iteration=False).batch(600)
    assert listed(fixed) == listed(fixed) != [list(range(600))]


def test_a_batch_of_shuffled_slices_is_one_gather(monkeypatch):
    apply = mock.Mock(wraps=tf._core.apply)
    monkeypatch.setattr("tengra.data._rows.apply", apply)
    list(Dataset.from_tensor_slices(np.arange(100)).shuffle(50).repeat(2).skip(10).batch(64))
    assert [(op, len(rows)) for (op, _, rows), _ in apply.call_args_list] == [("gather", size) for size in (64, 64, 62)]


def test_lengths_that_are_not_known():
    generated = Dataset.from_generator(lambda: range(6), output_signature=tf.TensorSpec([], tf.int32))
    odd = generated.filter(lambda x: x % 2 == 1)
    assert listed(odd) == [1, 3, 5]
    assert odd.cardinality() == tf.data.UNKNOWN_CARDINALITY
    assert Dataset.range(1).repeat().batch(2).cardinality() == tf.data.INFINITE_CARDINALITY
    with pytest.raises(TypeError, match="unknown"):
        len(odd)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Dataset.from_tensor_slices(([1, 2], [1])), "one number of rows"),
        (lambda: Dataset.from_tensor_slices(3), "scalar"),
        (lambda: Dataset.range(3).batch(0), "positive"),
        (lambda: Dataset.range(3).filter(lambda x: x), "one bool"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that a server on loopback offers in place of the data sets' origin."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(_files, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(_files, "SYSTEM_FOLDER", tmp_path / "system")
        monkeypatch.setenv("KERAS_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TENGRA_DATASETS", raising=False)
        yield folder
        server.shutdown()


def test_a_download_is_checked_and_kept(served, tmp_path, monkeypatch):
    with pytest.raises(OSError, match="404"):
        mnist.load_data()
    remote = served / "mnist.npz"
    np.savez(remote, x_train=[1], y_train=[2], x_test=[3], y_test=[4])
    with pytest.raises(OSError, match="SHA-256"):
        mnist.load_data()
    assert not (tmp_path / "home").exists()
    monkeypatch.setattr(mnist, "_SHA256", hashlib.sha256(remote.read_bytes()).hexdigest())
    assert np.ravel(mnist.load_data()).tolist() == [1, 2, 3, 4]
    remote.unlink()
    assert np.ravel(mnist.load_data()).tolist() == [1, 2, 3, 4]


def test_a_local_folder(served, tmp_path, monkeypatch):
    monkeypatch.setenv("TENGRA_DATASETS", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="TENGRA_DATASETS"):
        fashion_mnist.load_data()
    (tmp_path / "fashion-mnist").mkdir()
    for name in fashion_mnist._SHA256:
        (tmp_path / "fashion-mnist" / name).write_bytes(gzip.compress(b"\0\0\x08\x01\0\0\0\x02\x07\x09"))
    assert fashion_mnist.load_data()[1][1].tolist() == [7, 9]
    (tmp_path / "fashion-mnist" / name).write_bytes(gzip.compress(b"\0\0\x08\x01\0\0\0\x02\x07"))
    with pytest.raises(ValueError, match="not a gzipped IDX file"):
        fashion_mnist.load_data()
