"""Custom ops, printing, and sizes that depend on data: through the CLI, the cache and compiled libraries."""

import os
import subprocess

import numpy as np
import pytest

from harness import MODES, SOURCE, RefusalError, assert_same, invoke, run_model, tengra

RUNS = """input x: f32[n]
values, lengths = run_lengths(lerp(x, 10.0, weight=0.5))
output y = values * cast(lengths, f32)
"""
X = {"x": np.float32([2, 2, 2, 4, 4])}
Y = np.float32([18, 14])
EVERY_MODE = {**MODES, "cuda": ["--device", "cuda"]}


def cc(*arguments):
    includes = [f"-I{SOURCE}/{layer}/include" for layer in ("runtime", "engine")]
    subprocess.run(["cc", *includes, *map(str, arguments)], check=True)


def write(path, text):
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    path = tmp_path_factory.mktemp("ops") / "ops.so"
    cc("-shared", "-fPIC", SOURCE / "examples/custom_op.c", "-o", path)
    return path


@pytest.fixture
def model(tmp_path):
    return write(tmp_path / "runs.tg", RUNS)


@pytest.mark.parametrize("mode", EVERY_MODE)
def test_run(ops, model, tmp_path, mode):
    flags = ["--custom-ops", ops, *EVERY_MODE[mode]]
    assert_same(run_model(model, X, tmp_path, *flags)["y"], Y)
    assert_same(run_model(model, {"x": X["x"][:0]}, tmp_path, *flags)["y"], Y[:0])
    with pytest.raises(RefusalError, match=r"runs.tg:2:\d+: run_lengths: element 1 is NaN"):
        run_model(model, {"x": np.float32([1, np.nan])}, tmp_path, *flags)


def test_cache_finds_the_kernel_again(ops, model, tmp_path):
    np.save(tmp_path / "x.npy", X["x"])
    cached = {**os.environ, "TENGRA_CACHE": "100", "XDG_CACHE_HOME": str(tmp_path)}
    first, second = (
        invoke("run", model, "-i", tmp_path / "x.npy", "--custom-ops", ops, "--time-passes", env=cached)
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "y: f32[2] [18.0, 14.0]\n"
    assert "emit-llvm" in first.stderr and "emit-llvm" not in second.stderr


def test_dump_parses_back_with_the_same_ops(ops, model, tmp_path):
    dumped = write(tmp_path / "dumped.tg", tengra("dump", model, "--custom-ops", ops))
    assert_same(run_model(dumped, X, tmp_path, "--custom-ops", ops)["y"], Y)
    with pytest.raises(RefusalError, match='there is no kernel "run_lengths_kernel"'):
        tengra("info", dumped)
    with pytest.raises(RefusalError, match="cannot load custom ops"):
        tengra("info", model, "--custom-ops", tmp_path / "missing.so")


def test_a_composite_fuses(ops, tmp_path):
    path = write(tmp_path / "fused.tg", "input x: f32[n]\noutput y = tanh(lerp(x, x * x, 0.25))")
    assert tengra("dump", path, "--custom-ops", ops, "--stage", "fused").count("kernel ") == 1


@pytest.mark.parametrize("shared", [False, True])
def test_library_calls_the_kernel_by_name(ops, model, tmp_path, shared):
    tengra("compile", model, "--custom-ops", ops, "-o", tmp_path / "runs", *["--shared"] * shared)
    library = tmp_path / ("libruns.so" if shared else "libruns.a")
    assert b"fwrite" not in library.read_bytes()
    kernel = tmp_path / "kernel.o"
    only_the_kernel = ["-ffunction-sections", "-Dmain=unused_main"]
    cc("-c", *only_the_kernel, SOURCE / "examples/custom_op.c", "-o", kernel)
    program = tmp_path / "program"
    cc(
        f"-I{tmp_path}",
        SOURCE / "tests/library/custom.c",
        kernel,
        library,
        "-Wl,--gc-sections",
        f"-Wl,-rpath,{tmp_path}",
        "-lm",
        "-pthread",
        "-o",
        program,
    )
    subprocess.run([program], check=True)


PRINTS = """input x: f32[n]
print(["x is", x, [shape(x)[0], 2.5]], summarize=1)
print(reshape(range(8), [2, 2, 2]), "stdout", end="!\\n")
print([x / 3, cast(x, f64) / 3, x > 2, complex(x, -x)[0]], sep="|", summarize=1)
assert_less(x, 4, "late")
print("unreached")
output y = x
"""


@pytest.mark.parametrize("mode", [*EVERY_MODE, "library"])
def test_print_keeps_program_order(tmp_path, mode):
    path = write(tmp_path / "prints.tg", PRINTS)
    np.save(tmp_path / "x.npy", X["x"])
    if mode == "library":
        tengra("compile", path, "-o", tmp_path / "prints", "--shared")
        path = tmp_path / "libprints.so"
    result = invoke("run", path, "-i", tmp_path / "x.npy", *EVERY_MODE.get(mode, []))
    assert result.stdout == "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]!\n"
    *printed, error = result.stderr.splitlines()
    assert printed == [
        "x is [2 ... 4] [5, 2.5]",
        "[0.666666687 ... 1.33333337]|[0.66666666666666663 ... 1.3333333333333333]|[0 ... 1]|(2,-2)",
    ]
    assert error.endswith("assert_less: late: x < y does not hold at element 3")


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ("output y = range(k)", 'the size of output "y" depends on data'),
        ("output y = reduce_max(cumsum(range(k)))", "the size of a value within depends on data"),
        ("print(k)\noutput y = k", "print: a freestanding object cannot call a routine"),
    ],
)
def test_freestanding_refusals(tmp_path, statements, reason):
    path = write(tmp_path / "model.tg", f"input k: i32[]\n{statements}")
    with pytest.raises(RefusalError, match=reason):
        tengra("compile", path, "-o", tmp_path / "model", "--freestanding")
