"""Ragged and sparse values at the command line, and in a compiled library."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness import MODES, SOURCE, RefusalError, tengra

ROWS = """input x: f32[batch, ragged]
input scale: f32[batch]
output y = x * scale[:, none]
output sums = reduce_sum(x, axis=1)
"""
MODELS = {
    "rows": ROWS,
    "kept": "input x: i32[batch, ragged, ragged]\noutput y = ragged_boolean_mask(x, x > 0)\n",
    "product": """input s: sparse f32[m, 3]
input bias: f32[m]
output y = sparse_dense_matmul(s, [[1], [10], [100]])[:, 0] + bias
output t = sparse_transpose(s)
""",
    "valid": """input x: f32[batch, 2, ragged, 3]
input s: sparse i32[m, 4, ?]
output total = reduce_sum(x)
output dense = sparse_to_dense(s)
""",
}
X: dict[str, Any] = {"values": np.array([1, 2, 3], np.float32), "row_splits": np.array([0, 2, 2, 3], np.int64)}
SCALE = np.array([1, 5, -1], np.float32)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in MODELS.items():
        Path(f"{name}.tg").write_text(text)
    for name, array in {
        **X,
        "scale": SCALE,
        "none": np.array([], np.int64),
        "falling": np.array([0, 2, 1, 3], np.int64),
    }.items():
        np.save(name, array)
    np.savez("x.npz", **X)
    np.savez("all.npz", scale=SCALE, **{f"x.{name}": array for name, array in X.items()})


@pytest.mark.parametrize(
    "inputs",
    [
        "all.npz",
        "x=all.npz scale=all.npz",
        "x=x.npz scale=scale.npy",
        "x.values=values.npy x.row_splits=row_splits.npy scale=scale.npy",
    ],
)
def test_a_ragged_value_is_read_in_parts_and_printed_whole(inputs):
    text = tengra("run", "rows.tg", "--eager", *(f"--input={given}" for given in inputs.split()))
    assert text == "y: f32[3, ragged]\n[[1.0, 2.0],\n [],\n [-3.0]]\nsums: f32[3] [3.0, 0.0, 3.0]\n"


@pytest.mark.parametrize("mode", MODES)
def test_a_sparse_value(mode):
    np.savez(
        "s.npz",
        values=np.array([2, 3], np.float32),
        indices=np.array([[0, 2], [2, 1]], np.int64),
        dense_shape=np.array([3, 3], np.int64),
    )
    command = ["run", "product.tg", "-i", "s=s.npz", "-i", "bias=scale.npy", *MODES[mode]]
    assert tengra(*command) == "y: f32[3] [201.0, 5.0, 29.0]\nt: sparse f32[3, 3]\n{[1, 2]: 3.0,\n [2, 0]: 2.0}\n"
    tengra(*command, "-o", "out.npz")
    with np.load("out.npz") as outputs:
        assert list(outputs) == ["y", "t.values", "t.indices", "t.dense_shape"]
    np.save("scale.npy", SCALE[:2])
    with pytest.raises(RefusalError, match='axis 0 of "bias" must have size 3, not 2'):
        tengra(*command)


def test_the_only_input_needs_no_name():
    parts: dict[str, Any] = {
        "values.values": np.array([1, -2, 3], np.int32),
        "values.row_splits": [0, 2, 3],
        "row_splits": [0, 0, 2],
    }
    np.savez("x.npz", **parts)
    assert tengra("run", "kept.tg", "--eager", "-i", "x.npz").split() == [
        "y:",
        "i32[2,",
        "ragged,",
        "ragged]",
        "[[],",
        "[[1],",
        "[3]]]",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run rows.tg -i x=values.npy", r"must be f32\[\?, ragged"),
        ("run rows.tg -i x.npz", "no tensor is called 'x'"),
        ("run rows.tg -i x.values=values.npy", r"missing input 'x.row_splits', of type i64\[batch \+ 1\]"),
        ("bench rows.tg -i x.values=values.npy -i x.row_splits=falling.npy", "element 2 of the row splits is 1"),
        ("run rows.tg -i x.values=values.npy -i x.row_splits=none.npy -i scale=scale.npy", "would be negative"),
        (
            "run rows.tg -i x.values=values.npy -i x.row_splits=row_splits.npy -i scale=short.npy",
            "batch cannot be both 3 and 2",
        ),
        ("bench rows.tg --size batch=0 --shape x.values=5", "do not make 0 rows"),
        ("bench valid.tg --shape s.values=5", "cannot hold 5 values"),
    ],
)
def test_mistakes(line, message):
    np.save("short.npy", SCALE[:2])
    with pytest.raises(RefusalError, match=message):
        tengra(*line.split(), "--eager")


@pytest.mark.parametrize(
    ("flags", "shapes"),
    [
        ("", ["f32[2, 3]", "i64[3]", "i64[2]", "i32[1]", "i64[1, 3]", "i64[3]"]),
        ("--size batch=0 --size m=0", ["f32[0, 3]", "i64[1]", "i64[1]", "i32[0]", "i64[0, 3]", "i64[3]"]),
        (
            "--size batch=7 --shape x.values.values=500x3 --size m=50 --shape s.values=170",
            ["f32[500, 3]", "i64[15]", "i64[8]", "i32[170]", "i64[170, 3]", "i64[3]"],
        ),
    ],
)
def test_bench_invents_valid_values(flags, shapes):
    lines = tengra("bench", "valid.tg", "--eager", "--runs", "1", *flags.split()).splitlines()
    assert [line.split(": ")[1] for line in lines if line.startswith("input")] == shapes


def test_a_library_is_called_from_c():
    for name in ("rows", "kept", "product"):
        tengra("compile", f"{name}.tg", "-o", name, "--cpu", "native")
    assert """ *   size    batch
 *   size    x_count: the number of values in x
 *   input   x: f32[batch, ragged], in parts
 *             x_values: f32[x_count]
 *             x_row_splits: i64[batch + 1]
 *   input   scale: f32[batch]
 *   output  y: f32[batch, ragged], in parts
""" in Path("rows.h").read_text()
    assert "kept_run_alloc(context, batch, x_values_count, x_values_rows," in Path("kept.h").read_text()
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I."]
    libraries = ["librows.a", "libkept.a", "libproduct.a", "-lm", "-pthread"]
    subprocess.run(["gcc", *flags, SOURCE / "tests/library/irregular.c", *libraries, "-o", "irregular"], check=True)
    subprocess.run(["./irregular"], check=True)
