"""Whole models and the corners of older opsets against ONNX Runtime, and what the importer refuses."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import numpy_helper

from harness import IN_FULL, MODES, Arrays, RefusalError, assert_same, run_model, tengra

WIDTH, VOCABULARY, POSITIONS = 24, 50, 40


def save(folder: Path, opset: int, graph: str, weights: Arrays | None = None, **options: Any) -> Path:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in (weights or {}).items())
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def compare(path: Path, feeds: Arrays, folder: Path, mode: str, tolerance: float) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    outputs = run_model(path, feeds, folder, *{**MODES, "cuda": ["--device", "cuda"]}[mode])
    for value, expected in zip(session.get_outputs(), session.run(None, feeds), strict=True):
        assert_same(outputs[value.name], expected, atol=tolerance)


def normalise(opset: int, x: str) -> str:
    if opset >= 17:
        return f"{x}_n = LayerNormalization<epsilon = 1e-12>({x}, gain, bias)"
    return f"""
        {x}_m = ReduceMean<axes = [-1]>({x})  {x}_c = Sub({x}, {x}_m)  {x}_s = Pow({x}_c, two)
        {x}_v = ReduceMean<axes = [-1]>({x}_s)  {x}_e = Add({x}_v, epsilon)  {x}_d = Sqrt({x}_e)
        {x}_u = Div({x}_c, {x}_d)  {x}_g = Mul({x}_u, gain)  {x}_n = Add({x}_g, bias)"""


# As BERT was exported at first: sliced positions, an added mask, and sizes picked one by one.
OLD_EMBEDDINGS = """
    shape = Shape(input_ids)  b0 = Gather(shape, i0)  n0 = Gather(shape, i1)
    b = Unsqueeze<axes = [0]>(b0)  n = Unsqueeze<axes = [0]>(n0)
    positions = Slice(all_positions, v0, n, v1)
    m0 = Unsqueeze<axes = [1, 2]>(attention_mask)  m1 = Cast<to = 1>(m0)  m2 = Sub(one, m1)  penalty = Mul(m2, lowest)
"""
# As RoBERTa is today: positions counted from the tokens, and a mask expanded with -1 for "keep".
NEW_EMBEDDINGS = """
    b = Shape<end = 1>(input_ids)  n = Shape<start = 1>(input_ids)
    counted = CumSum(attention_mask, i1)  positions = Mul(counted, attention_mask)
    m0 = Unsqueeze(attention_mask, v12)  asked = Concat<axis = 0>(b, vrest, n, n)  rank = Shape(asked)
    ones = ConstantOfShape<value = int64[1] {1}>(rank)  keep = Mul(ones, vrest)  kept = Equal(asked, keep)
    target = Where(kept, ones, asked)  m1 = Expand(m0, target)  m2 = Cast<to = 9>(m1)  penalty = Where(m2, zero, lowest)
"""


def save_encoder(folder: Path, opset: int) -> Path:
    gelu = "f0 = Mul(f, root)  f1 = Erf(f0)  f2 = Add(f1, one)  f3 = Mul(f, f2)  activated = Div(f3, two)"
    graph = f"""(int64[batch, length] input_ids, int64[batch, length] attention_mask)
        => (float[batch, length, {WIDTH}] y, float[batch, {WIDTH}] pooled)
        <int64 i0 = {{0}}, int64 i1 = {{1}}, int64[1] v0 = {{0}}, int64[1] v1 = {{1}}, int64[2] v12 = {{1, 2}},
         int64[1] vrest = {{-1}}, int64[2] heads = {{3, -1}}, int64[3] merged = {{0, 0, -1}}, float zero = {{0}},
         float one = {{1}}, float two = {{2}}, float root = {{0.70710678}}, float epsilon = {{1e-12}},
         float lowest = {{-3.4e38}}> {{
        {OLD_EMBEDDINGS if opset < 13 else NEW_EMBEDDINGS}
        e0 = Gather(words, input_ids)  e1 = Gather(places, positions)  e = Add(e0, e1)  {normalise(opset, "e")}
        qkv = MatMul(e_n, w_qkv)  q0, k0, v = Split<axis = -1{", num_outputs = 3" * (opset >= 18)}>(qkv)
        apart = Concat<axis = 0>(b, n, heads)  q1 = Reshape(q0, apart)  k1 = Reshape(k0, apart)  v2 = Reshape(v, apart)
        q = Transpose<perm = [0, 2, 1, 3]>(q1)  k = Transpose<perm = [0, 2, 3, 1]>(k1)
        values = Transpose<perm = [0, 2, 1, 3]>(v2)
        s0 = MatMul(q, k)  s1 = Div(s0, two)  s2 = Add(s1, penalty)  p = Softmax<axis = 3>(s2)
        c0 = MatMul(p, values)  c1 = Transpose<perm = [0, 2, 1, 3]>(c0)  c2 = Reshape(c1, merged)
        a = Add(c2, e_n)  {normalise(opset, "a")}
        f = MatMul(a_n, w_up)  {"activated = Gelu(f)" if opset >= 20 else gelu}
        down = MatMul(activated, w_down)  y = Add(down, a_n)
        first = Gather<axis = 1>(y, i0)  projected = Gemm<transB = 1>(first, w_pool, bias)  pooled = Tanh(projected)
    }}"""
    shapes = {
        "words": (VOCABULARY, WIDTH),
        "places": (POSITIONS + 1, WIDTH),
        "gain": (WIDTH,),
        "bias": (WIDTH,),
        "w_qkv": (WIDTH, 3 * WIDTH),
        "w_up": (WIDTH, 35),
        "w_down": (35, WIDTH),
        "w_pool": (WIDTH, WIDTH),
    }
    random = np.random.default_rng(opset)
    weights: dict[str, Any] = {name: random.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}
    return save(folder, opset, graph, {**weights, "all_positions": np.arange(POSITIONS)[None]})


def padded_tokens(batch: int, length: int, vocabulary: int) -> dict[str, Any]:
    random = np.random.default_rng(length)
    lengths = [length, *random.integers(1, length + 1, batch - 1)]
    mask = (np.arange(length) < np.array(lengths)[:, None]).astype(np.int64)
    return {"input_ids": random.integers(1, vocabulary, mask.shape) * mask, "attention_mask": mask}


@pytest.mark.parametrize("mode", [*MODES, "cuda"])
@pytest.mark.parametrize(("batch", "length"), [(1, 1), (1, 17), (3, 8), (2, POSITIONS)])
@pytest.mark.parametrize("opset", [11, 20])
def test_encoder(opset: int, batch: int, length: int, mode: str, tmp_path: Path) -> None:
    compare(save_encoder(tmp_path, opset), padded_tokens(batch, length, VOCABULARY), tmp_path, mode, 2e-5)


@pytest.mark.skipif(not IN_FULL, reason="it needs a download")
@pytest.mark.parametrize(
    ("batch", "length", "mode"),
    [
        (2, 5, "eager"),
        (2, 7, "cuda"),
        *((*size, "compiled") for size in [(1, 1), (1, 128), (3, 37), (8, 16), (2, 512)]),
    ],
)
def test_minilm(batch: int, length: int, mode: str, tmp_path: Path) -> None:
    from huggingface_hub import hf_hub_download

    feeds = padded_tokens(batch, length, 30522)
    feeds["token_type_ids"] = feeds["input_ids"] % 2
    compare(Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")), feeds, tmp_path, mode, 1e-4)


X = np.linspace(-3, 4, 24, dtype=np.float32).reshape(2, 3, 4)


def save_nodes(folder: Path, opset: int, nodes: str) -> Path:
    return save(folder, opset, f"(float[a, b, 4] x) => (y) {{ {nodes} }}")


def ints(name: str, *values: int) -> str:
    return f"{name} = Constant<value = int64[{len(values)}] {{{', '.join(map(str, values))}}}>() "


# ONNX's own tests use each op's newest form alone.
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis = 0>(x)"),
        (9, "y = Clip<min = -1.0>(x)"),
        (9, "y = Slice<starts = [1, -3], ends = [1000, -1], axes = [0, 2]>(x)"),
        (9, "y = Pad<pads = [0, 1, -1, 1, -2, 2], value = 7.0>(x)"),
        (9, "y = Dropout<ratio = 0.3>(x)"),
        (11, "z, y = Split<axis = 1, split = [1, 2]>(x)"),
        (11, "z = Unsqueeze<axes = [-1, 0]>(x)  y = Squeeze<axes = [0]>(z)"),
        (11, "y = ReduceSum<axes = [0, -1], keepdims = 0>(x)"),
        (13, "y = ReduceMax<axes = [1]>(x)"),
        (13, ints("s", -9) + ints("e", -99) + ints("k", 1) + ints("d", -1) + "y = Slice(x, s, e, k, d)"),
        (13, "two = Constant<value_int = 2>()  y = Pow(x, two)"),
        (13, ints("e", -1, 0, 3, 5) + "y = Pow(x, e)"),
        (13, "w = Constant<value_floats = [1.0, 2.0, 3.0, 4.0]>()  y = MatMul(x, w)"),
        (15, "n = Shape<start = 1, end = 2>(x)" + ints("r", -1) + "s = Concat<axis = 0>(r, n)  y = Reshape(x, s)"),
        (13, "n = Size(x)  k = Constant<value_int = 5>()  r = Range(k, n, k)  y = Cast<to = 1>(r)"),
    ],
)
def test_form(opset: int, nodes: str, mode: str, tmp_path: Path) -> None:
    compare(save_nodes(tmp_path, opset, nodes), {"x": X}, tmp_path, mode, 1e-5 if "Pow" not in nodes else 1e-3)


def test_opset_6_broadcasts_at_an_axis(tmp_path: Path) -> None:
    path = save_nodes(tmp_path, 6, "w = Constant<value = float[3] {1, 2, 3}>()  y = Sub<broadcast = 1, axis = 1>(x, w)")
    assert_same(run_model(path, {"x": X}, tmp_path, "--eager")["y"], X - np.array([[1], [2], [3]], np.float32))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("opset", "nodes", "message"),
    [
        (13, "a = Nil(x)  b = my.Op(a)  y = Nil(b)", r"node 'a': unsupported ops \(opset 13\): ai.onnx.Nil, my.Op\n"),
        (13, "y = If<then_branch = t () => (z) { z = Nil(x) }>(x)", "13.: ai.onnx.Nil\n"),
        (5, "y = Relu(x)", "opset 5 is not supported"),
        (13, "y = Gelu(x)", "does not exist in opset 13"),
        (13, "y = Relu<leak = 1>(x)", "model.onnx: node 'y': Relu: attribute 'leak' is not supported"),
        (13, "y = ReduceSum<axes = [1]>(x)", "attribute 'axes' is not supported in opset 13"),
        (13, ints("k", 1) + "y = ReduceMean(x, k)", "input 1 is not supported in opset 13"),
        (13, "y = Softmax<axis = 1.0>(x)", "attribute 'axis' has the wrong type"),
        (20, 'y = Gelu<approximate = "cubic">(x)', "approximate 'cubic' is not supported"),
        (13, "y = Cast<to = 22>(x)", "element type int4 is not supported"),
        (13, "y = Add(x)", "input 1 is missing"),
        (13, "y = Add(x, z)", "'z' is not an input"),
        (13, "y = Relu(x)  y = Relu(x)", "'y' is defined twice"),
        (13, "n = NonZero(x)  y = Reshape(x, n)", "Reshape: a tensor cannot have more than 16 axes"),
        (13, ints("i", -1, -4) + "y = Gather<axis = 1>(x, i)", r"node 'y': Gather: .* is -4, .* \[-3, 3\)"),
    ],
)
def test_refusal(opset: int, nodes: str, message: str, mode: str, tmp_path: Path) -> None:
    with pytest.raises(RefusalError, match=message):
        run_model(save_nodes(tmp_path, opset, nodes), {"x": X}, tmp_path, *MODES[mode])


def test_signature(tmp_path: Path) -> None:
    graph = "(float[n, ?, 4] x, float[4] w) => (y) { y = Add(x, w) }"
    text = tengra("info", save(tmp_path, 13, graph, {"w": X[0, 0]}))
    assert text == "input  x: f32[n, _0, 4]\noutput y: f32[n, _0, 4]\n"


SUM_ALONG = """(float[] x, int64[n] axes, float[1] bias) => (y) <float[1] bias = {0}> {
    s = ReduceSum<keepdims = 0>(x, axes)  y = Add(s, bias) }"""


def test_a_run_is_compiled_for_its_ranks_axes_and_overrides(tmp_path: Path) -> None:
    path, axes = save(tmp_path, 13, SUM_ALONG), np.array([0, 2])
    assert_same(run_model(path, {"x": X, "axes": axes}, tmp_path)["y"], X.sum((0, 2)), atol=1e-5)
    assert "input  x: f32[...]\n" in tengra("info", path)
    with pytest.raises(RefusalError, match="missing input 'axes'"):
        run_model(path, {"x": X}, tmp_path)
    path = save(tmp_path, 13, "(float[n] x, float[1] w) => (y) <float[1] w = {1}> { y = Add(x, w) }")
    assert tengra("run", path, "-i", "x=[1]", "-i", "w=[5]") == tengra("run", path, "-i", "x=[5]")


def test_a_library_asks_for_ranks_and_axes(tmp_path: Path) -> None:
    command = ["compile", save(tmp_path, 13, SUM_ALONG), "-o", tmp_path / "sum", "--shared", "--cpu", "native"]
    with pytest.raises(RefusalError, match="input 'x' has no rank: give its shape"):
        tengra(*command)
    with pytest.raises(RefusalError, match=r"(?s)ReduceSum: .*'axes'.* with -i NAME=VALUE"):
        tengra(*command, "--shape", "x=2x3x4")
    tengra(*command, "--shape", "x=2x3x4", "-i", "axes=[1]")
    assert_same(run_model(tmp_path / "libsum.so", {"x": X}, tmp_path)["y"], X.sum(1), atol=1e-5)


@pytest.mark.parametrize("element", ["float[n]", "float[]"])
def test_a_sequence_is_ragged(element: str, tmp_path: Path) -> None:
    path = save(tmp_path, 13, f"(seq({element}) s) => (y) {{ y = SequenceErase(s) }}")
    assert "[[1.0, 2.0], [3.0]]".replace(" ", "") in "".join(tengra("run", path, "-i", "s=[[1, 2], [3], []]").split())


def test_a_text_model_calls_one_beside_it(tmp_path: Path) -> None:
    save(tmp_path, 13, "(float[n, m, 4] a, float[] b) => (y, z) { y = Sub(a, b)  z = Neg(b) }")
    (tmp_path / "both.tg").write_text(
        'input x: f32[n, 3, 4]\ny, z = call_model("model.onnx", [abs(x), x], names=["b", "a"])\noutput sum = y + z\n'
    )
    assert_same(run_model(tmp_path / "both.tg", {"x": X}, tmp_path)["sum"], X - abs(X) - abs(X))


def save_with_external_data(folder: Path) -> Path:
    folder.mkdir()
    graph = "() => (y) { y = Add(v, w) }"
    return save(folder, 13, graph, {"v": X, "w": 2 * X}, save_as_external_data=True, location="data", size_threshold=0)


def test_external_data(tmp_path: Path) -> None:
    path = save_with_external_data(tmp_path / "store")
    assert_same(run_model(path, {}, tmp_path, "--eager")["y"], X + 2 * X)
    for name in ["model.onnx", "data"]:
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        (tmp_path / "snapshot" / name).symlink_to(path.with_name(name))
    assert_same(run_model(tmp_path / "snapshot/model.onnx", {}, tmp_path, "--eager")["y"], X + 2 * X)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("location", "../model2/data", "outside the model's folder"),
        ("location", "{folder}/model2/data", "outside the model's folder"),
        ("location", "link", "outside the model's folder"),
        ("location", "absent", "cannot read external data"),
        ("offset", "97", "ends before"),
        ("offset", "9" * 30, "ends before"),
        ("offset", "-1", "offset is '-1'"),
        ("length", "4", "has 4 bytes"),
    ],
)
def test_bad_external_data(key: str, value: str, message: str, tmp_path: Path) -> None:
    path = save_with_external_data(tmp_path / "model")
    path.with_name("link").symlink_to(save_with_external_data(tmp_path / "model2").with_name("data"))
    model = onnx.load(path, load_external_data=False)
    next(e for e in model.graph.initializer[0].external_data if e.key == key).value = value.format(folder=tmp_path)
    path.write_bytes(model.SerializeToString())
    with pytest.raises(RefusalError, match=f"initializer 'v': .*{message}"):
        tengra("info", path)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("first", [2, -1, -9])
def test_branches_use_outer_values(first: int, mode: str, tmp_path: Path) -> None:
    graph = """(float[n] x) => (float[m] y) <float zero = {0}, float two = {2}> {
        total = ReduceSum<keepdims = 0>(x)  least = ReduceMin<keepdims = 0>(x)
        is_positive = Greater(total, zero)  has_negative = Less(least, zero)
        z = If<then_branch = a () => (float[m] r) {
                   r = If<then_branch = c () => (float[m] s) { s = Mul(x, two) },
                          else_branch = d () => (float[m] s) { s = Concat<axis = 0>(x, x) }>(has_negative) },
               else_branch = b () => (float[m] r) { r = Sub(x, two) }>(is_positive)
        y = Add(z, two) }"""
    compare(save(tmp_path, 13, graph), {"x": np.array([first, 1, 3], np.float32)}, tmp_path, mode, 0)
