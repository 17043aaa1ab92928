"""Printing, assertions and custom ops."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tengra as tf

SOURCE = Path(__file__).parents[2]


def test_print_shows_structures_as_tensorflow_does(capfd):
    tf.print({"b": "x", "a": tf.constant([1, 2])}, [tf.constant(1), "s", 2.0], (tf.constant(1),), None, "a", sep="|")
    tf.print(tf.range(10000), output_stream=sys.stdout, end="!")
    assert capfd.readouterr() == ("[0 1 2 ... 9997 9998 9999]!", "{'a': [1 2], 'b': 'x'}|[1, 's', 2.0]|(1,)|None|a\n")


def test_print_runs_on_each_round_of_each_call(capfd):
    def body(i):
        tf.print("round", i)
        return (i + 1,)

    count = tf.function(lambda n: tf.while_loop(lambda i: i < n, body, [0]) and None)
    count(tf.constant(2))
    count(tf.constant(1))
    assert capfd.readouterr().err == "round 0\nround 1\nround 0\n"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Assert", (True, [1]), (False, [tf.range(3)])),
        ("assert_equal", (1, 1), (1, 2)),
        ("assert_none_equal", (1, 2), (1, 1)),
        ("assert_less", (1, 2), (1, 1)),
        ("assert_less_equal", (1, 1), (2, 1)),
        ("assert_greater", (2, 1), (1, 1)),
        ("assert_greater_equal", (1, 1), (1, 2)),
        ("assert_near", (1.0, 1.000001), (1.0, 1.00001)),
        ("assert_positive", (1,), (0,)),
        ("assert_negative", (-1,), (0,)),
        ("assert_non_negative", (0,), (-1,)),
        ("assert_non_positive", (0,), (1,)),
        ("assert_rank", ([1], 1), ([1], 2)),
        ("check_numerics", (1.0, "m"), (np.nan, "m")),
        ("assert_all_finite", (1.0, "m"), (np.inf, "m")),
    ],
)
def test_assertion(name, good, bad):
    getattr(tf.debugging, name)(*good)
    with pytest.raises(tf.errors.InvalidArgumentError):
        getattr(tf.debugging, name)(*bad)


def test_ensure_shape_settles_sizes():
    @tf.function(input_signature=[tf.TensorSpec([None, None])])
    def settle(x):
        y = tf.ensure_shape(x, [None, 3])
        assert y.shape.as_list() == [None, 3]
        return y

    assert settle(tf.ones([2, 3])).shape == (2, 3)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"f32\[2, 4\] is not f32\[2, 3\]"):
        settle(tf.ones([2, 4]))


def test_load_op_library(tmp_path):
    includes = [f"-I{SOURCE}/{layer}/include" for layer in ("runtime", "engine")]
    library = next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libtengra" in line)
    path = tmp_path / "ops.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", *includes, SOURCE / "examples/custom_op.c", library, "-o", path], check=True
    )
    ops = tf.load_op_library(path)
    assert tf.load_op_library(str(path)) is ops

    def model(x):
        return ops.run_lengths(ops.lerp(x, 10.0, weight=0.5))

    for run in (model, tf.function(model)):
        for length in (3, 5000):
            values, lengths = run(tf.constant([2.0] * length + [4.0]))
            assert (values.numpy().tolist(), lengths.numpy().tolist()) == ([6, 7], [length, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="run_lengths: takes an f32 vector"):
        ops.run_lengths([1])
