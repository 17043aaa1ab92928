"""What each release stored, in tests/stored/VERSION/, still opens and gives that release's answers. With TENGRA_RECORD
set, this writes the files that the present version lacks."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tengra as tf

STORED = Path(__file__).resolve().parents[1] / "stored"
PRESENT = STORED / tf.__version__.rpartition(".")[0]
SHARED = ["--shared", "--cpu", "x86-64"]
COMPILED = {
    "libmodel.so": ["-o", "model", *SHARED],
    "libapart.so": ["-o", "apart", *SHARED, "--weights", "apart.weights"],
    "libgpu.so": ["-o", "gpu", *SHARED, "--device", "cuda"],
}
X = np.arange(32, dtype=np.float32).reshape(8, 4) / 16 - 1
INPUTS = {
    "x": X[2:5],
    "rows.values": X[0],
    "rows.row_splits": np.array([0, 3, 3, 4]),
    "text": np.array([b"two words", b"", b"one"]),
    "picks": np.array([299, 0, 7]),
}


def tengra(*arguments):
    return subprocess.run([os.environ["TENGRA"], *arguments], check=True, stdout=subprocess.PIPE).stdout


def is_to_write(name):
    return "TENGRA_RECORD" in os.environ and not Path(name).exists()


def assert_gives(actual, path):
    with np.load(path) as expected:
        assert sorted(actual) == sorted(expected)
        for name, array in expected.items():
            if array.dtype.kind == "f":
                np.testing.assert_allclose(actual[name], array, rtol=1e-5, atol=1e-6, strict=True)
            else:
                np.testing.assert_array_equal(actual[name], array, strict=True)


@pytest.fixture(params=sorted({*STORED.iterdir(), PRESENT}), ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    in_place = "TENGRA_RECORD" in os.environ and request.param == PRESENT
    monkeypatch.chdir(PRESENT if in_place else shutil.copytree(request.param, tmp_path / "copy"))


@pytest.mark.parametrize("name", ["source.tg", "graph.tg", *COMPILED])
def test_models(name, tmp_path):
    if name in COMPILED and platform.machine() != "x86_64":
        pytest.skip("the libraries are for x86-64")
    if is_to_write("inputs.npz"):
        np.save("table.npy", np.sin(np.arange(1200, dtype=np.float32)).reshape(300, 4))
        np.savez("inputs.npz", **INPUTS)
        tengra("run", "source.tg", "-i", "inputs.npz", "-o", "outputs.npz", "--eager")
        tengra("dump", "source.tg", "--stage", "graph", "-o", "graph.tg")
    if is_to_write(name):
        tengra("compile", "source.tg", *COMPILED[name])
        Path(f"{COMPILED[name][1]}.h").unlink()
    tengra("run", f"./{name}", "-i", "inputs.npz", "-o", tmp_path / "outputs.npz")
    with np.load(tmp_path / "outputs.npz") as outputs:
        assert_gives(outputs, "outputs.npz")


def test_gpu_experiments(tmp_path, monkeypatch, capfd):
    """The host program gives the runtime a tensor map and a check to queue, which no other sample does."""
    if platform.machine() != "x86_64":
        pytest.skip("the libraries are for x86-64")
    monkeypatch.setenv("TENGRA_STANDIN_SM", "90")
    monkeypatch.setenv("TENGRA_STANDIN_TRAFFIC", "1")
    if is_to_write("libexperiments.so"):
        source = "input picks: i32[k]\nvar w: bf16[128, 128] = 1\noutput y = cast(gather(w @ w, picks), f32)\n"
        Path("experiments.tg").write_text(source)
        options = ["--device", "cuda", "--arch", "sm_90", "--experimental", "hopper,replay,pinned"]
        tengra("compile", "experiments.tg", "-o", "experiments", *SHARED, *options)
        Path("experiments.h").unlink()
    tengra("run", "./libexperiments.so", "-i", "picks=[5,0]", "-o", tmp_path / "y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.full([2, 128], 128, np.float32), strict=True)
    with pytest.raises(subprocess.CalledProcessError):
        tengra("run", "./libexperiments.so", "-i", "picks=[5,-3]")
    log = capfd.readouterr().err
    assert "bulk bytes" in log and "note_check" in log
    assert "element 1 of the indices is -3, which is not in [0, 128)" in log


def small_model():
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [tf.keras.Input([4]), layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(1)]
    )


def test_a_checkpoint_resumes_training():
    def train(folder, saves):
        model, generator = small_model(), tf.random.Generator.from_seed(5)
        model.compile(tf.keras.optimizers.Adam(0.1), "mse")
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model, generator=generator), folder, 1)
        manager.restore_or_initialize()
        for _ in range(3):
            model.train_on_batch(X + generator.normal([4]), tf.random.uniform([8, 1]))
        if saves:
            manager.save()
        return {"predictions": model.predict(X, verbose=0)}

    if is_to_write("run"):
        tf.random.set_seed(3)
        train("run", saves=True)
        np.savez("resumed.npz", **train("run", saves=False))
    tf.random.set_seed(4)
    assert_gives(train("run", saves=False), "resumed.npz")


def test_keras_weights():
    if is_to_write("weights.safetensors"):
        written = small_model()
        written.save_weights("weights.safetensors")
        np.savez("predicted.npz", predictions=written.predict(X, verbose=0))
    model = small_model()
    model.load_weights("weights.safetensors")
    assert_gives({"predictions": model.predict(X, verbose=0)}, "predicted.npz")
