"""Checks one model through the `tengra` command, in a new process for every step, as a user would run it."""

import math
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from catalogue import TOLERANCE, Arrays, Model

MEGABYTE = 10**6


class CheckError(Exception):
    pass


def execute(*command: object, environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    words = list(map(str, command))
    result = subprocess.run(words, capture_output=True, text=True, env=os.environ | (environment or {}), check=False)
    if result.returncode:
        raise CheckError(f"{Path(words[0]).name} ended with status {result.returncode}: {result.stderr.strip()}")
    return result


@dataclass(frozen=True)
class Report:
    weights_mb: float
    compile_seconds: float
    peak_mb: float  # while loading and compiling with an empty cache, which is then written
    cached_peak_mb: float
    errors: list[float]  # for each case
    library_errors: list[float]

    @property
    def limit_mb(self) -> float:
        return 1.5 * self.weights_mb + 150

    def problems(self, tolerance: float) -> list[str]:
        found = {
            f"the error is over {tolerance:g}": max(self.errors) > tolerance,
            f"the library's error is over {tolerance:g}": max(self.library_errors) > tolerance,
            f"no case is within {TOLERANCE:g}": max(min(self.errors), min(self.library_errors)) > TOLERANCE,
            "loading takes too much memory": max(self.peak_mb, self.cached_peak_mb) > self.limit_mb,
        }
        return [problem for problem, is_found in found.items() if is_found]


def largest_error(got: Arrays, want: Arrays) -> float:
    """As a share of each output's largest value."""
    types = [{name: f"{a.dtype}{list(a.shape)}" for name, a in outputs.items()} for outputs in (got, want)]
    if types[0] != types[1]:
        raise CheckError(f"the outputs are {types[0]}, and not {types[1]}")
    errors = (float(np.abs(got[name] - a).max() / np.abs(a).max()) for name, a in want.items())
    return max(math.inf if math.isnan(error) else error for error in errors)


def open_session(path: Path) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def write_cases(model: Model, path: Path, folder: Path) -> dict[Path, Arrays]:
    """Gives each file of inputs with ONNX Runtime's outputs."""
    session = open_session(path)
    names = [output.name for output in session.get_outputs()]
    random, cases = np.random.default_rng(0), {}
    for index, sizes in enumerate(model.cases):
        inputs, file = model.feed(random, *sizes), folder / f"inputs{index}.npz"
        np.savez(file, allow_pickle=False, **inputs)
        cases[file] = dict(zip(names, session.run(names, inputs), strict=True))
    return cases


def check(model: Model, path: Path, tengra: Path) -> Report:
    with tempfile.TemporaryDirectory(dir=path.parents[1]) as temporary:
        folder = Path(temporary)
        cases = write_cases(model, path, folder)
        own_cache = {"XDG_CACHE_HOME": str(folder), "TENGRA_CACHE": ""}

        def load() -> tuple[float, float]:
            """The seconds and the megabytes that it takes."""
            text = execute(tengra, "bench", path, "-i", min(cases), "--runs", 1, environment=own_cache).stdout
            figures = dict(re.findall(r"^(compile|peak) +([\d.]+)", text, re.MULTILINE))
            return float(figures["compile"]) / 1e3, float(figures["peak"])

        def error_of(program: Path, inputs: Path, *flags: str) -> float:
            outputs = folder / "outputs.npz"
            passes = execute(tengra, "run", program, "-i", inputs, "-o", outputs, *flags, environment=own_cache).stderr
            if "generate-code" in passes:
                raise CheckError("another shape was compiled anew")
            with np.load(outputs) as got:
                return largest_error(dict(got), cases[inputs])

        (compile_seconds, peak_mb), (_, cached_peak_mb) = load(), load()
        errors = [error_of(path, inputs, "--time-passes") for inputs in cases]
        execute(tengra, "compile", path, "-o", folder / "model", "--shared")
        library_errors = [error_of(folder / "libmodel.so", inputs) for inputs in cases]
    weights_mb = sum(file.stat().st_size for file in path.parent.iterdir()) / MEGABYTE
    return Report(weights_mb, compile_seconds, peak_mb, cached_peak_mb, errors, library_errors)


def rounding_errors(model: Model, path: Path, tengra: Path, dtypes: list[str]) -> list[float]:
    """For each dtype of matrix products, the largest error in any case."""
    with tempfile.TemporaryDirectory(dir=path.parents[1]) as temporary:
        cases, outputs = write_cases(model, path, Path(temporary)), Path(temporary, "outputs.npz")
        own_cache = {"XDG_CACHE_HOME": temporary, "TENGRA_CACHE": ""}

        def error_of(inputs: Path, dtype: str) -> float:
            execute(tengra, "run", path, "-i", inputs, "-o", outputs, "--matmul-dtype", dtype, environment=own_cache)
            with np.load(outputs) as got:
                return largest_error(dict(got), cases[inputs])

        return [max(error_of(inputs, dtype) for inputs in cases) for dtype in dtypes]
