"""`tengra bench --profile`, the names of kernels in perf, and programs that are long or are cut for many threads."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import TENGRA, RefusalError, assert_same, run_model, tengra

MODEL = "input x: f32[n, 64]\ninput w: f32[64, 64]\noutput y = sort(softmax(x @ w))\n"


@pytest.fixture(autouse=True)
def _files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("m.tg").write_text(MODEL)


def test_the_table_names_kernels_and_routines() -> None:
    text = tengra("bench", "m.tg", "--size", "n=32", "--runs", 3, "--profile", "--threads", 1)
    assert re.search(r"^contraction_0 +1 .* \d+% +\d+ +1\n +f32\[32, 64\], .*\n +matmul at m.tg:3:", text, re.MULTILINE)
    assert re.search(r"^argsort ", text, re.MULTILINE)
    assert re.search(r"over 3 runs .* The FMA peak is \d+ GFLOP/s", text)


def test_a_trace_is_json_whatever_the_names() -> None:
    model = Path(os.fsdecode(b'a "\\\x01\xff\xc3\xa9.tg'))
    model.write_text(MODEL)
    tengra("bench", model, "--runs", 2, "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    first, run = events[0], next(event for event in events if event["name"] == "run")
    assert [event["name"] for event in events].count("run") == 2
    assert first["args"]["places"].startswith('a "\\\x01?é.tg:3:')
    assert first["args"]["flops"] == 2 * 64 * 64
    assert run["ts"] <= first["ts"] <= first["ts"] + first["dur"] <= run["ts"] + run["dur"]


def test_eager_mode_is_refused() -> None:
    with pytest.raises(RefusalError, match="eager mode has no kernels"):
        tengra("bench", "m.tg", "--profile", "--eager")


def test_on_a_gpu_the_table_and_the_trace_name_variants() -> None:
    Path("m.tg").write_text("input x: f32[n, 64]\noutput y = softmax(x)\n")
    text = tengra("bench", "m.tg", "--size", "n=32", "--runs", 2, "--profile", "--trace", "t.json", "--device", "cuda")
    row = re.search(r" blocks +threads\n(row_0_\w+) +1 .* \d+% +\d+ +\d+\n +f32\[32, 64\]", text)
    assert row, text
    assert "FMA" not in text
    kernel, run = json.loads(Path("t.json").read_text())["traceEvents"][:2]
    assert (kernel["name"], kernel["args"]["last variant"], run["name"]) == ("row_0", row[1], "run")
    assert run["ts"] <= kernel["ts"] < kernel["ts"] + kernel["dur"] <= run["ts"] + run["dur"]


def names_for_perf(**environment: str) -> set[str]:
    command = [str(TENGRA), "bench", "m.tg", "--runs", "1"]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        assert process.wait() == 0
    path = Path(f"/tmp/perf-{process.pid}.map")
    text = path.read_text() if path.exists() else ""
    path.unlink(missing_ok=True)
    return set(re.findall(r"^[0-9a-f]{8,} [0-9a-f]+ (\S+)$", text, re.MULTILINE))


def test_perf_gets_names_only_if_asked_and_also_from_the_cache(tmp_path: Path) -> None:
    assert not names_for_perf()
    for _ in "cold", "warm":
        assert {"contraction_0", "tengra_entry"} <= names_for_perf(
            TENGRA_PERF_MAP="1", TENGRA_CACHE="9", XDG_CACHE_HOME=str(tmp_path)
        )


def test_a_long_host_program_with_many_outputs(tmp_path: Path) -> None:
    lines = ["input h0: f32[n, 3]"]
    for i in range(1, 100):
        lines += [f"h{i} = reverse(cumsum(h{i - 1}, 1), [0]) * 0.5", f"output y{i} = h{i}"]
    Path("long.tg").write_text("\n".join([*lines, "output found = where(h99 > 0.0)\n"]))
    assert "optnone" in tengra("dump", "long.tg", "--stage", "llvm")
    h = np.arange(-7, 8, dtype=np.float32).reshape(5, 3)
    outputs = run_model(Path("long.tg"), {"h0": h}, tmp_path)
    for i in range(1, 100):
        h = h.cumsum(1)[::-1] / 2
        assert_same(outputs[f"y{i}"], h, rtol=1e-4)
    assert_same(outputs["found"], np.argwhere(h > 0))


@pytest.mark.parametrize(("sizes", "shape", "axis"), [("3, n", (3, 70001), 1), ("2, n, 5", (2, 700, 5), 1)])
def test_an_arg_reduction_in_blocks_takes_the_first(
    sizes: str, shape: tuple[int, ...], axis: int, tmp_path: Path
) -> None:
    Path("arg.tg").write_text(
        f"input x: f32[{sizes}]\noutput most = argmax(x, {axis})\noutput least = argmin(x, {axis})"
    )
    x = np.random.default_rng(0).integers(0, shape[axis] // 3, shape).astype(np.float32)
    x[0, -1] = x[0, shape[axis] // 2] = np.nan
    x[1, :-1] = -np.inf
    outputs = run_model(Path("arg.tg"), {"x": x}, tmp_path)
    assert_same(outputs["most"], x.argmax(axis))
    assert_same(outputs["least"], x.argmin(axis))
