"""ONNX's own backend tests, run through tengra.onnx.backend. As a script, it runs those whose names match a pattern:

PYTHONPATH=build/python python tests/python/onnx_suite.py 'test_reduce_sum|test_Conv' --form all
"""

import argparse
import collections
import re
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import tengra as tf
from tengra.onnx import backend

# Newer releases of onnx have no PyTorch tests.
DATA = Path(onnx.__file__).parent / "backend/test/data"
KINDS = ["node", "simple", *(kind for kind in ["pytorch-converted", "pytorch-operator"] if (DATA / kind).is_dir())]
FORMS = ["given", "symbolic", "constant"]

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name: case for kind in KINDS for case in load_model_tests(kind=kind)}


def model_of(case):
    if case.model is None:
        return onnx.load(Path(case.model_dir) / "model.onnx")
    return onnx.ModelProto.FromString(case.model.SerializeToString())


def read_value(path, declared):
    kind, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[declared.type.WhichOneof("value")]
    return convert(kind.FromString(path.read_bytes()))


def as_data(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return value if value is None or isinstance(value, list) else np.asarray(value)


def fed_inputs(graph):
    initialized = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in initialized]


def data_of(case, graph):
    """The inputs and the outputs. Older releases of onnx keep them in files."""
    if case.data_sets:
        return [[as_data(value) for value in side] for side in case.data_sets[0]]
    folder = Path(case.model_dir) / "test_data_set_0"
    return [
        [read_value(folder / f"{side}_{i}.pb", values[i]) for i in range(len(list(folder.glob(f"{side}_*.pb"))))]
        for side, values in [("input", fed_inputs(graph)), ("output", graph.output)]
    ]


def reform(graph, inputs, form):
    """Changes the graph, and gives the inputs that it still takes."""
    declared = fed_inputs(graph)
    if form == "symbolic":
        for value in declared:
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()
    if form != "constant":
        return inputs
    kept = []
    for value, data in zip(declared, inputs, strict=True):
        if value.type.HasField("tensor_type"):
            graph.initializer.append(numpy_helper.from_array(data, value.name))
            graph.input.remove(value)
        else:
            kept.append(data)
    return kept


def check(name, form):
    """Raises an OpError if the test is refused, and an AssertionError for a wrong answer."""
    case = CASES[name]
    model = model_of(case)
    inputs, expected = data_of(case, model.graph)
    inputs = reform(model.graph, inputs, form)
    Runner.assert_similar_outputs(expected, backend.prepare(model).run(inputs), case.rtol, case.atol)


def verdict(name, form):
    try:
        check(name, form)
    except tf.errors.UnimplementedError as error:
        return "refused", error.message
    except tf.errors.InvalidArgumentError as error:
        return "refused its inputs", error.message
    except AssertionError as error:
        return "DIFFERS", " ".join(str(error).split())[:300]
    except Exception as error:
        return "ERROR", f"{type(error).__name__}: {error}"[:300]
    return "passed", ""


def verdicts(runs) -> Iterator[tuple[str, str]]:
    """In another process, so that a crash is one more verdict."""
    worker = ProcessPoolExecutor(1, get_context("fork"))
    for run in runs:
        try:
            yield worker.submit(verdict, *run).result()
        except BrokenProcessPool:
            worker = ProcessPoolExecutor(1, get_context("fork"))
            yield "CRASH", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", help="a regular expression, searched for in each name")
    parser.add_argument("--form", choices=[*FORMS, "all"], default="given")
    parser.add_argument("--reference", action="store_true", help="use the reference evaluator, and compile nothing")
    arguments = parser.parse_args()
    tf.config.use_reference_evaluator(arguments.reference)
    forms = FORMS if arguments.form == "all" else [arguments.form]
    runs = [(name, form) for name in sorted(CASES) if re.search(arguments.pattern, name) for form in forms]
    counts = collections.Counter()
    for (name, form), (outcome, detail) in zip(runs, verdicts(runs), strict=True):
        counts[outcome] += 1
        if outcome != "passed":
            print(f"{outcome} {name} ({form}): {detail}", flush=True)
    print(f"onnx {onnx.__version__}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return bool(counts.keys() - {"passed", "refused", "refused its inputs"})


if __name__ == "__main__":
    sys.exit(main())
