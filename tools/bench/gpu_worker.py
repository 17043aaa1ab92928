"""What a contender's process does in the benchmark on a GPU. Operands and the reference are too large to draw again or
to send, so they lie in a folder."""

import time
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

import formulas
from contenders import Arrays, Contender, Settings, Tengra, TengraScript, Torch, contender_class
from formulas import Array
from gpu_workloads import GpuWorkload, Script, all_workloads
from worker import NARROW_TOLERANCES, WorkerError, sample
from workloads import Workload

SAMPLE_SECONDS, QUICK_SAMPLE_SECONDS = 0.01, 0.0005
REFERENCE = "reference.npy"
LAYER = replace(formulas.DENSE_GELU, plain_jax=formulas.DENSE_GELU.jax)
PEERS_WARM_UP = Workload("warm-up", LAYER, {"x": (8, 24)}, {"w": (24, 8), "b": (8,)})
# Tengra has no library of products to start, and a faulty experiment in one must not keep it from all other rows.
OUR_WARM_UP = Workload("warm-up", formulas.BIAS_GELU_RESIDUAL, dict.fromkeys(["x", "b", "residual"], (8,)))


def store_operands(folder: Path, workload: GpuWorkload) -> None:
    for name, arrays in zip(("inputs", "constants"), workload.data(), strict=True):
        np.savez(folder / name, allow_pickle=False, **arrays)


def load_operands(folder: Path) -> tuple[Arrays, Arrays]:
    with np.load(folder / "inputs.npz") as inputs, np.load(folder / "constants.npz") as constants:
        return dict(inputs), dict(constants)


def store_numpy_reference(folder: Path, workload: GpuWorkload) -> None:
    inputs, constants = load_operands(folder)
    wide = {name: a.astype(np.float64) if a.dtype.kind == "f" else a for name, a in (inputs | constants).items()}
    numpy = workload.numpy if isinstance(workload, Script) else cast(formulas.Formula, workload.source).numpy
    np.save(folder / REFERENCE, numpy(**wide).astype(np.float32))


def check(got: Array, want: Array, workload: GpuWorkload) -> None:
    """Each element against the largest, and all together against their norm, which a few large ones cannot hide."""
    if got.shape != want.shape:
        raise WorkerError(f"the result has shape {got.shape}, and not {want.shape}")
    share = workload.error_gain * NARROW_TOLERANCES.get(workload.precision, 2**-15)
    errors = np.abs(got - want)
    worst, overall = errors.max() / np.abs(want).max(), np.linalg.norm(errors) / np.linalg.norm(want)
    if not (worst <= share and overall <= share):
        raise WorkerError(f"wrong by {worst:.2g} of the largest value, and by {overall:.2g} of the norm")


class Server:
    """The requests that a worker answers, in the order in which they come."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, _, experimental = name.partition("+")
        if self.name == "tengra":
            settings = replace(settings, experimental=experimental or "none")
        elif settings.rehearsal:
            settings = replace(settings, gpu=None)
        self.settings, self.workloads = settings, all_workloads(settings.quick)
        self.contender = self.usual = contender_class(name)(settings)

    def greet(self) -> None:
        """Keeps the start of a library out of the first workload's first call."""
        workload = OUR_WARM_UP if self.name == "tengra" else PEERS_WARM_UP
        self.usual.prepare(workload, *workload.data())
        self.usual.seconds_of(1)

    def store_reference(self, index: int, folder: Path) -> None:
        assert isinstance(self.usual, Torch)
        np.save(
            folder / REFERENCE, self.usual.in_float64(cast(Workload, self.workloads[index]), *load_operands(folder))
        )

    def contender_for(self, workload: GpuWorkload) -> Contender:
        return TengraScript(self.settings) if isinstance(workload, Script) and self.name == "tengra" else self.usual

    def prepare(self, index: int, folder: Path) -> None:
        """Tengra compiles a formula here, and all else in the first call."""
        self.workload, (inputs, constants) = self.workloads[index], load_operands(folder)
        self.contender = contender = self.contender_for(self.workload)
        if isinstance(self.workload, Script):
            contender.prepare_script(self.workload.spellings[self.name], inputs)
            self.preparing_seconds = 0.0
        else:
            start, contender.placing_seconds = time.perf_counter(), 0.0
            contender.prepare(self.workload, inputs, constants)
            self.preparing_seconds = time.perf_counter() - start - contender.placing_seconds

    def first_call(self, folder: Path) -> float:
        """Checks it, and gives its time with that of compiling."""
        contender, workload, start = self.contender, self.workload, time.perf_counter()
        contender.seconds_of(1)
        seconds = self.preparing_seconds + time.perf_counter() - start
        self.first = contender.last_result()
        if isinstance(workload, Script) and workload.steps:
            self.first = np.stack([self.first, *(contender.result() for _ in range(workload.steps - 1))])
        check(self.first, np.load(folder / REFERENCE), workload)
        return seconds

    def sample(self, seconds: float) -> list[float]:
        return sample(self.contender, QUICK_SAMPLE_SECONDS if self.settings.quick else SAMPLE_SECONDS, seconds)

    def check_bits(self) -> None:
        """After the timing, since a warm run may be launched in another way than the first."""
        if isinstance(self.workload, Script) and self.workload.steps:
            return
        if isinstance(self.contender, Tengra):
            self.contender.context.clear_output()
        self.contender.seconds_of(1)
        if not np.array_equal(self.contender.last_result().view(np.uint32), self.first.view(np.uint32)):
            raise WorkerError("a later run gives other bits than the first")
