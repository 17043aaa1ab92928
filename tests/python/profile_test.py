import json

import numpy as np
import pytest

import tengra as tf


def test_a_function_is_profiled_at_its_arguments_sizes(tmp_path):
    steps = tf.Variable(0)

    @tf.function(input_signature=[tf.TensorSpec([None, 8])])
    def step(x):
        steps.assign_add(1)
        return tf.nn.relu(x @ tf.ones([8, 4]))

    profile = tf.profile(step, np.ones((5, 8), np.float32), runs=3, trace=tmp_path / "trace.json")
    [site] = [site for site in profile.sites if "matmul" in site.ops]
    assert (profile.runs, site.calls, site.flops, int(steps)) == (3, 3, 3 * 5 * 4 * (2 * 8 + 1), 4)
    assert "profile_test.py:" in site.places
    assert site.name in str(profile)
    assert len(json.loads((tmp_path / "trace.json").read_text())["traceEvents"]) == 3 * (len(profile.sites) + 1)


def test_ragged_arguments_and_routines():
    lines = tf.ragged.constant([["1 2"], ["3", "4 5 6"]])
    profile = tf.profile(lambda given: tf.strings.split(given["lines"]), {"lines": lines}, runs=1)
    assert any("split" in site.name for site in profile.sites)


def test_a_model_file_takes_its_inputs_by_name(tmp_path):
    path = tmp_path / "m.tg"
    path.write_text("input x: f32[n]\noutput y = exp(x)\n")
    assert [site.shapes for site in tf.profile(path, {"x": [1.0, 2.0]}).sites] == ["f32[2] -> f32[2]"]
    with pytest.raises(tf.errors.InvalidArgumentError, match='"z"'):
        tf.profile(path, {"z": [1.0]})
    with pytest.raises(TypeError, match="one dict"):
        tf.profile(path, [1.0])
    with pytest.raises(ValueError, match="0 runs"):
        tf.profile(path, {"x": [1.0]}, runs=0)


@pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="needs a GPU, or the stand-in")
def test_a_profile_runs_where_a_call_would():
    x = tf.constant([1.0, 2.0])
    with tf.device("GPU:0"):
        in_scope, there = tf.profile(tf.exp, x, runs=2), x + 1
    for profile in in_scope, tf.profile(tf.exp, there, runs=2):
        [site] = profile.sites
        assert site.variant.startswith(site.name + "_")
        assert (profile.runs, site.calls, site.items) == (2, 2, 1)
    assert tf.profile(tf.exp, x, runs=1).sites[0].variant == ""
