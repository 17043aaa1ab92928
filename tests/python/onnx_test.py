"""What ONNX models have beside plain ops: functions, loops, sequences, optionals, and what only a call decides."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import tengra as tf
from tengra.onnx import backend

X = np.linspace(-3, 4, 24, dtype=np.float32).reshape(2, 3, 4)


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]> g {text}')


def load(text, opset=18):
    return tf.onnx.load(parse(text, opset).SerializeToString())


def assert_same(actual, expected):
    if isinstance(expected, list):
        for mine, theirs in zip(actual, expected, strict=True):
            assert_same(mine, theirs)
    elif expected is None:
        assert actual is None
    else:
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)


def compare(model, *calls):
    """One prepared model serves each call as ONNX Runtime does."""
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    prepared = backend.prepare(model)
    for call in calls:
        feeds = {name: x if isinstance(x, list) else np.asarray(x) for name, x in call.items()}
        assert_same(prepared.run(feeds), session.run(None, feeds))


def ints(*values):
    return np.array(values, np.int64)


def test_axes_and_ranks_may_arrive_with_the_call():
    model = parse("(float[] x, int64[n] axes) => (float[] y) { y = ReduceSum<keepdims = 0>(x, axes) }")
    compare(model, *({"x": x, "axes": axes} for x in [X, X[0], X[:1]] for axes in [ints(0), ints(-1, 0), ints(1)]))


def test_reshape_takes_zero_and_minus_one_at_run_time():
    model = parse("(float[a, b, c] x, int64[n] shape) => (float[] y) { y = Reshape(x, shape) }")
    compare(model, *({"x": X, "shape": ints(*s)} for s in [(0, -1), (-1, 0), (4, 6), (0, 0, 2, -1), (-1,)]))
    model = parse("(float[a, b] x, float[c, d] like) => (float[] y) { s = Shape(like)  y = Reshape(x, s) }")
    compare(model, {"x": X[0], "like": X[0, :0]}, {"x": X[0], "like": X[:, :, :2].reshape(2, 6)})


@pytest.mark.parametrize("name", ["ragged", "_0", "past + 1"])
def test_a_size_may_have_any_name(name):
    model = parse("(float[?, ?] x) => (float[] y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = name
    compare(model, {"x": X[0]})


def test_an_initializer_is_a_default():
    model = load("(float[2] w, float[n, 2] x) => (y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    assert (list(model.inputs), list(model.inputs_with_defaults)) == (["x"], ["w"])
    assert model(x=[[1, 1]])["y"].numpy().tolist() == [[2, 3]]
    assert model(x=[[1, 1]], w=[5, 6])["y"].numpy().tolist() == [[6, 7]]


FUNCTIONS = """(float[a, b, c] x) => (float[] y, float[] z, float[] w) {
    y = my.Twice<slope = 0.5>(x)  z = my.Twice(x)  w = my.Old(x) }
<domain: "my", opset_import: ["my": 1]> Twice <slope: float = 0.25> (x) => (y) {
    t = my.Leak<alpha: float = @slope>(x)  y = my.Leak(t) }
<domain: "my", opset_import: ["": 18]> Leak <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }
<domain: "my", opset_import: ["": 11]> Old (x, unused) => (y) { y = ReduceSum<axes = [1]>(x) }"""


def test_functions_have_attributes_defaults_and_opsets_of_their_own():
    y, z, w = backend.run_model(parse(FUNCTIONS), X)
    assert_same([y, z, w], [np.where(X < 0, X * 0.005, X), np.where(X < 0, X * 0.0025, X), X.sum(1, keepdims=True)])


def test_an_overload_picks_its_function():
    model = parse(
        """(float[n] x) => (y) { y = my.F(x) }
        <domain: "my", opset_import: ["": 18]> F (x) => (y) { y = Abs(x) }
        <domain: "my", opset_import: ["": 18]> F (x) => (y) { y = Neg(x) }"""
    )
    model.functions[1].overload = model.graph.node[0].overload = "negated"
    assert backend.run_model(model, np.float32([2])).y.tolist() == [-2]


def test_loop_values_may_grow_and_stop_early():
    model = parse("""(float[2] x, int64 most, float limit) => (float[n] grown, float[m] sums) <bool yes = {1}> {
        grown, sums = Loop(most, yes, x) <body = b (int64 i, bool c, float[k] v) => (bool d, float[l] w, float s) {
            w = Concat<axis = 0>(v, x)  s = ReduceSum<keepdims = 0>(w)  d = Less(s, limit) }> }""")
    compare(model, *({"x": np.float32([1, 2]), "most": n, "limit": np.float32(10)} for n in [1, 2, 9]))


def test_a_counted_loop_has_a_known_count_of_rows():
    model = load("""(float[3] x) => (last, steps) <int64 most = {4}> {
        last, steps = Loop(most, "", x) <body = b (i, c, v) => (c, w, v) { w = Add(v, v) }> }""")
    assert model.outputs["steps"].shape == [4, 3]
    assert model(x=[1, 2, 3])["steps"].numpy()[:, 0].tolist() == [1, 2, 4, 8]
    x = tf.ones([3])
    with tf.GradientTape() as tape:
        tape.watch(x)
        steps = model(x=x)["steps"]
    assert tape.gradient(steps, x).numpy().tolist() == [15] * 3


def test_scan_follows_axes_and_directions():
    model = parse("""(float[a, b] start, float[a, b, n] x, float[n] k) => (float[] last, float[] y) {
        last, y = Scan(start, x, k) <num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
            scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[a, b] s, float[a, b] e, float f) => (float[a, b] t, float[a, b] u) {
                p = Mul(s, f)  t = Add(p, e)  u = Neg(t) }> }""")
    compare(model, {"start": X[..., 0], "x": X, "k": X[0, 0]})


def test_scan_of_opset_8_takes_lengths():
    text = """(int64[2] lengths, float[2, 4] start, float[2, 3, 4] x) => (float[2, 4] last, float[2, 3, 4] y) {
        last, y = Scan(lengths, start, x) <num_scan_inputs = 1, directions = [1],
            body = b (float[4] s, float[4] e) => (float[4] t, float[4] u) { t = Add(s, e)  u = Neg(t) }> }"""
    compare(parse(text, 8), {"lengths": ints(2, 3), "start": X[:, 0], "x": X})


def test_branches_may_differ_in_rank():
    model = parse("""(float[n, m] x) => (float[] y) <int64[1] one = {1}> {
        m = Shape<start = 1>(x)  is_one = Equal(m, one)
        y = If(is_one) <then_branch = a () => (float[] r) { r = Squeeze(x, one) },
                        else_branch = b () => (float[] r) { r = Identity(x) }> }""")
    compare(model, {"x": X[0]}, {"x": X[0, :, :1]}, {"x": X[0, :2]})


def test_sizes_that_decide_a_branch_decide_its_shape():
    model = parse("""(float[n] x) => (float[] y) <int64 two = {2}> { n = Size(x)  is_short = Less(n, two)
        z = If(is_short) <then_branch = a () => (float[] r) { r = Identity(x) },
                          else_branch = b () => (float[] r) { r = Concat<axis = 0>(x, x) }>
        y = Squeeze(z) }""")
    compare(model, *({"x": X[0, 0, :n]} for n in [3, 1, 0, 2]))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_sequences_of_a_length_that_only_a_run_knows(axis):
    model = parse(f"""(float[a, b, c] x, int64[n] sizes, int64 at, int64 most)
        => (seq(float[]) pieces, float[] one, float[] joined, float[] stacked, seq(float[]) even, int64 count) {{
        pieces = SplitToSequence<axis = {axis}>(x, sizes)  one = SequenceAt(pieces, at)
        fewer = SequenceErase(pieces, at)  more = SequenceInsert(fewer, x, at)  count = SequenceLength(more)
        joined = ConcatFromSequence<axis = {axis}>(more)  even = SplitToSequence<axis = {axis}>(x, most)
        slices = SplitToSequence<axis = {axis}, keepdims = 0>(x)
        stacked = ConcatFromSequence<axis = 1, new_axis = 1>(slices) }}""")
    x = np.arange(125, dtype=np.float32).reshape(5, 5, 5)
    compare(
        model, {"x": x, "sizes": ints(1, 4), "at": 0, "most": 2}, {"x": x, "sizes": ints(2, 1, 2), "at": -2, "most": 5}
    )


def test_a_loop_builds_a_sequence():
    model = parse("""(float[2, 3] x, int64 most) => (seq(float[]) all, float[n, 3] joined) <bool yes = {1}> {
        none = SequenceEmpty()
        all, last = Loop(most, yes, none, x) <body = b (int64 i, bool c, seq(float[]) s, float[k, 3] v)
            => (bool d, seq(float[]) t, float[l, 3] w) {
            d = Identity(c)  t = SequenceInsert(s, v)  w = Concat<axis = 0>(v, x) }>
        joined = ConcatFromSequence<axis = 0>(all) }""")
    compare(model, *({"x": X[:, :, 0], "most": most} for most in [1, 3]))


def test_a_sequence_is_a_ragged_tensor():
    model = load("""(seq(float[n, 2]) rows) => (sums) { sums = SequenceMap(rows) <body = b (r) => (s) {
        zero = Constant<value_ints = [0]>()  s = ReduceSum<keepdims = 0>(r, zero) }> }""")
    rows = tf.ragged.constant([[[1.0, 2], [3, 4]], [], [[5, 6]]], ragged_rank=1)
    assert model(rows=rows)["sums"].to_list() == [[4, 6], [0, 0], [5, 6]]
    model = load("(seq(float[n, m]) rows) => (same) { same = Identity(rows) }")
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be a dense tensor"):
        model(rows=tf.ragged.constant([[[1.0, 2], [3, 4, 5, 6]]]))


@pytest.mark.parametrize("at", [2, -3])
def test_a_position_out_of_range_is_an_error(at):
    model = load("(float[n] x, int64 at) => (y) { s = SequenceConstruct(x, x)  y = SequenceAt(s, at) }")
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"position {at} is out of range"):
        model(x=[1], at=at)


def test_an_optional_may_be_left_out():
    model = load("""(optional(float[n]) x) => (has, same) { has = OptionalHasElement(x)  same = Identity(x) }""")
    assert {name: x if x is None else x.numpy() for name, x in model().items()} == {"has": False, "same": None}
    assert model(x=[3])["has"] and model(x=[3])["same"] == 3


def test_a_branch_decides_whether_an_optional_has_its_value():
    model = load("""(float[n] x, bool c) => (y) {
        o = If(c) <then_branch = a () => (r) { r = Optional(x) }, else_branch = b () => (r) { r = Optional() }>
        y = OptionalGetElement(o) }""")
    assert model(x=[3], c=True)["y"] == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="has no value"):
        model(x=[3], c=False)


@pytest.mark.parametrize("indices", [ints(1, 5), ints([0, 1], [1, 2])])
def test_sparse_string_and_complex_initializers(indices):
    model = parse("() => (sparse, words, numbers) {}")
    values = numpy_helper.from_array(np.float32([7, 8]), "sparse")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 3]))
    model.graph.initializer.append(helper.make_tensor("words", TensorProto.STRING, [2], ["né".encode(), b""]))
    model.graph.initializer.append(helper.make_tensor("numbers", TensorProto.COMPLEX64, [2], [1 + 2j, 3j]))
    outputs = [x.tolist() for x in backend.run_model(model, [])]
    assert outputs == [[[0, 7, 0], [0, 0, 8]], ["né", ""], [1 + 2j, 3j]]


def test_a_model_is_called_within_a_function_and_differentiated():
    model = load("(float[n, 2] x) => (y) <float[2] w = {3, 4}> { s = Mul(x, x)  y = Mul(s, w) }")
    traces = []

    @tf.function
    def slope(x):
        traces.append(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x=model(x=x + 1)["y"])["y"]
        return tape.gradient(y, x)

    for rows in [1, 2, 3]:
        assert slope(tf.zeros([rows, 2])).numpy().tolist() == [[108, 256]] * rows
    assert len(traces) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="input 'x': axis 1 must have size 2"):
        slope(tf.zeros([1, 3]))


def test_the_backend_has_onnxs_interface():
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA:99")
    outputs = backend.run_node(helper.make_node("Clip", ["x", "", "most"], ["y"]), [X, np.float32(1)])
    assert outputs[0] is outputs["y"] and outputs.y.max() == 1
    assert not backend.is_compatible(parse("(float[n] x) => (y) { y = my.Absent(x) }"))
    with pytest.raises(tf.errors.UnimplementedError, match="in memory cannot have external data"):
        model = parse("() => (w) <float[2] w = {1, 2}> {}")
        model.graph.initializer[0].data_location = TensorProto.EXTERNAL
        backend.prepare(model)


def test_external_data_may_lie_beyond_4_gb(tmp_path):
    model = parse("() => (w) <float[2] w = {0, 0}> {}")
    weight, offset = model.graph.initializer[0], 2**32 + 3
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="data")
    weight.external_data.add(key="offset", value=str(offset))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with (tmp_path / "data").open("wb") as file:
        file.seek(offset)
        file.write(np.float32([5, 6]).tobytes())
    assert tf.onnx.load(tmp_path / "model.onnx")()["w"].numpy().tolist() == [5, 6]
