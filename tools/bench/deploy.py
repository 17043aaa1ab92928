"""The `deploy` group: what a text encoder costs a small C program, from the start of its process."""

import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from contenders import OnnxRuntime, Settings
from formulas import Array
from results import Results, print_aligned
from worker import WorkerError, check
from workloads import OnnxModel, Workload, bert_inputs, minilm

NAME = "deploy/all-MiniLM-L6-v2 1x128"
LEGEND = """first result: from starting the process.   load: opening the model.   peak: resident memory by then.
calls/s: with one caller per core, each on one thread.   Every row is the same C program, with its files in memory."""
PROGRAMS = Path(__file__).parent / "deploy_programs"
BUSY_SECONDS, QUICK_BUSY_SECONDS = 1.0, 0.01


class TinyEncoder(OnnxModel):
    """A stand-in with MiniLM's inputs and output that needs no download. `name` is where it is written."""

    @property
    def path(self) -> str:
        import onnx.parser

        model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 20]>
            tiny (int64[b, n] input_ids, int64[b, n] attention_mask, int64[b, n] token_type_ids)
                => (float[b, n, 64] last_hidden_state) {
                kept = Mul(input_ids, attention_mask)  ids = Add(kept, token_type_ids)
                x = Gather(table, ids)  last_hidden_state = MatMul(x, w) }""")
        random = np.random.default_rng(0)
        for name, rows in {"table": self.vocabulary, "w": 64}.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(random.random((rows, 64), np.float32), name))
        onnx.save(model, self.name)
        return self.name


@dataclass
class Way:
    """One way to deploy the model, and what was measured of it."""

    title: str
    program: Path
    model: Path
    environment: dict[str, str] = field(default_factory=dict)
    emptied: Path | None = None  # before each start
    starts: list[dict[str, float]] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)

    def median(self, measurement: str) -> float:
        return statistics.median(start[measurement] for start in self.starts)


def execute(*command: object, environment: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, env=os.environ | (environment or {}), check=False)
    if result.returncode:
        raise WorkerError(f"{Path(words[0]).name} ended with status {result.returncode}: {result.stderr.strip()}")
    return result.stdout


def tengra_ways(build: Path, model: Path, folder: Path) -> Iterator[Way]:
    execute(build / "bin" / "tengra", "compile", model, "-o", folder / "encoder")
    sources = [PROGRAMS / "main.c", PROGRAMS / "library.c", folder / "libencoder.a"]
    execute(os.environ.get("CC", "cc"), "-O2", f"-I{folder}", *sources, "-pthread", "-lm", "-o", folder / "library")
    yield Way("tengra, library", folder / "library", model)
    for state in "cold", "warm":
        cache = folder / state
        environment = {"XDG_CACHE_HOME": str(cache), "TENGRA_CACHE": ""}
        emptied = cache if state == "cold" else None
        yield Way(f"tengra, JIT, {state} cache", build / "bench" / "tengra_bench_jit", model, environment, emptied)


def save_optimized(model: Path, destination: Path) -> None:
    """ONNX Runtime's nearest thing to compiling ahead of time: a fused graph, with packed weights that it maps."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.optimized_model_filepath = str(destination)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "optimized.data")
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnxruntime_ways(build: Path, model: Path, folder: Path) -> Iterator[Way]:
    package = importlib.util.find_spec("onnxruntime")
    assert package and package.origin
    library = next(Path(package.origin).parent.glob("capi/libonnxruntime.so*"), None)
    if not library:
        raise WorkerError("this onnxruntime wheel has no C library")
    program, environment = build / "bench" / "tengra_bench_onnxruntime", {"ONNXRUNTIME_LIBRARY": str(library)}
    yield Way("onnxruntime", program, model, environment)
    save_optimized(model, folder / "optimized.onnx")
    yield Way(
        "onnxruntime, optimized", program, folder / "optimized.onnx", environment | {"ONNXRUNTIME_OPTIMIZED": "1"}
    )


class Deployment:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.workload = minilm(1, 128)
        if settings.quick:
            self.workload = Workload(NAME, TinyEncoder(str(folder / "tiny.onnx"), 50), bert_inputs(1, 8))
        inputs, constants = self.workload.data()
        np.stack([inputs[name] for name in ("input_ids", "attention_mask", "token_type_ids")]).tofile(folder / "inputs")
        runtime = OnnxRuntime(settings)
        runtime.prepare(self.workload, inputs, constants)
        self.want: Array = runtime.result()

    def start(self, way: Way, threads: int, callers: int = 0) -> dict[str, float]:
        if way.emptied:
            shutil.rmtree(way.emptied, ignore_errors=True)
        result = self.folder / "result"
        command = [way.program, way.model, self.folder / "inputs", self.want.shape[1], result, self.want.nbytes]
        seconds = QUICK_BUSY_SECONDS if self.settings.quick else BUSY_SECONDS
        started_at = time.clock_gettime(time.CLOCK_MONOTONIC)
        report = json.loads(execute(*command, threads, callers, seconds, environment=way.environment))
        check(np.fromfile(result, np.float32).reshape(self.want.shape), self.want, self.workload)
        return report | {"first_seconds": report["result_at"] - started_at}

    def measure(self, with_peer: bool, rounds: int) -> list[Way]:
        assert isinstance(self.workload.source, OnnxModel)
        cores, where = self.settings.threads, (self.settings.build, Path(self.workload.source.path), self.folder)
        ways = [*tengra_ways(*where), *(onnxruntime_ways(*where) if with_peer else [])]
        for way in ways:
            self.start(way, cores)  # fills the page cache, and the warm compile cache
        for way in ways * rounds:
            way.starts.append(self.start(way, cores))
            if not way.emptied:
                way.rates.append(self.start(way, 1, cores)["calls_per_second"])
        return ways


def print_table(settings: Settings, with_peer: bool, rounds: int, results: Results) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ways = Deployment(settings, Path(folder)).measure(with_peer, rounds)
    rows = [[NAME, "first result", "load", "peak", "calls/s"]]
    for way in ways:
        times = [f"{way.median(name) * 1e3:.1f} ms" for name in ("first_seconds", "load_seconds")]
        rate = f"{statistics.median(way.rates):.1f}" if way.rates else "-"
        rows.append([way.title, *times, f"{way.median('peak_kilobytes') / 1024:.1f} MiB", rate])
    print_aligned(rows)
    results.tables["deploy"] = rows
    print(f"\n{LEGEND}")
