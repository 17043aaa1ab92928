"""The `shapes` group: an encoder layer that meets a new length at every call, with the time to compile included.

Each contender runs this file once, in a new process with empty caches. Importing its library is not timed."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from contenders import CONTENDERS, Arrays, Contender, Jax, Settings, Tengra, Torch, TorchCompile
from encoder import MINILM, Encoder
from formulas import Array, Formula
from results import Results
from scripts import start_script
from worker import check
from workloads import Workload

NAME = "shapes/encoder layer, 100 new lengths"
PEERS = ("torch", "torch.compile", "jax")
CHECKED_EVERY = 11  # the reference takes longer than any contender
Layer = Callable[[Array], Array]


def with_tengra(tengra: Tengra, workload: Workload, inputs: Arrays, constants: Arrays) -> Layer:
    tengra.prepare(workload, inputs, constants)

    def layer(x: Array) -> Array:
        tengra.context.set_input("x", x)
        tengra.run(1)
        return tengra.result()

    return layer


def with_torch(peer: Torch, formula: Formula, constants: Arrays) -> Layer:
    """Told that sizes vary, torch.compile compiles once too."""
    torch = peer.torch
    parameters = {name: torch.nn.Parameter(torch.tensor(a), requires_grad=False) for name, a in constants.items()}

    def plain(x: object) -> object:
        return formula.torch(torch, x=x, **parameters)

    forward = torch.compile(plain, dynamic=True, fullgraph=True) if isinstance(peer, TorchCompile) else plain
    return lambda x: np.asarray(forward(torch.from_numpy(x)))


def with_jax(peer: Jax, formula: Formula, constants: Arrays) -> Layer:
    """XLA compiles for each length, which it does faster with the weights as arguments."""
    weights = peer.jax.device_put(constants)
    forward = peer.jax.jit(lambda x, weights: formula.jax(peer.jax, x=x, **weights))
    return lambda x: np.asarray(forward(x, weights))


def measure(contender: Contender) -> list[float]:
    """The seconds until each result."""
    quick = contender.settings.quick
    model = Encoder(1, 16, 2, 32, 0) if quick else replace(MINILM, layers=1, vocabulary=0)
    formula, random = model.formula("length"), np.random.default_rng(1)
    lengths = 29 + random.permutation(3 if quick else 100)
    xs = [random.standard_normal((1, length, model.width), np.float32) for length in lengths]
    workload = Workload(NAME, formula, {"x": xs[0].shape}, model.constants(), {"x": f"batch, length, {model.width}"})
    inputs, constants = workload.data()

    start = time.perf_counter()
    if isinstance(contender, Tengra):
        layer = with_tengra(contender, workload, inputs, constants)
    elif isinstance(contender, Torch):
        layer = with_torch(contender, formula, constants)
    else:
        assert isinstance(contender, Jax)
        layer = with_jax(contender, formula, constants)
    results = [(layer(x), time.perf_counter() - start) for x in xs]

    for x, (y, _) in zip(xs[::CHECKED_EVERY], results[::CHECKED_EVERY], strict=True):
        check(y, formula.numpy(x=x.astype(np.float64), **constants), workload)
    return [seconds for _, seconds in results]


def print_table(settings: Settings, peers: list[str], results: Results) -> None:
    times = {}
    for name in ["tengra", *(peer for peer in peers if peer in PEERS)]:
        with ExitStack() as stack:
            arguments = str(settings.threads), str(settings.build), str(settings.quick)
            times[name] = start_script(stack, settings, sys.executable, "shapes.py", name, *arguments)()
    results.add(NAME, {name: seconds[-1] for name, seconds in times.items()})
    print(f"\n{NAME:<40}{'first':>12}{'all':>12}{'lead':>9}")
    for name, seconds in times.items():
        lead = "-" if name == "tengra" else f"{seconds[-1] / times['tengra'][-1]:.2f}x"
        print(f"{name:<40}{seconds[0]:>10.3f} s{seconds[-1]:>10.3f} s{lead:>9}")


def main(name: str, threads: str, build: str, quick: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        contender = CONTENDERS[name](Settings(int(threads), Path(build), quick == "True", eager=False, gpu=None))
        sys.stdin.readline()
        print(json.dumps(measure(contender)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
