"""ONNX's network ops against ONNX Runtime, in the corners that ONNX's own tests leave out."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import tengra as tf
from tengra.onnx import backend

RANDOM = np.random.default_rng(0)


def weights(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def ints(*values):
    return np.array(values, np.int64)


def recurrent(gates, directions):
    rows = gates * 5
    return {
        "x": (6, 3, 4),
        "w": weights(directions, rows, 4),
        "r": weights(directions, rows, 5),
        "b": weights(directions, 2 * rows),
        "n": np.array([6, 0, 2], np.int32),
        "h": (directions, 3, 5),
        "c": (directions, 3, 5),
        "p": weights(directions, 15),
    }


def resize(attributes, scales=None, sizes=None, shape=(2, 3, 7, 10)):
    node = f'y = Resize<{attributes.replace("transform", "coordinate_transformation_mode")}>(x, "", '
    if sizes:
        return 19, node + '"", s)', {"x": shape, "s": ints(*shape[:2], *sizes)}
    return 19, node + "s)", {"x": shape, "s": floats(1, 1, *scales)}


REGIONS = {
    "x": (2, 3, 9, 11),
    "r": floats([0, 0, 20, 16], [3.3, 1, 5.1, 14], [-6, -5, 30, 9], [8, 8, 8, 8]),
    "i": ints(1, 0, 1, 0),
}
CORNERS = weights(2, 40, 2)
BOXES = {"b": np.concatenate([CORNERS, CORNERS + weights(2, 40, 2)], -1), "s": (2, 3, 40)}
HEADS = {"q": (2, 4, 3, 8), "k": (2, 2, 3, 8), "v": (2, 2, 3, 6), "pk": (2, 2, 4, 8), "pv": (2, 2, 4, 6)}

# An opset, a node, and for each input the shape of random floats, or a constant.
CASES = [
    (12, "y = Celu<alpha = 0.7>(x)", {"x": (3, 20)}),
    (16, "y = PRelu(x, s)", {"x": (2, 3, 4), "s": weights(3, 1)}),
    (21, "y = GroupNormalization<num_groups = 2>(x, s, b)", {"x": (2, 6, 5), "s": weights(6), "b": weights(6)}),
    (17, "y = InstanceNormalization(x, s, b)", {"x": (2, 3, 2, 3, 4), "s": (3,), "b": (3,)}),
    (13, "y = LRN<size = 3, alpha = 0.5>(x)", {"x": (2, 5, 3, 3)}),
    (18, "y = LpPool<kernel_shape = [3], strides = [2], p = 3, ceil_mode = 1>(x)", {"x": (2, 3, 10)}),
    (17, "y = AveragePool<kernel_shape = [99, 99], strides = [99, 99], ceil_mode = 1>(x)", {"x": (2, 3, 7, 5)}),
    (17, "y, i = MaxPool<kernel_shape = [20], strides = [20], pads = [2, 1], ceil_mode = 1>(x)", {"x": (2, 3, 7)}),
    (17, "y = GlobalLpPool<p = 1>(x)", {"x": (2, 3, 4, 5)}),
    (17, "y, i = MaxPool<kernel_shape = [2, 3], pads = [1, 1, 1, 2], dilations = [2, 1]>(x)", {"x": (2, 3, 5, 6)}),
    (17, "y, i = MaxPool<kernel_shape = [2, 2, 2], storage_order = 1>(x)", {"x": (2, 2, 3, 4, 5)}),
    (
        17,
        "y = ConvTranspose<group = 2, strides = [2, 3], dilations = [2, 1], pads = [1, 0, 2, 1], "
        "output_padding = [1, 2]>(x, w, b)",
        {"x": (2, 4, 5, 3), "w": weights(4, 3, 3, 2), "b": weights(6)},
    ),
    (17, 'y = ConvTranspose<auto_pad = "SAME_LOWER", strides = [2]>(x, w)', {"x": (2, 3, 5), "w": weights(3, 1, 5)}),
    (
        18,
        "y = Col2Im<strides = [2, 1], pads = [1, 0, 0, 1]>(x, i, b)",
        {"x": (2, 12, 12), "i": ints(5, 5), "b": ints(2, 3)},
    ),
    (10, "y = Resize(x, s)", {"x": (2, 3, 7, 10), "s": floats(1, 1, 0.6, 1.7)}),
    (9, 'y = Upsample<mode = "linear">(x, s)', {"x": (2, 3, 4, 5), "s": floats(1, 1, 2, 1.5)}),
    (7, "y = Upsample<scales = [1.0, 1.0, 2.0, 3.0]>(x)", {"x": (2, 9, 4, 5)}),
    resize('nearest_mode = "floor", transform = "asymmetric"', sizes=(23, 14), shape=(1, 9, 7, 6)),
    resize('mode = "linear", transform = "pytorch_half_pixel"', scales=(2.3, 0.7)),
    resize('mode = "linear", transform = "align_corners"', sizes=(1, 17), shape=(1, 9, 7, 6)),
    resize('mode = "cubic", exclude_outside = 1, cubic_coeff_a = -0.5', scales=(1.5, 0.75)),
    resize('mode = "cubic", antialias = 1', sizes=(3, 4)),
    (
        16,
        'y = GridSample<mode = "bicubic", padding_mode = "reflection">(x, g)',
        {"x": (2, 3, 4, 5), "g": 3 * weights(2, 6, 7, 2)},
    ),
    (
        20,
        'y = GridSample<padding_mode = "border", align_corners = 1>(x, g)',
        {"x": (2, 3, 4, 1, 5), "g": (2, 3, 2, 4, 3)},
    ),
    (10, "y = RoiAlign<output_height = 2, output_width = 3, spatial_scale = 0.5>(x, r, i)", REGIONS),
    (16, 'y = RoiAlign<mode = "max", output_height = 3, output_width = 2, spatial_scale = 0.5>(x, r, i)', REGIONS),
    (
        17,
        "y = MaxRoiPool<pooled_shape = [2, 3], spatial_scale = 0.5>(x, r)",
        {"x": REGIONS["x"], "r": np.insert(REGIONS["r"], 0, REGIONS["i"], 1)},
    ),
    (11, "y = NonMaxSuppression(b, s, n, o, t)", {**BOXES, "n": ints(9), "o": floats(0.1), "t": floats(0.3)}),
    (11, "y = NonMaxSuppression(b, s, n, o, t)", {**BOXES, "n": ints(9), "o": floats(0.1), "t": floats(99)}),
    (
        14,
        'y, yh = RNN<hidden_size = 5, direction = "reverse", activations = ["LeakyRelu"], '
        "activation_alpha = [0.3]>(x, w, r, b, n, h)",
        recurrent(1, 1),
    ),
    (14, 'y, yh = GRU<hidden_size = 5, direction = "bidirectional">(x, w, r, b, n, h)', recurrent(3, 2)),
    (14, "y, yh = GRU<hidden_size = 5, linear_before_reset = 1, clip = 0.6>(x, w, r, b)", recurrent(3, 1)),
    (14, 'y, yh, yc = LSTM<hidden_size = 5, direction = "bidirectional">(x, w, r, b, n, h, c, p)', recurrent(4, 2)),
    (7, 'y, yh, yc = LSTM<hidden_size = 5, clip = 0.4, input_forget = 1>(x, w, r, b, "", h, c)', recurrent(4, 1)),
    (23, "y, yk, yv = Attention<is_causal = 1>(q, k, v, m, pk, pv)", {**HEADS, "m": weights(2, 1, 3, 7) > -0.7}),
    (
        23,
        "y = RotaryEmbedding<num_heads = 2, interleaved = 1, rotary_embedding_dim = 4>(x, c, s, p)",
        {"x": (2, 3, 12), "c": weights(9, 2), "s": weights(9, 2), "p": ints([0, 1, 2], [8, 4, 4])},
    ),
    (
        13,
        "y, p = SoftmaxCrossEntropyLoss<ignore_index = -100>(x, l, w)",
        {"x": (2, 4, 3), "l": ints([0, -100, 3], [2, 2, -100]), "w": weights(4) + 2},
    ),
]


def model_of(opset, text, inputs, is_symbolic):
    node = onnx.parser.parse_node(text)
    feeds = {name: 2 * weights(*given) for name, given in inputs.items() if isinstance(given, tuple)}
    feeds = {name: feeds[name] for name in node.input if name in feeds}
    graph = helper.make_graph(
        [node],
        "g",
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * x.ndim if is_symbolic else x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
        [numpy_helper.from_array(inputs[name], name) for name in node.input if name and name not in feeds],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), feeds


def run(opset, text, inputs, is_symbolic=False):
    model, feeds = model_of(opset, text, inputs, is_symbolic)
    return model, feeds, backend.prepare(model).run(list(feeds.values()))


@pytest.mark.parametrize(("opset", "text", "inputs"), CASES, ids=[text.split("= ")[1][:20] for _, text, _ in CASES])
def test_symbolic_sizes_give_the_answer_of_onnx_runtime(opset, text, inputs):
    model, feeds, outputs = run(opset, text, inputs, is_symbolic=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    for output, expected in zip(outputs, session.run(None, feeds), strict=True):
        np.testing.assert_allclose(output, expected, rtol=1e-4, atol=2e-5, strict=True)


def test_dropout_in_training_drops_its_share_and_scales_the_rest():
    inputs = {"x": (100, 100), "r": np.array(0.25, np.float32), "t": np.array(True)}
    _, feeds, (y, mask) = run(13, "y, m = Dropout(x, r, t)", inputs)
    assert abs(mask.mean() - 0.75) < 0.02
    np.testing.assert_allclose(y, feeds["x"] * mask / 0.75, rtol=1e-6)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (resize('mode = "linear", transform = "align_corners"', scales=(0.5, 1)), "releases differ"),
        (resize('mode = "linear"', scales=(0, 1)), "must be positive"),
        ((16, "y = RoiAlign(x, r, i)", {**REGIONS, "i": ints(0, 0, 2, 0)}), "element 2 of the batch indices is 2"),
        ((14, "y = GRU(x, w, r, b, n)", {**recurrent(3, 1), "x": (5, 3, 4)}), "element 0 of sequence_lens is 6"),
        ((14, "y = LSTM(x, w, r)", recurrent(3, 1)), "LSTM: .*W"),
        ((13, "y = NegativeLogLikelihoodLoss(x, l)", {"x": (2, 4), "l": ints(1, 4)}), "element 1 of the labels is 4"),
        ((23, "y = Attention(q, k, v)", {**HEADS, "q": (2, 3, 3, 8)}), "does not divide into 2"),
    ],
)
def test_what_cannot_be_answered_is_explained(case, message):
    with pytest.raises(tf.errors.OpError, match=message):
        run(*case)
