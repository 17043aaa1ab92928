"""Damaged and hostile models are refused at load, in good order, whatever they claim."""

import os
import random
import resource

import onnx
import onnx.parser
import pytest
from onnx_damage import assert_loads_or_explains, damage_a_field

import tengra as tf

MUTATIONS = 20000 if "TENGRA_TEST_FULL" in os.environ else 500
HEADER = '<ir_version: 10, opset_import: ["": 18, "my": 1]> g'

MODELS = [
    """(float[n, 4] x, int64 most, seq(float[k]) rows) => (y, z, w) <bool yes = {1}, int64[2] sizes = {1, 3}> {
        s = SplitToSequence<axis = 1>(x, sizes)
        t, y = Loop(most, yes, s) <body = b (i, c, u) => (c, v, e) {
            e = my.F<slope = 0.5>(x)  v = SequenceInsert(u, e, i) }>
        z = ConcatFromSequence<axis = 1>(t)  w = SequenceMap(rows) <body = m (r) => (q) { q = Neg(r) }> }
    <domain: "my", opset_import: ["": 18]> F <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }""",
    """(float[2, 3] x, bool c, optional(float[3]) o) => (y, z) <float[3] start = {1, 2, 3}> {
        last, y = Scan(start, x) <num_scan_inputs = 1, scan_output_axes = [1],
            body = b (s, e) => (t, t) { t = Add(s, e) }>
        p = If(c) <then_branch = a () => (r) { r = Optional(last) }, else_branch = d () => (r) { r = Identity(o) }>
        z = OptionalGetElement(p) }""",
    """(float[n, 1, 4, 4] x) => (y, z) <float[1, 1, 2, 2] w = {1, 2, 3, 4}, int64[2] shape = {0, -1},
        int64[2] twice = {1, 2}, int64[1] k = {2}, int64[4] pads = {0, 1, 0, 1}> {
        c = Conv<strides = [1, 1], pads = [1, 1, 1, 1], dilations = [1, 1], group = 1>(x, w)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)  r = Reshape(p, shape)  t = Tile(r, twice)
        u = Pad(t, pads)  a, b = Split<axis = 1, num_outputs = 2>(u)  y, z = TopK(a, k) }""",
]


@pytest.fixture(autouse=True)
def bounded_memory():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 400 << 10


def parse(text):
    return onnx.parser.parse_model(f"{HEADER} {text}")


@pytest.mark.parametrize("index", range(len(MODELS)))
def test_mutations(index):
    chance, contents = random.Random(index), parse(MODELS[index]).SerializeToString()
    assert tf.onnx.load(contents).outputs["y"].dtype == tf.float32
    for _ in range(MUTATIONS):
        model = onnx.ModelProto.FromString(contents)
        for _ in range(chance.randint(1, 2)):
            damage_a_field(model, chance)
        assert_loads_or_explains(model.SerializeToString())
        damaged = bytearray(contents)
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        assert_loads_or_explains(bytes(damaged))


def with_functions(count, body):
    header = '<domain: "my", opset_import: ["": 18, "my": 1]>'
    functions = "".join(f"{header} F{i} (x) => (y) {{ {body.format(next=f'my.F{i + 1}')} }}" for i in range(count))
    return parse(f"(float[2] x) => (y) {{ y = my.F0(x) }} {functions} {header} F{count} (x) => (y) {{ y = Neg(x) }}")


GROWING_LOOP = """n = Constant<value_int = 2>()  e = Constant<value_floats = [1.0]>()
    y = Loop(n, "", e) <body = b (i, c, v) => (c, w) {{ u = {next}(v)  w = Concat<axis = 0>(v, u) }}>"""


@pytest.mark.parametrize(
    ("count", "body", "message"),
    [
        (1, "y = my.F0(x)", "function 'F0' calls itself"),
        (200, "y = {next}(x)", "nest more than 100 deep"),
        (60, "t = {next}(x)  y = {next}(t)", "expand beyond the limit"),
        (25, GROWING_LOOP, "too many nested loops"),
    ],
)
def test_functions_that_never_end(count, body, message):
    with pytest.raises(tf.errors.OpError, match=message):
        tf.onnx.load(with_functions(count, body).SerializeToString())


def field_header(number, length):
    header = bytearray([number << 3 | 2])
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length])


def test_subgraphs_that_nest_deeply():
    headers, length = [], 0
    for number in [6, 5, 1] * 30000 + [7]:  # an attribute's graph, a node's attribute, a graph's node; a model's graph
        headers.append(field_header(number, length))
        length += len(headers[-1])
    opset = onnx.ModelProto(opset_import=[onnx.helper.make_opsetid("", 18)]).SerializeToString()
    with pytest.raises(tf.errors.UnimplementedError, match="nest more than 100 deep"):
        tf.onnx.load(opset + b"".join(reversed(headers)))
