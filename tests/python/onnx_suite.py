"""ONNX's own backend tests, run through tengra.onnx.backend. As a script, it runs those whose names match a pattern:

PYTHONPATH=build/python python tests/python/onnx_suite.py 'test_reduce_sum|test_Conv' --form all
"""

import argparse
import collections
import re
import sys
import warnings
from collections.abc import Iterator
from multiprocessing import Pipe, get_context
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


def read_listing():
    """Gives each pattern for names with the kind and the reason that it stands under."""
    heading = None
    for line in Path(__file__).with_name("onnx_refusals.txt").read_text().splitlines():
        if line.startswith(" "):
            yield line.strip(), heading
        elif line and not line.startswith("#"):
            heading = line.split(": ", 1)


LISTING = list(read_listing())


def listed(name):
    return next((heading for pattern, heading in LISTING if re.fullmatch(pattern, name)), (None, None))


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


def check(name, form, device="CPU"):
    """Raises an OpError if the test is refused, and an AssertionError for a wrong answer."""
    case = CASES[name]
    model = model_of(case)
    inputs, expected = data_of(case, model.graph)
    inputs = reform(model.graph, inputs, form)
    Runner.assert_similar_outputs(expected, backend.prepare(model, device).run(inputs), case.rtol, case.atol)


def verdict(name, form, device):
    """One in capitals is a failure."""
    kind, reason = listed(name)
    try:
        check(name, form, device)
    except tf.errors.OpError as error:
        is_listed = kind in ("refused", f"refused with {form} sizes") and re.search(reason, error.message)
        return "refused" if is_listed else "ERROR", error.message
    except AssertionError as error:
        return "disputed" if kind == "disputed" else "DIFFERS", " ".join(str(error).split())[:300]
    except Exception as error:
        return "ERROR", f"{type(error).__name__}: {error}"[:300]
    return "passed", ""


def serve(connection):
    while True:
        connection.send(verdict(*connection.recv()))


def verdicts(runs, seconds) -> Iterator[tuple[str, str]]:
    """In another process, so that a crash or a hang is one more verdict. An error ends it, as a GPU's fault sticks."""
    worker = None
    for run in runs:
        if not worker:
            ours, theirs = Pipe()
            worker = get_context("fork").Process(target=serve, args=[theirs], daemon=True)
            worker.start()
            theirs.close()
        ours.send(run)
        try:
            outcome = ours.recv() if ours.poll(seconds) else ("HANG", "")
        except EOFError:
            outcome = "CRASH", ""
        if outcome[0] in ("HANG", "CRASH", "ERROR"):
            worker.kill()
            worker = None
        yield outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", help="a regular expression, searched for in each name")
    parser.add_argument("--form", choices=[*FORMS, "all"], default="given")
    parser.add_argument("--reference", action="store_true", help="use the reference evaluator, and compile nothing")
    parser.add_argument("--device", default="CPU", help="CPU (the default), CUDA or CUDA:N")
    parser.add_argument("--shard", default="1/1", metavar="I/N", help="only the Ith of every N")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each test")
    arguments = parser.parse_args()
    shard, shards = map(int, arguments.shard.split("/"))
    tf.config.use_reference_evaluator(arguments.reference)
    forms = FORMS if arguments.form == "all" else [arguments.form]
    names = [name for name in sorted(CASES) if re.search(arguments.pattern, name)][shard - 1 :: shards]
    runs = [(name, form, arguments.device) for name in names for form in forms]
    counts = collections.Counter()
    for (name, form, _), (outcome, detail) in zip(runs, verdicts(runs, arguments.timeout), strict=True):
        counts[outcome] += 1
        if outcome.isupper():
            print(f"{outcome} {name} ({form}): {detail}", flush=True)
    print(f"onnx {onnx.__version__}:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return any(map(str.isupper, counts))


if __name__ == "__main__":
    sys.exit(main())
