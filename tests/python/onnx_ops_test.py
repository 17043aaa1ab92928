"""ONNX's math, indexing, string and quantised ops beyond its own suite: other opsets, types, axes and empty tensors,
compiled with symbolic sizes, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import tengra as tf
from tengra.onnx import backend

RANDOM = np.random.default_rng(0)


def floats(*shape, dtype=np.float32):
    return RANDOM.normal(size=shape).astype(dtype)


def integers(low, limit, *shape, dtype=np.int64):
    return RANDOM.integers(low, limit, shape).astype(dtype)


def u8(*shape):
    return integers(0, 256, *shape, dtype=np.uint8)


def i8(*shape):
    """Of 7 bits, since some of ONNX Runtime's kernels saturate sums of pairs."""
    return integers(-64, 64, *shape, dtype=np.int8)


def scales(*shape, around=0.02):
    return np.asarray(around * (1 + RANDOM.random(shape)), np.float32)


def strings(values):
    return np.array(values, object)


def fixed(value, dtype=None):
    """An initializer."""
    return numpy_helper.from_array(np.asarray(value, dtype))


def model_of(op, opset, inputs, outputs=1, **attributes):
    """Gives the model, and what it is to be fed."""
    domain, _, op = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph([helper.make_node(op, names, results, domain=domain, **attributes)], op, [], [])
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    feed = {name: x for name, x in zip(names, inputs, strict=True) if isinstance(x, np.ndarray)}
    for name, x in zip(names, inputs, strict=True):
        if name in feed:
            dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
            graph.input.append(helper.make_tensor_value_info(name, dtype, [None] * x.ndim))
        elif name:
            graph.initializer.append(x)
            graph.initializer[-1].name = name
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)], ir_version=10), feed


def onnx_runtime(model, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def reference(model, feed):
    """For what ONNX Runtime lacks."""
    return ReferenceEvaluator(model).run(None, feed)


def case(op, *arguments, judge=onnx_runtime, **attributes):
    return pytest.param(*model_of(op, *arguments, **attributes), judge, id=op)


GRAMS = {"min_gram_length": 1, "max_gram_length": 3, "ngram_counts": [0, 2, 8], "ngram_indexes": [6, 0, 1, 2, 3, 5, 4]}
FEATURES = RANDOM.choice([0, 1, 2, 3, np.nan], (60, 3)).astype(np.float32)
TREES = {
    "n_targets": 3,
    "tree_roots": [0, 4],
    "nodes_modes": fixed([0, 1, 6, 3, 2, 4, 5, 6], np.uint8),
    "nodes_featureids": [0, 1, 2, 1, 2, 0, 1, 0],
    "nodes_splits": fixed([1, 2, 0, 1, 2, 3, 0, 0], np.float32),
    "nodes_missing_value_tracks_true": [1, 0, 0, 1, 0, 1, 0, 1],
    "nodes_truenodeids": [1, 0, 3, 3, 5, 5, 7, 8],
    "nodes_trueleafs": [0, 1, 0, 1, 0, 1, 0, 1],
    "nodes_falsenodeids": [2, 1, 2, 4, 6, 6, 7, 9],
    "nodes_falseleafs": [0, 1, 1, 1, 0, 1, 1, 1],
    "membership_values": fixed([3, 0, np.nan, 1, 3, np.nan], np.float32),
    "leaf_targetids": [0, 1, 2, 0, 1, 2, 0, 1, 2, 0],
    "leaf_weights": fixed(floats(10)),
}
ML = "ai.onnx.ml."
POOL = [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 0]
LINES = strings([[" a  b c ", ""], ["  ", "x,,y z,"]])

CASES = [
    case("QuantizeLinear", 10, [floats(3, 50) * 9, scales()]),
    case("QuantizeLinear", 19, [floats(400, dtype=np.float16), np.array([0.013], np.float16), u8(1)]),
    case("QuantizeLinear", 13, [floats(2, 3, 20), scales(20), i8(20)], axis=-1),
    case(
        "QuantizeLinear",
        21,
        [floats(2, 7, 3), scales(2, 3, 3, around=4e-5)],
        block_size=3,
        output_dtype=TensorProto.INT16,
    ),
    case("DequantizeLinear", 13, [integers(-(2**31), 2**31, 4, 2, dtype=np.int32), scales(4)], axis=0),
    case("DequantizeLinear", 21, [fixed(u8(5, 2)), fixed(scales(2, 2)), fixed(u8(2, 2))], axis=0, block_size=4),
    case("DynamicQuantizeLinear", 11, [floats(4, 33)], 3),
    case("DynamicQuantizeLinear", 11, [np.zeros(3, np.float32)], 3),
    case("MatMulInteger", 10, [u8(2, 5, 70), fixed(i8(70, 19)), u8(), fixed(i8(19))]),
    case("MatMulInteger", 10, [u8(2, 1, 3, 9), u8(4, 9, 5), u8(), u8(4, 1, 5)]),
    case("MatMulInteger", 10, [u8(9), u8(9, 5), u8(), u8()]),
    case("MatMulInteger", 10, [i8(2, 3, 4), i8(4, 3), i8(2, 3, 1)], judge=reference),
    case(
        "QLinearMatMul", 10, [u8(2, 5, 9), scales(), u8(), fixed(i8(9, 6)), scales(6), i8(6), scales(around=0.06), u8()]
    ),
    case(
        "ConvInteger",
        10,
        [u8(2, 4, 7, 6), fixed(u8(6, 2, 3, 2)), u8(), u8()],
        group=2,
        pads=[1, 0, 2, 1],
        strides=[2, 1],
    ),
    case(
        "QLinearConv",
        10,
        [
            u8(1, 3, 9),
            scales(),
            u8(),
            fixed(i8(3, 1, 3)),
            scales(3),
            fixed(np.zeros(3, np.int8)),
            scales(around=0.06),
            u8(),
            integers(-999, 999, 3, dtype=np.int32),
        ],
        group=3,
        auto_pad="SAME_LOWER",
        dilations=[1],
    ),
    case("Asinh", 9, [floats(40) * 1e4]),
    case("BitShift", 11, [u8(3, 20), integers(0, 12, 20, dtype=np.uint8)], direction="LEFT"),
    case(
        "Cast",
        9,
        [np.array([0, -1.5, 1e-7, 314.15926, 3e12, np.inf, -np.inf, np.nan], np.float32)],
        to=TensorProto.STRING,
    ),
    case("Cast", 13, [strings(["+INF", "-inf", "NaN", "1E8", "-0.25"])], to=TensorProto.DOUBLE),
    case("Cast", 13, [strings(["-9007199254740993", "7"])], to=TensorProto.INT64),
    case("Cast", 13, [np.array([True, False])], to=TensorProto.STRING),
    case("DepthToSpace", 11, [floats(2, 18, 2, 3)], blocksize=3, mode="CRD"),
    case("SpaceToDepth", 9, [floats(2, 2, 6, 9)], blocksize=3),
    case("CenterCropPad", 18, [floats(3, 8, 5), fixed([8, 3])], axes=[-1, 1]),
    case("EyeLike", 9, [floats(4, 3)], k=-2, dtype=TensorProto.INT64),
    case("OneHot", 11, [integers(-6, 6, 3, 4), np.array(4), np.array([7, -1])], axis=-3),
    case("ReverseSequence", 10, [strings([list("abc"), list("def")]), np.array([0, 3])], batch_axis=0, time_axis=1),
    case("Hardmax", 11, [floats(2, 3, 4)]),
    case("Hardmax", 13, [floats(2, 3, 4).round()], axis=1),
    case("TopK", 9, [floats(5, 3)], 2, k=2, axis=0),
    case("Det", 11, [floats(2, 1, 4, 4)]),
    case("Einsum", 12, [floats(2, 3, 4), floats(4, 5)], equation="... cb , b a"),
    case("Einsum", 12, [integers(-9, 9, 3, 3, 2), integers(-9, 9, 2)], equation="iij,j->"),
    case("Einsum", 12, [fixed(floats(1, 4, 3, 1)), floats(2, 5, 6)], equation="b...ij,bjk->b...ik"),
    case("Scatter", 9, [floats(3, 4), np.array([[3, 0], [1, 2]]), floats(2, 2)], axis=1),
    case("ScatterElements", 18, [floats(3, 4, 2), integers(-4, 4, 2, 9, 1), floats(2, 9, 1)], axis=-2, reduction="mul"),
    case("ScatterElements", 16, [floats(9) > 0, integers(0, 9, 7), floats(7) > 0], reduction="add"),
    case("ScatterElements", 13, [strings(["a", "b"]), np.array([-1]), strings(["cd"])]),
    case("ScatterND", 18, [floats(3, 4, 2), fixed(integers(-3, 3, 2, 5, 2)), floats(2, 5, 2)], reduction="min"),
    case("Unique", 11, [integers(-3, 9, 4, 6)], 4),
    case("Unique", 11, [floats(0)], 4),
    case("Unique", 11, [integers(0, 2, 2, 30, 2, dtype=np.int8)], 4, axis=-2, sorted=0),
    case("Unique", 11, [strings([["b", "a"], ["", "z"], ["b", ""], ["b", "a"]])], 4, axis=0),
    case("NonZero", 13, [np.array([[0, np.nan], [-0.0, 0.5]], np.float32)]),
    case("StringConcat", 20, [LINES, strings(["é", ""])]),
    case("StringSplit", 20, [LINES], 2),
    case("StringSplit", 20, [LINES], 2, maxsplit=1),
    case("StringSplit", 20, [LINES], 2, maxsplit=0),
    case("StringSplit", 20, [LINES], 2, delimiter=",", maxsplit=2, judge=reference),
    case(
        "StringNormalizer",
        10,
        [strings(["Über", "The", "été"])],
        stopwords=["THE"],
        case_change_action="UPPER",
        locale="C.UTF-8",
    ),
    case("RegexFullMatch", 20, [LINES], pattern=r"\s*|x,+.*"),
    case("TfIdfVectorizer", 9, [integers(0, 4, 3, 40)], mode="TF", max_skip_count=2, pool_int64s=POOL, **GRAMS),
    case(
        "TfIdfVectorizer",
        9,
        [strings([*"0120110"])],
        mode="TFIDF",
        max_skip_count=9,
        pool_strings=[*map(str, POOL)],
        weights=floats(7),
        **GRAMS,
    ),
    case(ML + "ArrayFeatureExtractor", 1, [floats(5), np.array([[4], [0]])]),
    case(
        ML + "CategoryMapper", 1, [np.array([7, 1, 3])], cats_strings=["a", "b"], cats_int64s=[3, 7], default_string="?"
    ),
    case(ML + "LabelEncoder", 1, [LINES], classes_strings=["b", ""], default_int64=9),
    case(
        ML + "LabelEncoder",
        4,
        [np.array([-np.nan, -0.0, 2], np.float32)],
        keys_floats=[0.0, np.nan],
        values_int64s=[5, 6],
    ),
    case(ML + "OneHotEncoder", 1, [integers(0, 4, 5, 2)], cats_int64s=[3, 0, 2]),
    case(
        ML + "Imputer",
        1,
        [np.array([[1, np.nan]], np.float32)],
        imputed_value_floats=[7.0, 8.0],
        replaced_value_float=np.nan,
    ),
    case(ML + "Scaler", 1, [integers(0, 9, 4, 3)], offset=floats(3), scale=floats(3)),
    case(ML + "Normalizer", 1, [np.array([[0.0, 0], [3, -4]])], norm="MAX"),
    case(ML + "LinearRegressor", 1, [floats(4, 3)], coefficients=floats(6), intercepts=floats(2), targets=2),
    case(
        ML + "LinearClassifier",
        1,
        [floats(9, 2)],
        2,
        coefficients=floats(6),
        intercepts=floats(3),
        classlabels_strings=[*"abc"],
        post_transform="LOGISTIC",
    ),
    case(ML + "TreeEnsemble", 5, [FEATURES], aggregate_function=0, **TREES),
    case(ML + "TreeEnsemble", 5, [FEATURES], aggregate_function=2, **TREES),
]


@pytest.mark.parametrize(("model", "feed", "judge"), CASES)
def test_agrees(model, feed, judge):
    for actual, expected in zip(backend.prepare(model).run([*feed.values()]), judge(model, feed), strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "name",
    ["INT2", "UINT2", "INT4", "UINT4", "FLOAT4E2M1", "FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"],
)
def test_narrow_weights_are_only_dequantised(name):
    dtype = getattr(TensorProto, name)
    bits = int(name.strip("UINTFLOA")[0])
    weights = TensorProto(data_type=dtype, dims=[256 * 8 // bits], raw_data=bytes(range(256)))
    model, _ = model_of("DequantizeLinear", 25, [weights, fixed(0.5, np.float32)])
    expected = numpy_helper.to_array(weights).astype(np.float32) / 2
    np.testing.assert_array_equal(backend.prepare(model).run([])[0], expected, strict=True)
    model, _ = model_of("QuantizeLinear", 25, [fixed(expected), fixed(expected), weights], axis=0)
    with pytest.raises(tf.errors.UnimplementedError, match=f"element type {name.lower()} is not supported"):
        backend.prepare(model).run([])


@pytest.mark.parametrize(
    ("arguments", "attributes", "mean", "deviation"),
    [
        (("RandomNormal", 7, []), {"shape": [100, 200], "mean": 3.0, "scale": 2.0, "seed": 5.0}, 3, 2),
        (("RandomUniformLike", 7, [u8(20000)]), {"low": -1.0, "high": 5.0, "dtype": TensorProto.DOUBLE}, 2, 3**0.5),
        (("Bernoulli", 15, [np.full(20000, 0.2, np.float16)]), {"dtype": TensorProto.BOOL}, 0.2, 0.4),
        (("Multinomial", 7, [np.log(np.array([[1, 9]], np.float32))]), {"sample_size": 20000}, 0.9, 0.3),
    ],
)
def test_each_run_draws_anew_and_each_load_alike(arguments, attributes, mean, deviation):
    model, feed = model_of(*arguments, **attributes)
    prepared = backend.prepare(model)
    first, second, again = (each.run([*feed.values()])[0] for each in [prepared, prepared, backend.prepare(model)])
    assert np.array_equal(first, again)
    assert not np.array_equal(first, second)
    np.testing.assert_allclose([first.mean(), first.std()], [mean, deviation], atol=deviation / 25)


@pytest.mark.parametrize(
    ("arguments", "attributes", "message"),
    [
        (("ScatterElements", 13, [floats(2, 3), np.array([[3]]), floats(1, 1)]), {"axis": 1}, r"is 3, .* \[-3, 3\)"),
        (("TensorScatter", 24, [floats(1, 4, 2), floats(1, 2, 2), np.array([3])]), {}, r"is 3, .* \[0, 3\)"),
        (("DequantizeLinear", 13, [u8(2, 3), scales(2)]), {}, "does not fit axis 1"),
        (("DepthToSpace", 13, [floats(1, 6, 1, 1)]), {"blocksize": 2}, "no multiple of 4"),
        ((ML + "TreeEnsemble", 5, [FEATURES]), {**TREES, "nodes_truenodeids": [0] * 8}, "in a circle"),
        (("Cast", 13, [strings(["one"])]), {"to": TensorProto.FLOAT}, "Cast: .*one"),
        (("TfIdfVectorizer", 9, [u8(3)]), {"pool_int64s": POOL[:-1], **GRAMS}, "do not fit the 3-grams"),
    ],
)
def test_bad_input_is_explained(arguments, attributes, message):
    model, feed = model_of(*arguments, **attributes)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        backend.prepare(model).run([*feed.values()])
