"""What only Python has of strings and lookup tables, and that each function reaches its op."""

import pickle
import sys

import numpy as np
import pytest

import tengra as tf

KV = tf.lookup.KeyValueTensorInitializer
MANY = [str(i) for i in range(3000)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("é", b"\xc3\xa9"),
        ([["a\0"], [b"\xff"]], [[b"a\0"], [b"\xff"]]),
        (np.array([["a", "é"]]).T, [[b"a"], [b"\xc3\xa9"]]),
        (np.array([b"a", b""]), [b"a", b""]),
        (np.array(["a", b"b"], object), [b"a", b"b"]),
        (np.zeros((2, 0), "U1"), [[], []]),
        ([MANY], [[text.encode() for text in MANY]]),
    ],
)
def test_conversion_and_pickling(value, expected):
    x = tf.constant(value)
    for tensor in x, pickle.loads(pickle.dumps(x)), tf.function(tf.identity)(x):
        assert tensor.dtype is tf.string
        assert np.asarray(tensor).tolist() == expected


@pytest.mark.parametrize("value", [["a", 1], [*MANY, 1], np.array(["a", None], object)])
def test_strings_do_not_mix(value):
    with pytest.raises(TypeError):
        tf.constant(value)


def test_an_address_is_never_lent():
    with pytest.raises(BufferError):
        memoryview(tf.constant(["a"]))


def test_printing(capfd):
    assert repr(tf.constant("a")) == "<tf.Tensor: shape=(), dtype=string, numpy=b'a'>"
    assert str(tf.constant(["a", "b"])) == "tf.Tensor([b'a' b'b'], shape=(2,), dtype=string)"
    tf.print(tf.constant("a\tb"), output_stream=sys.stdout)
    tf.print(tf.constant(["é\n\1", "'"]), tf.constant("b"), output_stream=sys.stdout)
    assert capfd.readouterr().out == 'a\tb\n["é\\n\\001" "\\\'"] "b"\n'


def test_a_view_outlives_its_source():
    rows = [tf.constant(MANY)[i:] for i in (1000, 2999)]
    assert [row[0].numpy() for row in rows] == [b"1000", b"2999"]


def test_a_variable_keeps_its_bytes():
    v = tf.Variable(MANY)
    before = v.read_value()
    grow = tf.function(lambda suffix: v.assign(v + suffix))
    for suffix in "abc":
        grow(tf.constant(suffix))
    assert (before[7].numpy(), v[7].numpy()) == (b"7", b"7abc")


def test_a_tensor_array_holds_strings():
    @tf.function
    def collect(x):
        def step(i, array):
            return i + 1, array.write(i, x[i] + "!")

        return tf.while_loop(lambda i, _: i < 2, step, (0, tf.TensorArray(tf.string, 2)))[1].stack()

    assert collect(tf.constant(["a", "b"])).numpy().tolist() == [b"a!", b"b!"]


def test_ops_take_ragged_strings():
    x = tf.ragged.constant([["Hello", "TensorFlow"], [], ["2.x"]])
    assert tf.strings.length(x).flat_values.numpy().tolist() == [5, 10, 3]
    assert tf.strings.substr(x, -2, 1).flat_values.numpy().tolist() == [b"l", b"o", b"."]
    assert tf.strings.to_hash_bucket(x, 3).flat_values.numpy().tolist() == [2, 0, 1]
    assert tf.strings.to_hash_bucket_fast(x, 3).flat_values.numpy().tolist() == [0, 2, 2]
    assert tf.strings.to_hash_bucket_strong("a", 500, [-1, 2]) == 150
    table = tf.lookup.StaticHashTable(KV(["2.x"], [1.5]), -1)
    assert table[x].flat_values.numpy().tolist() == [-1, -1, 1.5]
    assert table[x].row_splits.numpy().tolist() == [0, 2, 2, 3]
    assert table[tf.SparseTensor([[1]], ["2.x"], [4])].values.numpy().tolist() == [1.5]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_a_large_table(wrap):
    ids = tf.lookup.StaticHashTable(KV(MANY, tf.range(3000)), -1)
    names = tf.lookup.StaticHashTable(KV(tf.range(3000), MANY), "?")
    assert wrap(lambda x: names[ids[x] + 1])(tf.constant(["41", "2999"])).numpy().tolist() == [b"42", b"?"]
    assert ids.size() == 3000


def test_a_table_made_while_tracing():
    @tf.function
    def find(keys, x):
        return tf.lookup.StaticHashTable(KV(keys, tf.range(2)), -1).lookup(x)

    assert find(tf.constant(["a", "b"]), tf.constant("b")) == find(["c", "b"], tf.constant("b")) == 1


def test_repeated_keys():
    keys, values = tf.lookup.StaticHashTable(KV(["b", "a", "b"], [1, 2, 1]), 0).export()
    assert (keys.numpy().tolist(), values.numpy().tolist()) == ([b"b", b"a"], [1, 2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="key 2 is the same as key 0"):
        tf.lookup.StaticHashTable(KV(["b", "a", "b"], [1, 2, 3]), 0)


def test_vocabularies():
    table = tf.lookup.StaticVocabularyTable(KV(["a", "b"], [5, 6], value_dtype=tf.int64), 3)
    assert table[tf.constant(["a", "x", "y", "z"])].numpy().tolist() == [5, 4, 4, 3]
    assert table.size() == 5
    assert tf.lookup.StaticVocabularyTable(None, 30)[["a", "x"]].numpy().tolist() == [9, 20]
    numbers = tf.lookup.StaticVocabularyTable(KV([7, 8], [0, 1], tf.int64, tf.int64), 30, tf.int32)
    assert numbers[tf.constant([7, -100, 9])].numpy().tolist() == [0, 26, 7]
    with pytest.raises(TypeError, match="keys are string, not int32"):
        table[tf.constant(1)]


def test_a_table_from_a_file(tmp_path):
    path, index = tmp_path / "words.txt", tf.lookup.TextFileIndex
    path.write_bytes(b"a 1.5\r\nb 2\n\n")

    def read(*arguments, **options):
        table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(path, tf.string, *arguments, **options), 0)
        return [part.numpy().tolist() for part in table.export()]

    assert read(index.WHOLE_LINE, tf.int64, index.LINE_NUMBER, 2, value_index_offset=4) == [[b"a 1.5", b"b 2"], [4, 5]]
    assert read(0, tf.float32, 1, 2, " ") == [[b"a", b"b"], [1.5, 2]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="line 3 is empty"):
        read(0, tf.int64, index.LINE_NUMBER)
    with pytest.raises(tf.errors.InvalidArgumentError, match="line 1 has no column 1"):
        read(0, tf.int64, 1, 2)
