"""The CLI on GPUs: the stand-in driver's, and on machines that have none."""

import os
from pathlib import Path

import numpy as np
import pytest

from harness import RefusalError, assert_same, invoke, run_model, tengra

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)


@pytest.fixture(autouse=True)
def _machine(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["TENGRA_STANDIN"])
    monkeypatch.setenv("TENGRA_STANDIN_DEVICES", "2")
    Path("model.tg").write_text("input x: f32[n, 3]\noutput y = relu(x)\n")


@pytest.mark.parametrize("flags", ["--device cuda", "--device cuda:1 --tf32", "--device cpu"])
def test_run_and_bench(flags: str) -> None:
    assert_same(run_model(Path("model.tg"), {"x": X}, Path(), *flags.split())["y"], np.maximum(X, 0))
    assert "(3 calls)" in tengra("bench", "model.tg", "--size", "n=9", "--runs", 3, *flags.split())


def test_devices_are_listed() -> None:
    lines = tengra("devices").splitlines()
    assert [line.split()[0] for line in lines] == ["cpu", "cuda:0", "cuda:1"]
    assert "sm_80" in lines[1]
    assert invoke("devices", "model.tg").returncode == 2


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("LD_LIBRARY_PATH", "broken", "no NVIDIA driver"),
        ("TENGRA_STANDIN_DEVICES", "0", "no CUDA device"),
        ("TENGRA_STANDIN_SM", "61", "too old"),
    ],
)
def test_unfit_machines(variable: str, value: str, message: str, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("broken").mkdir()
    Path("broken/libcuda.so.1").touch()  # hides any real driver
    monkeypatch.setenv(variable, value)
    assert message in tengra("devices")
    with pytest.raises(RefusalError, match=message):
        tengra("bench", "model.tg", "--device", "cuda")
    assert ".target sm_90" in tengra("dump", "model.tg", "--stage", "ptx", "--arch", "sm_90")


@pytest.mark.parametrize(("device", "message"), [("cuda:2", "there is no device cuda:2"), ("tpu", "unknown device")])
def test_wrong_devices(device: str, message: str) -> None:
    with pytest.raises(RefusalError, match=message):
        tengra("bench", "model.tg", "--device", device)
