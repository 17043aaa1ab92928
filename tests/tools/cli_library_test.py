"""The CLI with a compiled shared library as its model."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from harness import SOURCE, RefusalError, assert_same, invoke, run_model, tengra

AFFINE = SOURCE / "tests/interface/affine.tg"
X, Y = np.array([[1, 10], [0, 0]], np.float32), np.array([[32, 43], [1, 1]], np.float32)


@pytest.fixture(autouse=True)
def _library(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    tengra("compile", AFFINE, "-o", "affine", "--shared", "--weights", "affine.weights")


def test_run_bench_and_info() -> None:
    Path("affine.weights").rename("elsewhere")
    library = Path("libaffine.so").rename("libaffine.so.1.2")
    flags = ["--weights", "elsewhere", "--function", "run", "--threads", 2]
    assert_same(run_model(library, {"x": X}, Path(), *flags)["y"], Y)
    assert re.match(r"input +x: f32\[5, 2\]\nload +\d", tengra("bench", library, "--size", "n=5", "--runs", 1, *flags))
    assert re.fullmatch(
        r"version  [\d.]+\nmodel    [0-9a-f]{32}\ntarget   .*linux.*\nweights  affine.weights\n\n"
        r"function run\ninput  x: f32\[n, 2\]\noutput y: f32\[n, 2\]\n",
        tengra("info", library),
    )


def test_on_a_gpu(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["TENGRA_STANDIN"])
    monkeypatch.setenv("TENGRA_STANDIN_DEVICES", "2")
    tengra("compile", AFFINE, "-o", "gpu", "--shared", "--device", "cuda")
    for flags in [], ["--device", "cuda:1"]:
        assert_same(run_model(Path("libgpu.so"), {"x": X}, Path(), *flags)["y"], Y)
    for device, message in {"cpu": "compiled for a GPU", "cuda:2": "cuda:2"}.items():
        with pytest.raises(RefusalError, match=message):
            tengra("bench", "libgpu.so", "--device", device)
    monkeypatch.setenv("TENGRA_STANDIN_DEVICES", "0")
    assert "function run" in tengra("info", "libgpu.so")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run libaffine.so", r"missing input 'x', of type f32\[n, 2\]"),
        ("bench libaffine.so --function walk", "no function 'walk'; the functions are: run"),
        ("info libaffine.so --function walk", "no function 'walk'"),
        ("bench libaffine.so --weights affine.h", "affine.h"),
        ("bench libaffine.so --device cuda", "compiled for the CPU"),
        ("info libabsent.so", "cannot open libabsent.so"),
    ],
)
def test_failures(line: str, message: str) -> None:
    with pytest.raises(RefusalError, match=message):
        tengra(*line.split())


def test_an_archive_is_refused() -> None:
    tengra("compile", AFFINE, "-o", "affine")
    with pytest.raises(RefusalError, match=r"not a shared library; .*--shared"):
        tengra("info", "libaffine.a")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "libaffine.so", "--eager"], "--eager is for the compiler"),
        (["bench", "libaffine.so", "--cpu", "native"], "--cpu is for the compiler"),
        (["dump", "libaffine.so"], "already compiled"),
        (["run", AFFINE, "--weights", "affine.weights"], "--weights is for a compiled library"),
        (["info", AFFINE, "--function", "run"], "--function is for a compiled library"),
    ],
)
def test_wrong_command_lines(arguments: list[object], message: str) -> None:
    result = invoke(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
