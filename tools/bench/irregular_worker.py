"""Times irregular workloads for one contender, in its own Python. Each line that it reads is a workload's index. It
answers with a line of JSON: the first time that of the first call, which it checks, and then the median of a turn."""

import importlib
import json
import statistics
import sys
import time
import timeit
import warnings
from typing import Any

import numpy as np

from irregular_workloads import DENSE, Call, Workload, all_workloads


def load(contender: str, threads: int) -> Any:
    """The others take their threads from the affinity mask."""
    module = importlib.import_module(contender)
    if contender == "torch":
        module.set_num_threads(threads)
    if contender == "jax":
        module.config.update("jax_platforms", "cpu")
        module.config.update("jax_cpu_enable_async_dispatch", False)
    return module


def start(workload: Workload, contender: str, module: Any) -> tuple[Call, float]:
    operands, spelling = workload.data(np.random.default_rng(0)), workload.spelling(contender)
    assert spelling
    call = spelling(module, **operands)
    began = time.perf_counter()
    got = np.asarray(call())
    seconds = time.perf_counter() - began
    want = workload.numpy(**{name: a.astype(np.float64) if a.dtype.kind == "f" else a for name, a in operands.items()})
    if got.shape != want.shape or not np.allclose(got, want, rtol=1e-3, atol=1e-5 * np.abs(want).max()):
        raise ValueError("the result is wrong")
    return call, seconds


def sample(call: Call, seconds: float) -> float:
    call()
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        samples.append(timeit.timeit(call, number=1))
    return statistics.median(samples)


def main(contender: str, threads: int, quick: bool, turn_seconds: float) -> None:
    warnings.simplefilter("ignore")
    workloads = all_workloads(quick)
    if contender == DENSE:
        contender, workloads = "tengra", [workload.dense or workload for workload in workloads]
    module = load(contender, threads)
    calls: dict[int, Call] = {}
    for index in map(int, sys.stdin):
        answer: float | str
        try:
            if index in calls:
                answer = sample(calls[index], turn_seconds)
            else:
                calls.clear()
                calls[index], answer = start(workloads[index], contender, module)
        except Exception as error:
            answer = f"{type(error).__name__}: {error}"
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True", float(sys.argv[4]))
