"""tf.function."""

import collections
import copy
import os
import subprocess
import threading

import numpy as np
import pytest

import tengra as tf


def test_a_size_that_is_never_read_becomes_symbolic():
    widths = []

    @tf.function
    def scale(x):
        widths.append(x.shape[-1])
        return tf.reduce_sum(x, axis=0) * x.shape[-1]

    for width in (2, 3):
        for rows in range(5):
            np.testing.assert_array_equal(scale(tf.ones([rows, width])), [rows * width] * width)
    assert widths == [2, 3]


def test_python_arguments_choose_the_trace():
    f = tf.function(lambda x, power=2, *, negate=False: -(x**power) if negate else x**power)
    x = tf.constant(3.0)
    assert [float(y) for y in (f(x), f(x, 3), f(x, negate=True), f(x, power=2), f(np.float32(4)))] == [9, 27, -9, 9, 16]
    assert f.experimental_get_tracing_count() == 3


def test_structures_go_in_and_out():
    pair = collections.namedtuple("pair", "low high")
    f = tf.function(lambda d: {"b": pair(d["x"] - 1, [d["y"][0] + 1, None]), "a": 7})
    result = f({"y": (tf.constant(1),), "x": tf.constant(5)})
    assert list(result) == ["b", "a"]
    assert (int(result["a"]), int(result["b"].low), int(result["b"].high[0]), result["b"].high[1]) == (7, 4, 2, None)


def test_a_dict_must_have_the_keys_of_the_signature():
    f = tf.function(lambda d: d["x"], [{"x": tf.TensorSpec([])}])
    with pytest.raises(TypeError, match="does not have the structure"):
        f({"y": 1.0})


def test_each_object_has_its_own_method():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @tf.function(input_signature=[tf.TensorSpec([None])])
        def __call__(self, x):
            return x * self.factor

    double = Scaler(2)
    assert double([1, 2]).numpy().tolist() == [2, 4]
    for clone in (copy.copy(double), copy.deepcopy(double)):
        clone.factor = 3
        assert clone([1]).numpy().tolist() == [3]
    assert double([1]).numpy().tolist() == [2]


def test_ranks_and_axes_come_with_the_call():
    f = tf.function(tf.reduce_sum, input_signature=[tf.TensorSpec(None), tf.TensorSpec([], tf.int32)])
    for shape, axis in (([2, 3], 0), ([2, 3], 1), ([4], 0), ([2, 3, 4], -1)):
        np.testing.assert_array_equal(f(tf.ones(shape), axis), np.ones(shape).sum(axis))
    assert f.experimental_get_tracing_count() == 1


def test_a_failed_trace_raises_what_the_function_raised():
    @tf.function
    def f(x):
        return x if x > 0 else -x

    with pytest.raises(TypeError, match=r"(?s)function_test\.py:\d+.*tf\.cond"):
        f(tf.constant(1))
    with pytest.raises(ValueError, match=r"function_test\.py:\d+: matmul"):
        tf.function(lambda x: x @ x)(tf.ones([2, 3]))
    with pytest.raises(TypeError, match=r"must be f32\[\?, 3\], and is f32\[2, 4\]"):
        tf.function(lambda x: x, input_signature=[tf.TensorSpec([None, 3])])(tf.ones([2, 4]))


def test_run_functions_eagerly():
    f = tf.function(lambda x: x if x > 0 else -x)
    tf.config.run_functions_eagerly(True)
    try:
        assert int(f(tf.constant(-2))) == 2
    finally:
        tf.config.run_functions_eagerly(False)


def test_threads_share_a_function():
    f = tf.function(tf.reduce_sum)
    sums = {}
    threads = [threading.Thread(target=lambda n=n: sums.update({n: float(f(tf.ones([n])))})) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sums == {n: n for n in range(6)}


def test_dump_and_export_take_the_names_of_tf_device(tmp_path):
    f = tf.function(lambda x: x + 1, [tf.TensorSpec([2])])
    assert f.dump("kernels", device="GPU:0") == f.dump("kernels", device="cuda")
    f.export(tmp_path / "plus", device="GPU")
    assert b".entry" in (tmp_path / "libplus.a").read_bytes()


def test_dump_save_and_export(tmp_path):
    scale = tf.Variable(2.0)
    f = tf.function(lambda pixels: {"scores": tf.nn.softmax(pixels * scale)})
    concrete = f.get_concrete_function(tf.TensorSpec([None, 2]))
    with pytest.raises(ValueError, match="cannot dump"):
        concrete.dump("nothing")
    assert "reduce_max" in concrete.dump("fused")
    assert ".entry" in concrete.dump("ptx")
    concrete.save(tmp_path / "f.tg")
    np.save(tmp_path / "x.npy", np.zeros((1, 2), np.float32))
    run = [os.environ["TENGRA"], "run", tmp_path / "f.tg", "-i", f"pixels={tmp_path / 'x.npy'}"]
    assert "0.5" in subprocess.run(run, check=True, capture_output=True, text=True).stdout
    concrete.export(tmp_path / "f")
    assert "scores" in (tmp_path / "f.h").read_text()
