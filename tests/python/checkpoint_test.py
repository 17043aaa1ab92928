"""safetensors files and tf.train."""

import json
import signal
import struct
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tengra as tf

# Draws from every kind of random stream, and is killed within the step that its second argument names.
RUN = """
import os, signal, sys
import tengra as tf

tf.random.set_seed(3)
w, adam, generator = tf.Variable(tf.random.normal([4, 2])), tf.optimizers.Adam(0.1), tf.random.Generator.from_seed(5)
manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=w, adam=adam, generator=generator), sys.argv[1], 2)
manager.restore_or_initialize()

@tf.function
def step(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(tf.nn.dropout(x, 0.5) @ w - generator.normal([8, 2]) - tf.random.normal([2])))
    adam.apply([tape.gradient(loss, w)], [w])

while int(adam.iterations) < 12:
    step(tf.random.normal([8, 4]) + tf.random.uniform([4], seed=1))
    if int(adam.iterations) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    if int(adam.iterations) % 3 == 0:
        manager.save()
"""


def test_a_killed_run_resumes_to_the_same_bits(tmp_path):
    for folder, killed_at in ("whole", 0), ("killed", 8), ("killed", 0):
        result = subprocess.run([sys.executable, "-c", RUN, tmp_path / folder, str(killed_at)], check=False)
        assert result.returncode == (-signal.SIGKILL if killed_at else 0)
    names = sorted(path.name for path in (tmp_path / "killed").iterdir())
    assert names == ["checkpoint", "ckpt-3.safetensors", "ckpt-4.safetensors"]
    assert (tmp_path / "killed" / names[-1]).read_bytes() == (tmp_path / "whole" / names[-1]).read_bytes()


def test_safetensors_are_written_as_the_format_says(tmp_path):
    path = tmp_path / "a.safetensors"
    tensors = {"flag": np.array([True]), "ü": np.arange(6.0).reshape(2, 3), "none": np.zeros((0, 2), np.float16)}
    tf.safetensors.save(tensors, path)
    data = path.read_bytes()
    (size,) = struct.unpack("<Q", data[:8])
    assert json.loads(data[8 : 8 + size])["ü"] == {"dtype": "F64", "shape": [2, 3], "data_offsets": [0, 48]}
    assert (size % 8, data[8 + size :]) == (0, tensors["ü"].tobytes() + b"\1")
    for name, tensor in tf.safetensors.load(path).items():
        np.testing.assert_array_equal(tensor.numpy(), tensors.pop(name), strict=True)
    assert not tensors
    with pytest.raises(tf.errors.UnimplementedError, match="no dtype for"):
        tf.safetensors.save({"text": "a"}, path)
    assert path.read_bytes() == data


def make_model(value, size=2):
    shared = tf.Variable([value] * size)
    return SimpleNamespace(parts=[{"a/b": tf.Variable(value)}, (shared,)], again=shared, count=3)


def test_a_checkpoint_tracks_containers_and_attributes(tmp_path):
    path = tf.train.Checkpoint(model=make_model(1.0)).save(tmp_path / "new" / "c")
    assert path == tf.train.latest_checkpoint(tmp_path / "new") == f"{tmp_path}/new/c-1"
    names = [name for name, _ in tf.train.list_variables(path) if name[0] != "."]
    assert names == ["model/again", "model/parts/0/a%2Fb", "save_counter"]
    model = make_model(0.0)
    tf.train.Checkpoint(model=model).restore(path).assert_consumed()
    assert (model.again.numpy().tolist(), float(model.parts[0]["a/b"])) == ([1, 1], 1)
    assert tf.train.latest_checkpoint(tmp_path) is None


def test_a_restore_is_all_or_nothing(tmp_path):
    path = tf.train.Checkpoint(a=tf.Variable(1.0), model=make_model(1.0)).write(tmp_path / "c")
    a = tf.Variable(0.0)
    with pytest.raises(ValueError, match="'model/again' is float32"):
        tf.train.Checkpoint(a=a, model=make_model(0.0, size=3)).read(path)
    assert float(a) == 0
    status = tf.train.Checkpoint(a=a, b=tf.Variable(0.0)).read(path).assert_nontrivial_match()
    with pytest.raises(AssertionError, match="nothing has taken"):
        status.assert_consumed()
    with pytest.raises(AssertionError, match=r"no value for \['b'\]"):
        status.assert_existing_objects_matched()
    with pytest.raises(tf.errors.NotFoundError):
        tf.train.Checkpoint(a=a).read(tmp_path / "absent")
    with pytest.raises(ValueError, match="cannot hold"):
        tf.train.Checkpoint(step=1)


def test_a_manager_waits_for_its_interval(tmp_path):
    step = tf.Variable(0)
    manager = tf.train.CheckpointManager(
        tf.train.Checkpoint(step=step), tmp_path, None, step_counter=step, checkpoint_interval=2
    )
    for _ in range(4):
        manager.save(step.assign_add(1))
    assert manager.checkpoints == [f"{tmp_path}/ckpt-1", f"{tmp_path}/ckpt-3"]


def test_layers_that_are_built_after_the_restore_get_their_weights(tmp_path):
    def make():
        model = tf.keras.Sequential([tf.keras.layers.Dense(3), tf.keras.layers.Dropout(0.5), tf.keras.layers.Dense(1)])
        model.compile("adam", "mse")
        return model

    x, saved, restored = np.eye(4, dtype=np.float32), make(), make()
    saved.fit(x, x[:, :1], verbose=0)
    status = tf.train.Checkpoint(restored).restore(tf.train.Checkpoint(saved).write(tmp_path / "c"))
    np.testing.assert_array_equal(restored(x).numpy(), saved(x).numpy())
    restored.optimizer.build(restored.trainable_variables)
    status.assert_existing_objects_matched()
    for got, want in zip(restored.optimizer.variables, saved.optimizer.variables, strict=True):
        np.testing.assert_array_equal(got.numpy(), want.numpy())
