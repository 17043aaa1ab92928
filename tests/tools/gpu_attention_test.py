"""Attention in ONNX models is one kernel on a GPU, and gives what the CPU does."""

import os
import subprocess

import numpy as np
import onnx.parser
import pytest

GPU = ["--device", "cuda", "--experimental", "attention"]
SIZES = {"b": 2, "m": 20, "n": 70, "past": 9}

# As PyTorch exports scaled_dot_product_attention, in GPT-2 among others.
EXPORTED = """scale = Constant<value_float = 0.6>()
    zero = Constant<value_float = 0.0>()
    hidden = Constant<value_float = -inf>()
    turned = Transpose<perm = [0, 1, 3, 2]>(k)
    left = Mul(q, scale)
    right = Mul(turned, scale)
    products = MatMul(left, right)
    bias = Where(seen, zero, hidden)
    scores = Add(products, bias)
    weights = Softmax<axis = -1>(scores)
    spoiled = IsNaN(weights)
    kept = Where(spoiled, zero, weights)
    y = MatMul(kept, v)"""
SAME_HEADS = {"q": "float[b, 2, m, 8]", "k": "float[b, 2, n, 8]", "v": "float[b, 2, n, 8]"}
GROUPED = {**SAME_HEADS, "q": "float[b, 6, m, 8]"}
JOINED = {"q": "float16[b, m, 64]", "k": "float16[b, n, 32]", "v": "float16[b, n, 32]"}
CACHE = {"pk": "float[b, 2, past, 8]", "pv": "float[b, 2, past, 8]"}
MASK = {"seen": "bool[b, 1, m, n]"}

CASES = [
    (EXPORTED, SAME_HEADS | MASK),
    ("y = Attention<is_causal = 1, q_num_heads = 4, kv_num_heads = 2>(q, k, v)", JOINED),
    ("y = Attention<softcap = 2.0>(q, k, v, seen)", GROUPED | MASK),
    ('y = Attention<is_causal = 1>(q, k, v, "", pk, pv)', GROUPED | CACHE),
]


def tengra(*arguments):
    run = subprocess.run([os.environ["TENGRA"], *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def random_input(random, declared):
    """A mask hides the whole of its second row."""
    dtype, dims = declared.rstrip("]").split("[")
    shape = [SIZES.get(dim) or int(dim) for dim in dims.split(", ")]
    if dtype == "bool":
        return (random.random(shape) < 0.7) & (np.arange(SIZES["m"]) != 1)[:, None]
    return random.uniform(-1, 1, shape).astype({"float": np.float32}.get(dtype, dtype))


@pytest.mark.parametrize(("nodes", "inputs"), CASES, ids=["exported", "causal", "capped", "cached"])
def test_attention_is_one_kernel(nodes, inputs, tmp_path):
    ports = ", ".join(f"{declared} {name}" for name, declared in inputs.items())
    dtype, rank = inputs["q"].split("[")[0], inputs["q"].count(",") + 1
    result = f"{dtype}[{', '.join('?' * rank)}] y"
    text = f'<ir_version: 10, opset_import: ["": 23]> g({ports}) => ({result}) {{ {nodes} }}'
    model = tmp_path / "model.onnx"
    model.write_bytes(onnx.parser.parse_model(text).SerializeToString())
    kernels = tengra("dump", model, "--stage", "kernels", *GPU)
    assert kernels.count("kernel attention_") == 1
    assert "kernel contraction_" not in kernels

    random = np.random.default_rng(0)
    np.savez(tmp_path / "inputs.npz", **{name: random_input(random, declared) for name, declared in inputs.items()})
    for name, options in ("cpu", []), ("gpu", GPU):
        tengra("run", model, "-i", tmp_path / "inputs.npz", "-o", tmp_path / f"{name}.npy", *options)
    found, wanted = np.load(tmp_path / "gpu.npy"), np.load(tmp_path / "cpu.npy")
    np.testing.assert_allclose(found, wanted, rtol=0, atol=2**-10 if dtype == "float16" else 2**-20, equal_nan=False)
