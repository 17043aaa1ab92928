"""ONNX's own node tests, for every op that the importer has. A wrong answer always fails, and so does a refusal that is
not listed here."""

import re
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from harness import IN_FULL, MODES, SOURCE, RefusalError, assert_same, run_model

OPS = {
    name
    for source in (SOURCE / "engine/onnx").glob("*.c")
    for name in re.findall(r'\{"([A-Z]\w+)", +\d+, +TG_', source.read_text())
}

# Inputs that decide an axis or a mode. The tests feed them, and Tengra needs them to be constants.
STATIC_INPUTS = {
    **{op: [1] for op in OPS if op.startswith("Reduce")},
    **{op: [1] for op in ["CumSum", "Squeeze", "Unsqueeze"]},
    "Dropout": [1, 2],
    "Pad": [3],
    "Slice": [3],
}

# Inputs whose own shape decides a rank or a count, and so stays fixed.
FIXED_SHAPES = {
    **{op: [1] for op in ["Expand", "GatherND", "Pad", "Reshape", "ScatterND", "Split", "Tile", "TopK"]},
    "ConstantOfShape": [0],
    "Slice": [1, 2, 4],
}

# A pattern for the names of tests, and the reason that they must be refused with.
REFUSALS = {
    r"test_scatternd_mean.*": "reduction 'mean' is not supported",
    r"test_logcumsumexp_.*_expanded": "unsupported ops .*Scan",
    r"test_training_dropout(_default)?(_mask)?": "training mode",
    r"test_batchnorm_.*_training_mode": "training mode",
    r"test_maxpool_with_argmax_.*": "the output Indices is not supported",
    r"test_not_\dd": "opset 1 is not supported",
}

# Tests whose expected values do not follow from their graph.
UNATTAINABLE = "|".join(
    [
        # They compute Log(1 + tiny), which is 0 in their dtype, and expect the unexpanded op's tiny result.
        r"test_logsoftmax_small_log_probability_.*_expanded.*",
        # It expects the rounding of a Softmax that works in float16, to about one unit. Tengra's works in float.
        r"test_attention_4d_causal_fp16_expanded",
        # It counts what ceil_mode adds as padding, though it has no pads. ONNX Runtime's result is Tengra's.
        r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    ]
)

# What both Tengra and .npy files have.
DTYPES = {*range(TensorProto.FLOAT, TensorProto.UINT64 + 1)} - {TensorProto.STRING}


def in_scope(model: onnx.ModelProto) -> bool:
    graph = model.graph
    return all(node.op_type in OPS and not node.domain for node in graph.node) and all(
        value.type.tensor_type.elem_type in DTYPES for value in [*graph.input, *graph.output]
    )


def model_of(case: Any) -> onnx.ModelProto:
    return case.model or onnx.load(Path(case.model_dir) / "model.onnx")


def data_of(case: Any) -> list[list[Any]]:
    """The inputs and the outputs. Older releases of onnx keep them in files."""
    if case.data_sets:
        sides = case.data_sets[0]
    else:
        folder = Path(case.model_dir) / "test_data_set_0"
        sides = [map(onnx.load_tensor, sorted(folder.glob(f"{side}_*.pb"))) for side in ["input", "output"]]
    return [[numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x) for x in side] for side in sides]


def choose_cases() -> list[Any]:
    """In the sample, each op has one of the tests that hold it alone."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = [case for case in load_model_tests(kind="node") if in_scope(model_of(case))]
    cases = [case for case in cases if not re.fullmatch(UNATTAINABLE, case.name)]
    if IN_FULL:
        return cases
    shuffled = sorted(cases, key=lambda case: zlib.crc32(case.name.encode()))
    return list({nodes[0].op_type: case for case in shuffled if len(nodes := model_of(case).graph.node) == 1}.values())


CASES = choose_cases()


def prepare(case: Any, path: Path, symbolic: bool) -> dict[str, Any]:
    """Saves the model with its static inputs as initializers, and returns the others."""
    model = onnx.ModelProto()
    model.CopyFrom(model_of(case))
    graph = model.graph
    static, fixed = (
        {name for n in graph.node for i, name in enumerate(n.input) if i in table.get(n.op_type, [])}
        for table in (STATIC_INPUTS, FIXED_SHAPES)
    )
    feeds = {}
    for value, array in zip(graph.input, data_of(case)[0], strict=True):
        if value.name in static:
            graph.initializer.append(numpy_helper.from_array(array, value.name))
            continue
        feeds[value.name] = array
        for dim in value.type.tensor_type.shape.dim if symbolic and value.name not in fixed else []:
            dim.Clear()
    onnx.save(model, path)
    return feeds


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sizes", ["static", "symbolic"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case: Any, sizes: str, mode: str, tmp_path: Path) -> None:
    if sizes == "symbolic" and len(model_of(case).graph.node) > 1:
        pytest.skip("an expanded function may derive ranks and axes from sizes")
    path = tmp_path / "model.onnx"
    feeds = prepare(case, path, sizes == "symbolic")
    for pattern, reason in REFUSALS.items():
        if re.fullmatch(pattern, case.name):
            with pytest.raises(RefusalError, match=reason):
                run_model(path, feeds, tmp_path, *MODES[mode])
            return
    outputs = run_model(path, feeds, tmp_path, *MODES[mode])
    for value, expected in zip(model_of(case).graph.output, data_of(case)[1], strict=True):
        assert_same(outputs[value.name], expected, case.rtol, case.atol)


def test_every_op_is_tested_and_documented() -> None:
    assert {node.op_type for case in CASES for node in model_of(case).graph.node} == OPS
    table = (SOURCE / "docs/onnx.md").read_text().split("## Ops")[1].split("\n## ")[0]
    assert set(re.findall(r"`([A-Z]\w+)`", table)) == OPS
