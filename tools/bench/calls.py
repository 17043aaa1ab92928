"""The `calls` group: what a call costs when it has next to no work, against TensorFlow if a Python has it."""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import libtengra
from contenders import Settings
from results import Results
from scripts import start_script
from worker import WorkerError

NAME = "calls/scalar add, small eager op"
SAMPLE_SECONDS, QUICK_SAMPLE_SECONDS = 0.05, 0.001
Sampler = Callable[[], dict[str, float]]


def from_c(settings: Settings) -> Sampler:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "add.tg")
        path.write_text("input a: f32[]\ninput b: f32[]\noutput y = a + b\n")
        program = libtengra.Program(libtengra.load(settings.build), str(path), False, "cpu", False)
    context = libtengra.Context(program, settings.threads, {"a": np.array(1, np.float32), "b": np.array(2, np.float32)})
    context.run(1)
    if context.first_output() != 3:
        raise WorkerError("the sum from C is wrong")
    calls = 1000 if settings.quick else 500_000

    def sample() -> dict[str, float]:
        start = time.perf_counter()
        context.run(calls)
        return {"scalar add, from C": (time.perf_counter() - start) / calls}

    return sample


def from_python(stack: ExitStack, settings: Settings, python: str, module: str) -> Sampler:
    seconds = QUICK_SAMPLE_SECONDS if settings.quick else SAMPLE_SECONDS
    sample = start_script(stack, settings, python, "python_calls.py", module, str(seconds))
    sample()  # waits for it to start
    return sample


def print_table(settings: Settings, tensorflow_python: str | None, rounds: int, results: Results) -> None:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        samplers = [("tengra", from_c(settings)), ("tengra", from_python(stack, settings, sys.executable, "tengra"))]
        if tensorflow_python:
            samplers.append(("tensorflow", from_python(stack, settings, tensorflow_python, "tensorflow")))
        for contender, sample in samplers * rounds:
            for name, seconds in sample().items():
                times[name][contender].append(seconds)
    print(f"\n{'calls':<24}{'tengra':>12}{'tensorflow':>12}{'lead':>9}")
    for name, samples in times.items():
        medians = {who: statistics.median(seconds) for who, seconds in samples.items()}
        results.add(f"calls/{name}", medians)
        ours, theirs = (medians.get(who, 0) * 1e6 for who in ("tengra", "tensorflow"))
        peer = f"{theirs:>9.3g} us{theirs / ours:>8.1f}x" if theirs else f"{'-':>12}{'-':>9}"
        print(f"{name:<24}{ours:>9.3g} us{peer}")
