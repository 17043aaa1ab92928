import json
import re
import sys

import numpy as np
import pytest

import tengra as tf

X = np.linspace(0.1, 3, 64, dtype=np.float32)


def next_line():
    return f"inspecting_test.py:{sys._getframe(1).f_lineno + 1}"


@pytest.fixture
def _checked():
    tf.debugging.enable_check_numerics()
    yield
    tf.debugging.disable_check_numerics()


def test_check_leaves_variables_alone():
    total = tf.Variable(X)

    def step(rows, x):
        total.assign_add(x)
        return tf.reduce_sum(rows, axis=1), tf.strings.as_string(rows.values)

    report = tf.check(step, tf.ragged.constant([[1, 2], [], [3]]), X)
    assert report
    assert "agree" in str(report)
    np.testing.assert_array_equal(total, X)


def test_check_names_the_users_line():
    place = next_line()
    report = tf.check(lambda x: tf.math.erf(x / 2) * 2, X, rtol=0, disable="fuse")
    assert not report
    assert (report.output, report.op, report.pass_name) == ("output", "erf", "generate-code")
    assert report.place.endswith(place)
    assert 0 < report.largest_error < 1e-6
    with pytest.raises(TypeError, match="'speed'"):
        tf.check(tf.exp, X, speed=1)


def test_dumps_of_functions_and_files(tmp_path):
    weights = np.ones((64, 64), np.float32)
    function = tf.function(lambda x: tf.nn.relu(x[None] @ weights), input_signature=[tf.TensorSpec([64])])
    assert function.dump("fused", format="dot").startswith("digraph")
    assert json.loads(tf.dump(tf.exp, tf.TensorSpec([None]), passes="simplify", format="json"))["pass"] == "simplify"
    assert ".4s" in tf.dump(tf.exp, X, stage="asm", cpu="aarch64")
    assert function.dump("optimized", path=tmp_path / "a.tg") is None
    assert 'load("a.tg.safetensors"' in (tmp_path / "a.tg").read_text()
    assert "contract" in tf.dump(tmp_path / "a.tg")
    assert tf.check(tmp_path / "a.tg", {"x": X})
    with pytest.raises(tf.errors.NotFoundError):
        tf.dump(tmp_path / "absent.tg")


@pytest.mark.parametrize("argument", [X, tf.TensorSpec([None])])
def test_explain(tmp_path, argument):
    def gentle(x):
        return tf.tanh(x)

    tf.explain(gentle, argument, path=tmp_path / "a.html")
    data = json.loads(re.findall(r'json">(.*?)</script>', (tmp_path / "a.html").read_text(), re.DOTALL)[0])
    assert data["title"] == "gentle"
    assert ("profile" in data["graph"]["steps"][0]) == (argument is X)


@pytest.mark.usefixtures("_checked")
@pytest.mark.parametrize("size", [4, 100_000])
def test_an_eager_op_stops_at_a_nan(size):
    x = tf.range(float(size)) - 2
    assert np.isfinite(tf.nn.softmax(tf.where(x > 0, x, -np.inf) * 2)).all()
    with pytest.raises(tf.errors.InvalidArgumentError) as raised:
        place = next_line()
        tf.sqrt(x)
    assert f"{place}: sqrt: element 0 of its result is NaN" in str(raised.value)


def test_a_function_that_is_traced_already_is_checked_too():
    steps, places = tf.Variable(0), []

    @tf.function
    def function(x):
        steps.assign_add(1)
        places.append(next_line())
        return tf.tanh(tf.math.log(x))

    zero = tf.constant([1.0, 0.0])
    function(zero)
    tf.debugging.enable_check_numerics()
    try:
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"{places[0]}: log: element 1 .* infinite"):
            function(zero)
    finally:
        tf.debugging.disable_check_numerics()
    assert (function(zero).numpy().tolist(), int(steps), len(places)) == ([0, -1], 2, 1)


@pytest.mark.usefixtures("_checked")
@pytest.mark.parametrize("wrap", [lambda function: function, tf.function])
def test_gradients_and_assignments_are_checked(wrap):
    weight = tf.Variable([1.0, 0.0, 3e38])

    def slope():
        with tf.GradientTape() as tape:
            y = tf.sqrt(weight)
        return tape.gradient(y, weight)

    with pytest.raises(tf.errors.InvalidArgumentError, match="sqrt: element 1 of its gradient is infinite"):
        wrap(slope)()
    with pytest.raises(tf.errors.InvalidArgumentError, match="assign_add: element 2"):
        wrap(lambda: weight.assign_add(weight))()
    assert weight.numpy()[0] == 1
