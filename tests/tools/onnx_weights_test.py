"""Large weights, wherever they lie in their file: their values, and the memory that loading them takes."""

import re

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

from harness import MODES, assert_same, run_model, tengra


def save(folder, nodes, w, misalignment, outputs="y"):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : 17]> g (float[n, k] x) => ({outputs}) {{ {nodes} }}'
    )
    (folder / "weights").write_bytes(bytes(misalignment) + w.tobytes())
    tensor = numpy_helper.from_array(w, "w")
    onnx.external_data_helper.set_external_data(tensor, "weights", misalignment, w.nbytes)
    tensor.ClearField("raw_data")
    model.graph.initializer.append(tensor)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("flags", [*MODES.values(), ["--device", "cuda"]])
def test_unaligned_weights_serve_every_use(flags, tmp_path):
    random = np.random.default_rng(0)
    w, x = (random.integers(-9, 9, (rows, 150)).astype(np.float32) for rows in (150, 1))
    nodes = "y = MatMul(x, w)  turned = Gemm<transB = 1>(x, w)  folded = Neg(w)  added = Add(x, w)  same = Identity(w)"
    expected = {"y": x @ w, "turned": x @ w.T, "folded": -w, "added": x + w, "same": w}
    outputs = run_model(save(tmp_path, nodes, w, 3, ", ".join(expected)), {"x": x}, tmp_path, *flags)
    for name, value in expected.items():
        assert_same(outputs[name], value)


def peak_bytes(model, columns):
    text = tengra("bench", model, "--shape", f"x=1x{columns}", "--runs", 1)
    return float(re.search(r"^peak +([\d.]+) MB", text, re.MULTILINE)[1]) * 1e6


@pytest.mark.parametrize(
    ("nodes", "dtype", "misalignment"),
    [
        ("y = MatMul(x, w)", np.float32, 0),
        ("y = MatMul(x, w)", np.float32, 1),
        ("y = Gemm<transB = 1>(x, w)", np.float32, 2),
        ("q = Cast<to = 2>(x)  y = MatMulInteger(q, w)", np.int8, 0),
    ],
)
def test_weights_are_in_memory_once(nodes, dtype, misalignment, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("TENGRA_CACHE", "")
    baseline = peak_bytes(save(tmp_path, nodes, np.ones((64, 64), dtype), misalignment), 64)
    w = np.ones((4096, 4096), dtype)
    model = save(tmp_path, nodes, w, misalignment)
    for cache in "cold", "warm":
        assert peak_bytes(model, 4096) - baseline < 1.4 * w.nbytes + 12e6, cache
