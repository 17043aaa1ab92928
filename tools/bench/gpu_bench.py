"""The benchmark on a GPU. Tengra takes part with its defaults, and again with each set of experiments. A card may be at
hand only briefly, so a failure costs one cell, and each row is saved as soon as it is measured."""

import argparse
import importlib.util
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

import gpu_worker
import targets
from contenders import Settings, contender_class
from gpu import Gpu
from gpu_workloads import GpuWorkload, Script, all_workloads
from results import Results, Row, is_ours, print_aligned
from worker import Worker, WorkerError, version_of

PEERS = ["torch", "torch.compile", "jax"]
LONGEST_PROBLEM = 500
WORKER_MODULE = "gpu_worker"
TURN_SECONDS, QUICK_TURN_SECONDS = 0.05, 0.0005
LEGEND = """lead: the fastest peer's time / Tengra's, with "miss" if the workload misses a target.
gain: the time of Tengra's defaults / that with the experiments.   copy: a device copy of as many bytes.
Times are from device events; JAX's are from the host's clock."""


def can_spell(name: str, workload: GpuWorkload) -> bool:
    if isinstance(workload, Script):
        return name.partition("+")[0] in workload.spellings
    return contender_class(name).can_spell(workload)


class Benchmark:
    def __init__(self, settings: Settings, folder: Path, rounds: int, patience: float) -> None:
        assert settings.gpu is not None
        self.settings, self.folder, self.rounds, self.patience = settings, folder, rounds, patience
        self.workers: list[Worker] = []
        self.problems: list[str] = []
        try:
            self.gpu = Gpu(settings.gpu)
        except OSError as error:
            sys.exit(f"cannot use {settings.device}: {error}")

    def time_limit(self, worker: Worker, compiles: bool) -> float:
        return self.patience * (1 if not compiles else 6 if is_ours(worker.name) else 30)

    def ask(self, worker: Worker, method: str, *arguments: Any, compiles: bool = False) -> Any:
        """A fault on a GPU sticks to its process, so after any failure the next request starts another."""
        try:
            if not worker.pid:
                worker.ask("greet", seconds=self.time_limit(worker, compiles=True))
            return worker.ask(method, *arguments, seconds=self.time_limit(worker, compiles))
        except WorkerError:
            worker.close()
            raise

    def start(self, stack: ExitStack, names: list[str], needed: list[str]) -> None:
        """All at once. One that cannot start is left out with a note, unless it is needed."""
        workers = [stack.enter_context(closing(Worker(name, self.settings, module=WORKER_MODULE))) for name in names]
        for worker in workers:
            worker.launch()  # on this thread, whose end would be that of its processes
        with ThreadPoolExecutor(len(workers)) as pool:
            greetings = [
                pool.submit(worker.ask, "greet", seconds=self.time_limit(worker, compiles=True)) for worker in workers
            ]
        for worker, greeting in zip(workers, greetings, strict=True):
            if not (error := greeting.exception()):
                self.workers.append(worker)
            elif worker.name in needed:
                sys.exit(f"{worker.name} cannot run on {self.settings.device}: {error}")
            else:
                print(f"{worker.name} is left out: {error}")
                self.problems += [f"{worker.name}: it cannot start"] * is_ours(worker.name)
                worker.close()

    def describe_machine(self) -> Results:
        megabytes = 1 if self.settings.quick else 512
        facts = {f"copy of {megabytes} MB": f"{self.gpu.bandwidth(megabytes << 20) / 1e9:.0f} GB/s"}
        for package in sorted({contender_class(w.name).needs for w in self.workers if not is_ours(w.name)}):
            facts[package] = version_of(package, sys.executable)
        return Results(self.gpu.name, facts, on_gpu=True)

    def store_reference(self, index: int, workload: GpuWorkload) -> None:
        """In float64: by PyTorch on the card if it takes part, since NumPy takes minutes in all."""
        torch = next((worker for worker in self.workers if worker.name == "torch"), None)
        if torch and not isinstance(workload, Script):
            try:
                self.ask(torch, "store_reference", index, self.folder, compiles=True)
            except WorkerError as error:
                print(f"{workload.name}: the reference is NumPy's, since PyTorch's failed: {error}")
            else:
                return
        gpu_worker.store_numpy_reference(self.folder, workload)

    def copy_seconds(self, workload: GpuWorkload) -> float | None:
        if workload.kind != "fused" or isinstance(workload, Script):
            return None
        result = np.load(self.folder / gpu_worker.REFERENCE, mmap_mode="r")
        moved_bytes = result.itemsize * (result.size + sum(map(math.prod, workload.inputs.values())))
        return moved_bytes / self.gpu.bandwidth(moved_bytes)

    def measure(self, index: int, workload: GpuWorkload) -> Row:
        gpu_worker.store_operands(self.folder, workload)
        self.store_reference(index, workload)
        able = [worker for worker in self.workers if can_spell(worker.name, workload)]
        row = Row(dict.fromkeys(worker.name for worker in able), kind=workload.kind)
        samples: dict[str, list[float]] = {worker.name: [] for worker in able}

        def start(worker: Worker) -> None:
            self.ask(worker, "prepare", index, self.folder, compiles=True)
            compiles = not is_ours(worker.name) or isinstance(workload, Script)
            row.first_seconds[worker.name] = self.ask(worker, "first_call", self.folder, compiles=compiles)

        def take_turn(worker: Worker) -> None:
            samples[worker.name] += self.ask(
                worker, "sample", QUICK_TURN_SECONDS if self.settings.quick else TURN_SECONDS
            )

        def finish(worker: Worker) -> None:
            if is_ours(worker.name):
                self.ask(worker, "check_bits")
            row.seconds[worker.name] = statistics.median(samples[worker.name])

        steps: list[Callable[[Worker], None]] = [start, *[take_turn] * self.rounds, finish]
        for step in steps:
            for worker in list(able):
                try:
                    step(worker)
                except WorkerError as error:
                    able.remove(worker)
                    self.problems.append(f"{workload.name}: {worker.name}: {str(error).strip()[:LONGEST_PROBLEM]}")
                    print(f"  {self.problems[-1]}", flush=True)
        row.copy_seconds = self.copy_seconds(workload)
        return row

    def run(self, chosen: dict[int, GpuWorkload], results: Results, save: Path | None, deadline: float) -> None:
        names, width = [worker.name for worker in self.workers], max(len(w.name) for w in chosen.values())
        titles = targets.time_titles(names)

        def print_row(cells: list[str]) -> None:
            others = (cell.rjust(max(len(title), 10)) for cell, title in zip(cells[1:], titles[1:], strict=True))
            print(cells[0].ljust(width), *others, sep="  ", flush=True)

        print()
        print_row(titles)
        for index, workload in chosen.items():
            if time.monotonic() > deadline:
                self.problems.append(f"{workload.name}: there was no time left for it")
                continue
            results.rows[workload.name] = self.measure(index, workload)
            print_row(targets.time_cells(workload.name, results.rows[workload.name], names))
            if save:
                results.save(save)
        print(f"\n{LEGEND}")


def contender_names(arguments: argparse.Namespace, chosen: list[GpuWorkload]) -> list[str]:
    installed = [name for name in PEERS if importlib.util.find_spec(contender_class(name).needs)]
    peers = installed if arguments.peers is None else arguments.peers
    tried = [f"tengra+{names}" for names in arguments.experimental or ["all"] if names != "none"]
    names = dict.fromkeys(["tengra", *tried, *peers, *["jax.plain"] * ("jax" in peers)])
    return [name for name in names if any(can_spell(name, workload) for workload in chosen)]


def main(arguments: argparse.Namespace, settings: Settings, command: str) -> None:
    deadline = time.monotonic() + 60 * arguments.minutes
    everything = all_workloads(settings.quick)
    chosen = {i: w for i, w in enumerate(everything) if any(part in w.name for part in arguments.filters)}
    if not chosen:
        sys.exit("\n  ".join(["no workload's name contains that:", *(workload.name for workload in everything)]))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Every first call is cold. The driver would keep the code that it makes of Tengra's PTX.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
        os.environ["CUDA_CACHE_DISABLE"], os.environ["TENGRA_CACHE"] = "1", "off"
        benchmark = Benchmark(settings, folder, 1 if settings.quick else arguments.rounds, arguments.patience)
        names = contender_names(arguments, list(chosen.values()))
        benchmark.start(
            stack, names, [*(f"tengra+{x}" for x in arguments.experimental or []), *(arguments.peers or [])]
        )
        if not any(is_ours(worker.name) for worker in benchmark.workers):
            sys.exit(f"Tengra cannot run on {settings.device}")
        results = benchmark.describe_machine()
        results.commands.append(command)
        print(results.machine, *(f"{name} {fact}" for name, fact in results.facts.items()), sep="; ")
        if arguments.save:
            results.earlier(arguments.save)  # refuses before the time is spent
        benchmark.run(chosen, results, arguments.save, deadline)
    print_aligned(targets.first_call_table(results))
    print_aligned([cells for cells in targets.target_table(results) if cells[1] != "0"])
    if benchmark.problems:
        sys.exit("\n".join(["", *benchmark.problems]))
