"""Tensors, dtypes and shapes as Python objects. The expected texts are TensorFlow 2.19's."""

import copy
import enum
import operator
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import tengra as tf

X = tf.constant([[1.0, 2.0], [3.0, 4.0]])
NUMPY_DTYPES = [
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
]


def assert_holds(tensor, want, dtype):
    assert isinstance(tensor, tf.Tensor) and tensor.dtype == dtype
    np.testing.assert_array_equal(tensor.numpy(), np.asarray(want, dtype), strict=True)


@pytest.mark.parametrize(
    ("text", "want"),
    [
        (lambda: str(tf.constant(0.1)), "tf.Tensor(0.1, shape=(), dtype=float32)"),
        (lambda: repr(tf.constant(0.1)), "<tf.Tensor: shape=(), dtype=float32, numpy=0.10000000149011612>"),
        (lambda: repr(tf.constant([1, 2])), "<tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 2], dtype=int32)>"),
        (lambda: str(X), "tf.Tensor(\n[[1. 2.]\n [3. 4.]], shape=(2, 2), dtype=float32)"),
        (lambda: f"{X}", "[[1. 2.]\n [3. 4.]]"),
        (lambda: f"{tf.constant(0.1):.3f}", "0.100"),
        (lambda: f"{X.dtype} {X.dtype!r}", "<dtype: 'float32'> tf.float32"),
        (lambda: f"{X.shape} {X.shape!r} {X.shape[1:]}", "(2, 2) TensorShape([2, 2]) (2,)"),
        (lambda: f"{tf.TensorShape(None)} {tf.TensorShape([None, 3])}", "<unknown> (None, 3)"),
        (lambda: X.device, "/job:localhost/replica:0/task:0/device:CPU:0"),
    ],
)
def test_text_is_tensorflows(text, want):
    assert text() == want


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_arrays_keep_their_dtype_in_any_layout(dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    for given in array, array.T, array[:, ::-2], array[1, 1], array[:0], array.astype(array.dtype.newbyteorder()):
        assert_holds(tf.constant(given), given, dtype)
    assert tf.as_dtype(dtype) == dtype == tf.as_dtype(array.dtype) and tf.as_dtype(dtype) == array.dtype.type
    assert_holds(tf.zeros([1], dtype), [0], dtype)
    assert_holds(tf.zeros([1], array.dtype), [0], dtype)


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return np.array([1, 2], np.int8)


@pytest.mark.parametrize(
    ("make", "want", "dtype"),
    [
        (lambda: tf.constant(range(3)), [0, 1, 2], "int32"),
        (lambda: tf.constant(X.shape), [2, 2], "int32"),
        (lambda: tf.constant(Convertible()), [1, 2], "int8"),
        (lambda: tf.constant(enum.IntEnum("Colour", "RED")(1)), 1, "int32"),
        (lambda: tf.constant(2**64 - 1, tf.uint64), 2**64 - 1, "uint64"),
        (lambda: tf.constant(np.array([1.5, 0]), tf.int32), [1, 0], "int32"),
        (lambda: tf.constant(np.array([2, 0]), tf.bool), [True, False], "bool"),
        (lambda: tf.constant(np.array([2, 0], np.uint8).view(bool)), [True, False], "bool"),
        (lambda: tf.constant(7, shape=[2]), [7, 7], "int32"),
        (lambda: tf.constant([1, 2], shape=(2, 1)), [[1], [2]], "int32"),
        (lambda: tf.constant([[1, 2]] * 999), [[1, 2]] * 999, "int32"),
        (lambda: tf.constant([1] * 2000 + [2**40]), [1] * 2000 + [2**40], "int64"),
        (lambda: tf.constant([1] * 2000 + [0.5]), [1] * 2000 + [0.5], "float32"),
        (lambda: tf.constant([0.1] * 2000, tf.float64), [0.1] * 2000, "float64"),
        (lambda: tf.constant(list(np.arange(3000.0))), np.arange(3000), "float64"),
        (lambda: tf.constant([True] * 2000), [True] * 2000, "bool"),
        (lambda: tf.convert_to_tensor(1, dtype_hint=tf.float64), 1, "float64"),
        (lambda: tf.convert_to_tensor(1.5, dtype_hint=tf.int32), 1.5, "float32"),
        (lambda: X[0] / np.sqrt(16), [0.25, 0.5], "float32"),
        (lambda: np.ones(2) + X[0], [2, 3], "float32"),
        (lambda: np.float64(2) * X[0], [2, 4], "float32"),
        (lambda: tf.reduce_sum(X, axis=np.int64(0), keepdims=np.False_), [4, 6], "float32"),
        (lambda: tf.nn.layer_norm([1.0, -1.0], epsilon=np.float32(3)), [0.5, -0.5], "float32"),
        (lambda: X @ X, [[7, 10], [15, 22]], "float32"),
        (lambda: abs(-X[1, ::-1, tf.newaxis]), [[4], [3]], "float32"),
        (lambda: ~(X[0] > 1) | False, [True, False], "bool"),
        (lambda: ~tf.constant([1]), [-2], "int32"),
        (lambda: operator.eq(X, [1.0, 2.0, 3.0]), False, "bool"),
    ],
)
def test_values_convert(make, want, dtype):
    assert_holds(make(), want, dtype)


@pytest.mark.parametrize("name", "add sub mul truediv floordiv mod pow and_ or_ xor lt le gt ge eq ne".split())  # noqa: SIM905
def test_operators_work_from_both_sides(name):
    op, array = getattr(operator, name), np.array([7, 3], np.int32)
    assert_holds(op(tf.constant(array), 3), op(array, 3), op(array, 3).dtype)
    assert_holds(op(3, tf.constant(array)), op(3, array), op(3, array).dtype)


def cycle():
    looped: list[object] = []
    looped.append(looped)
    return looped


@pytest.mark.parametrize(
    ("action", "kind", "text"),
    [
        (lambda: X + tf.zeros([3]), tf.errors.InvalidArgumentError, "add"),
        (lambda: X + tf.constant(1), tf.errors.InvalidArgumentError, "i32"),
        (lambda: X[2], tf.errors.InvalidArgumentError, "2"),
        (lambda: operator.eq(X, tf.constant([1, 2])), tf.errors.InvalidArgumentError, "i32"),
        (lambda: tf.constant([[1], [2, 3]]), ValueError, "not rectangular"),
        (lambda: tf.constant([[1]] * 2000 + [[2, 3]]), ValueError, "not rectangular"),
        (lambda: tf.constant([1] * 2000 + [0.5], tf.int32), TypeError, "cannot convert"),
        (lambda: tf.constant([1] * 2000 + [256], tf.uint8), TypeError, "256"),
        (lambda: tf.constant(1) + 0.5, TypeError, "0.5"),
        (lambda: tf.constant(tf.constant(1), tf.float32), TypeError, "i32"),
        (lambda: tf.constant(None), ValueError, "none"),
        (lambda: tf.constant({}), ValueError, "dict"),
        (lambda: tf.constant(2**64), ValueError, "too large"),
        (lambda: tf.constant(np.datetime64("2020")), ValueError, "datetime64"),
        (lambda: tf.constant(cycle()), ValueError, "nested too deeply"),
        (lambda: tf.constant([1, 2], shape=[3]), TypeError, "cannot fill"),
        (lambda: tf.zeros(tf.TensorShape([None])), ValueError, "partly known"),
        (lambda: tf.zeros([1], "float33"), TypeError, "float33"),
    ],
)
def test_errors_have_tensorflows_class_and_the_users_line(action, kind, text):
    with pytest.raises(kind, match=text) as raised:
        action()
    assert str(raised.value).startswith(f"{__file__}:{action.__code__.co_firstlineno}: ")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize(
    "action",
    [
        lambda: operator.setitem(X, 0, 1),
        lambda: hash(X),
        lambda: len(X[0, 0]),
        lambda: iter(X[0, 0]),
        lambda: range(X[0, 0]),
        lambda: float(X),
        lambda: tf.Tensor([1]),
    ],
)
def test_python_is_refused_as_by_tensorflow(action):
    with pytest.raises(TypeError):
        action()


def test_tensors_act_as_numbers_and_sequences():
    three = tf.constant(3)
    assert (list(range(three)), int(X[0, 1]), float(three), complex(three), len(X)) == ([0, 1, 2], 2, 3.0, 3 + 0j, 2)
    assert three and not tf.constant([]) and 2.0 in X[0] and operator.ne(X, None) is True
    assert [row.numpy().tolist() for row in reversed(X)] == [[3, 4], [1, 2]]
    assert {X.ref(): 1}[X.ref()] == 1 and X.ref().deref() is weakref.ref(X)() and X.ref() != (X + 0).ref()


@pytest.mark.parametrize("dtype", [tf.bool, tf.int64, tf.bfloat16, tf.float32])
def test_pickling_and_copying(dtype):
    for tensor in tf.cast(X, dtype), tf.cast(2, dtype):
        for again in pickle.loads(pickle.dumps(tensor)), copy.copy(tensor), copy.deepcopy(tensor):
            assert again.dtype is dtype and again.shape == tensor.shape and tf.reduce_all(again == tensor)
    assert pickle.loads(pickle.dumps((dtype, X.shape))) == (dtype, X.shape)


def test_a_tensor_never_changes():
    array = np.ones(3)
    tensor = tf.constant(array)
    array[0] = tensor.numpy()[1] = 5
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(tensor)[2] = 5
    assert_holds(tensor, [1, 1, 1], "float64")


def test_bfloat16_is_float32_to_numpy_without_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    tf.dtypes._numpy_bfloat16.cache_clear()
    got = tf.constant([0.1, -2], tf.bfloat16).numpy()
    tf.dtypes._numpy_bfloat16.cache_clear()
    assert got.dtype == np.float32 and got.tolist() == [0.10009765625, -2]


def test_bfloat16_with_ml_dtypes():
    array = np.array([[1.5, -2]], pytest.importorskip("ml_dtypes").bfloat16).T
    assert tf.constant(array).dtype is tf.bfloat16
    np.testing.assert_array_equal(tf.constant(array).numpy(), array, strict=True)


def test_dtypes_and_shapes():
    assert tf.get_static_value(X)[1, 0] == 3 and tf.function(tf.is_symbolic_tensor)(X) and not tf.is_symbolic_tensor(X)
    assert (tf.uint8.max, tf.float16.min, tf.complex64.real_dtype, tf.int16.size) == (255, -65504, tf.float32, 2)
    assert tf.float32 != "int32" and tf.float32 != object() and tf.float32.is_floating
    partial = tf.TensorShape([None, 3])
    assert partial.merge_with([2, None]) == (2, 3) and (1,) + partial == [1, None, 3]  # noqa: RUF005
    assert partial.is_compatible_with(None) and not partial.is_compatible_with([2, 4])
    assert (partial.num_elements(), X.shape.num_elements(), tf.TensorShape(None).rank) == (None, 4, None)
    with pytest.raises(ValueError, match="must be >= 0"):
        tf.TensorShape([-1])


@pytest.mark.parametrize(
    ("body", "advice"),
    [(lambda x: 1 if x[0] > 0 else 0, "tf.cond"), (list, "tf.while_loop"), (lambda x: range(x[0]), "tf.while_loop")],
)
def test_python_control_flow_on_a_traced_tensor_shows_the_way(body, advice):
    with pytest.raises(tf.errors.OperatorNotAllowedInGraphError, match=advice):
        tf.function(lambda x: body(x), [tf.TensorSpec([None], tf.int32)])([1])


@pytest.mark.parametrize("kind", [ValueError, TypeError, tf.errors.InvalidArgumentError])
def test_a_fault_while_tracing_is_of_each_class(kind):
    with pytest.raises(kind, match=r"tensor_test.py:\d+: add"):
        tf.function(lambda x: x + tf.zeros([3]))(X)


def test_a_missing_name_points_to_the_coverage_table():
    with pytest.raises(tf.errors.MissingNameError, match=r"tf\.nn\.ctc_loss is TensorFlow's.*coverage\.md"):
        _ = tf.nn.ctc_loss
    with pytest.raises(AttributeError, match="no attribute 'nonsense'"):
        _ = tf.nonsense
    assert not hasattr(tf, "saved_model")


def test_the_coverage_table_is_current():
    script = Path(__file__).parents[2] / "tools" / "python" / "write_coverage.py"
    subprocess.run([sys.executable, script, "--check"], check=True)
