"""Times Tengra against every installed peer, checks each result, and prints one table."""

import argparse
import importlib.util
import math
import os
import platform
import re
import shlex
import statistics
import sys
from contextlib import ExitStack, closing
from ctypes import byref
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import calls
import compile_time
import deploy
import gpu_bench
import irregular
import libtengra
import shapes
import training
from contenders import CONTENDERS, PEERS, OnnxRuntime, Settings
from formulas import Array, Formula
from results import Results, duration, print_aligned
from worker import FirstCall, Worker, WorkerError, check, version_of
from workloads import Workload, all_workloads

TURN_SECONDS, QUICK_TURN_SECONDS = 0.15, 0.003
PEAK_TRIES = 300
LEGEND = """lead: the fastest peer's time / Tengra's.   limit: the share of the FMA peak, or of a copy of as many bytes.
compile, first: Tengra's load and compile, and that with the first call.   peer first: the same for the fastest peer.
bits: whether Tengra's are the same on 1, 2 and 7 threads.   Unless a row says otherwise, Tengra is called from C."""


@dataclass
class Entry:
    """What one contender did on one workload."""

    first: FirstCall
    samples: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)


def reference(workload: Workload, settings: Settings) -> Array:
    """NumPy's answer in float64 for a formula, and ONNX Runtime's for a model."""
    inputs, constants = workload.data()
    if isinstance(workload.source, Formula):
        operands = (inputs | constants).items()
        return workload.source.numpy(
            **{name: a.astype(np.float64) if a.dtype.kind == "f" else a for name, a in operands}
        )
    runtime = OnnxRuntime(settings)
    runtime.prepare(workload, inputs, constants)
    return runtime.result()


def hardware_limit(settings: Settings, *copied_bytes: int) -> float:
    library, error = libtengra.load(settings.build), libtengra.Error()
    measure = library.tg_measure_bandwidth if copied_bytes else library.tg_measure_flops
    return measure(settings.threads, *copied_bytes, byref(error)) or sys.exit(error.message.decode())


def peak_flops(settings: Settings) -> float:
    """The best over some seconds, since a virtual machine's cores can be two threads of one core for a while."""
    return max(hardware_limit(settings) for _ in range(1 if settings.quick else PEAK_TRIES))


class Benchmark:
    def __init__(self, settings: Settings, workers: list[Worker], rounds: int) -> None:
        self.settings, self.workers, self.rounds = settings, workers, rounds
        self.peak_flops = peak_flops(settings)
        self.problems: list[str] = []
        self.results = self.describe_machine()

    def measure(self, index: int, workload: Workload) -> dict[str, Entry | None]:
        """The entries of the contenders that can spell the workload, with None for those that failed."""
        want = reference(workload, self.settings)
        invited = self.workers if workload.has_peers else self.workers[:1]
        able = [worker for worker in invited if CONTENDERS[worker.name].can_spell(workload)]
        entries: dict[str, Entry | None] = {}
        for worker in able * (1 + self.rounds):
            try:
                if worker.name not in entries:
                    first = worker.start(index)
                    check(first.result, want, workload)
                    entries[worker.name] = Entry(first)
                elif entry := entries[worker.name]:
                    entry.samples += worker.sample(QUICK_TURN_SECONDS if self.settings.quick else TURN_SECONDS)
            except WorkerError as error:
                entries[worker.name] = None
                self.problems.append(f"{workload.name}: {worker.name}: {error}")
        if (ours := entries["tengra"]) and ours.first.same_bits is False:
            self.problems.append(f"{workload.name}: tengra: the bits differ between runs or thread counts")
        return entries

    def ideal_seconds(self, workload: Workload, result: Array) -> float:
        if workload.flops:
            return workload.flops / self.peak_flops
        operands = (workload.inputs | workload.constants).values()
        moved_bytes = result.nbytes + np.dtype(np.float32).itemsize * sum(map(math.prod, operands))
        return moved_bytes / hardware_limit(self.settings, moved_bytes)

    def header(self) -> list[str]:
        names = [worker.name for worker in self.workers]
        return ["workload", *names, "fastest peer", "lead", "limit", "compile", "first", "peer first", "bits"]

    def row(self, index: int, workload: Workload) -> list[str]:
        entries = self.measure(index, workload)
        cells = {name: duration(entry.seconds) if entry else "FAILED" for name, entry in entries.items()}
        times = {name: entry.seconds if entry else None for name, entry in entries.items()}
        ours, limit = entries.pop("tengra"), None
        if ours:
            limit = self.ideal_seconds(workload, ours.first.result) / ours.seconds
            cells["limit"] = f"{limit:.0%}"
            cells["compile"], cells["first"] = duration(ours.first.compile_seconds), duration(ours.first.seconds)
            cells["bits"] = {True: "same", False: "DIFFER", None: "-"}[ours.first.same_bits]
        self.results.add(workload.name, times, limit, ours.first.compile_seconds if ours else None)
        if peers := {name: entry for name, entry in entries.items() if entry}:
            name = min(peers, key=lambda name: peers[name].seconds)
            cells["fastest peer"], cells["peer first"] = name, duration(peers[name].first.seconds)
            cells["lead"] = f"{peers[name].seconds / ours.seconds:.2f}x" if ours else "-"
        return [workload.name, *(cells.get(column, "-") for column in self.header()[1:])]

    def describe_machine(self) -> Results:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = f"{model[1] if model else platform.machine()}, threads: {self.settings.threads}"
        megabytes = 1 if self.settings.quick else 256
        facts = {"FMA peak": f"{self.peak_flops / 1e9:.0f} GFLOP/s"}
        facts[f"copy of {megabytes} MB"] = f"{hardware_limit(self.settings, megabytes << 20) / 1e9:.1f} GB/s"
        for worker in self.workers[1:]:
            peer = CONTENDERS[worker.name].needs
            facts[peer] = version_of(peer, worker.python)
        return Results(processor, facts)

    def print_table(self, workloads: dict[int, Workload]) -> None:
        name_width = max(len(workload.name) for workload in workloads.values())
        widths = [max(len(title), 7) for title in self.header()[1:]]
        widths[len(self.workers)] = max(map(len, PEERS))

        def print_row(cells: list[str]) -> None:
            print(cells[0].ljust(name_width), *map(str.rjust, cells[1:], widths), sep="  ", flush=True)

        print()
        print_row(self.header())
        for index, workload in workloads.items():
            print_row(self.row(index, workload))
        print(f"\n{LEGEND}")


def parse_peers(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(PEERS)}")
        if not importlib.util.find_spec(PEERS[name].needs):
            raise argparse.ArgumentTypeError(f"{name} is not installed")
    return names


def parse_device(text: str) -> int | None:
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d+))?", text)):
        raise argparse.ArgumentTypeError("must be cpu, cuda or cuda:N")
    return None if text == "cpu" else int(match[1] or 0)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", default=[""], metavar="FILTER", help="run only the workloads whose names contain one")
    add("--device", type=parse_device, help="cpu (the default), cuda or cuda:N")
    add("--peers", type=parse_peers, help=f"any of {','.join(PEERS)}, or none (default: installed)")
    add(
        "--threads", type=positive, default=len(os.sched_getaffinity(0)), help="for each contender (default: all cores)"
    )
    add("--tensorflow", metavar="PYTHON", help="a Python that has TensorFlow, which is then a peer on the CPU")
    add("--rounds", type=positive, default=5, help="turns that each contender gets at a workload (default: 5)")
    add("--quick", action="store_true", help="tiny sizes, one round and no download: only shows that everything runs")
    add("--eager", action="store_true", help="time Tengra's reference evaluator in place of compiled code")
    add("--save", metavar="FILE", type=Path, help="add the results to this JSON file, for tools/bench/report.py")
    add("--build", type=Path, default=Path("build"), help="Tengra's build folder (default: build)")
    gpu = parser.add_argument_group("on a GPU").add_argument
    only_on_gpu = [
        gpu(
            "--experimental",
            action="append",
            metavar="NAMES",
            help="one more Tengra, which tries these; may be repeated (default: all)",
        ),
        gpu("--minutes", type=float, default=math.inf, help="start no workload after this time"),
        gpu(
            "--patience",
            type=float,
            default=10,
            metavar="SECONDS",
            help="until a call counts as hung; compiling may take 6 times as long, and a peer's 30 (default: 10)",
        ),
        gpu(
            "--rehearse",
            action="store_true",
            help="as --quick, with the peers on the CPU: needs only the stand-in driver",
        ),
    ]
    arguments = parser.parse_intermixed_args()
    if arguments.device is None:
        for option in only_on_gpu:
            if getattr(arguments, option.dest) != option.default:
                parser.error(f"--{option.dest} needs --device cuda")
    elif arguments.eager or arguments.tensorflow or "onnxruntime" in (arguments.peers or []):
        parser.error("--eager, TensorFlow and ONNX Runtime are for the CPU only")
    arguments.quick |= arguments.rehearse
    return arguments


def start_workers(stack: ExitStack, settings: Settings, peers: list[str] | None) -> list[Worker]:
    installed = [name for name, peer in PEERS.items() if importlib.util.find_spec(peer.needs)]
    names = ["tengra", *(installed if peers is None else peers)]
    return [stack.enter_context(closing(Worker(name, settings))) for name in names]


def run_group(benchmark: Benchmark, group: str, arguments: argparse.Namespace) -> None:
    settings, rounds, results = benchmark.settings, benchmark.rounds, benchmark.results
    peers, tensorflow = [worker.name for worker in benchmark.workers], arguments.tensorflow
    match group:
        case "irregular":
            benchmark.problems += irregular.print_table(settings, arguments.filters, peers, tensorflow, rounds, results)
        case "calls":
            calls.print_table(settings, tensorflow, rounds, results)
        case "training":
            training.print_table(settings, peers, tensorflow, rounds, results)
        case "shapes":
            shapes.print_table(settings, peers, results)
        case "compile":
            compile_time.print_table(settings, rounds, results)
        case "deploy":
            deploy.print_table(settings, "onnxruntime" in peers, rounds, results)


def shown_command(arguments: argparse.Namespace) -> str:
    """What decides the figures, with no path of this machine."""
    words = [part for part in arguments.filters if part]
    if arguments.device is not None:
        words += ["--device", f"cuda:{arguments.device}"]
    if arguments.peers is not None:
        words += ["--peers", ",".join(arguments.peers) or "none"]
    words += [word for names in arguments.experimental or [] for word in ("--experimental", names)]
    if arguments.tensorflow:
        words += ["--tensorflow", "PYTHON"]
    words += [f"--{flag}" for flag in ("quick", "rehearse", "eager") if getattr(arguments, flag)]
    return shlex.join(["tools/dev", "bench", *words, "--rounds", str(arguments.rounds)])


def run_on_cpu(arguments: argparse.Namespace, settings: Settings) -> None:
    def is_chosen(name: str) -> bool:
        return any(part in name for part in arguments.filters)

    everything = all_workloads(arguments.quick)
    chosen = {index: workload for index, workload in enumerate(everything) if is_chosen(workload.name)}
    groups = [*irregular.names(arguments.quick), calls.NAME, training.NAME, shapes.NAME, compile_time.NAME, deploy.NAME]
    if arguments.eager:
        groups = []
    chosen_groups = list(filter(is_chosen, groups))
    if not chosen and not chosen_groups:
        names = [*(workload.name for workload in everything), *groups]
        sys.exit("\n  ".join(["no workload's name contains that:", *names]))
    with ExitStack() as stack:
        workers = start_workers(stack, settings, arguments.peers)
        if arguments.tensorflow:
            workers.append(stack.enter_context(closing(Worker("tensorflow", settings, arguments.tensorflow))))
        benchmark = Benchmark(settings, workers, 1 if arguments.quick else arguments.rounds)
        results = benchmark.results
        results.commands.append(shown_command(arguments))
        print(results.machine, *(f"{name} {fact}" for name, fact in results.facts.items()), sep="; ")
        if arguments.save:
            results.earlier(arguments.save)  # refuses before the time is spent
        if chosen:
            benchmark.print_table(chosen)
        for group in dict.fromkeys(name.split("/")[0] for name in chosen_groups):
            try:
                run_group(benchmark, group, arguments)
            except WorkerError as error:
                benchmark.problems.append(f"{group}: {error}")
    if len(summary := results.summary()) > 1:
        print_aligned(summary)
    if arguments.save:
        results.save(arguments.save)
    if benchmark.problems:
        sys.exit("\n".join(["", *benchmark.problems]))


def main() -> None:
    arguments = parse_arguments()
    # The workers inherit both. The affinity mask is the only limit on threads that XLA heeds.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    for tuning in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(tuning, None)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    build = arguments.build.resolve()
    os.environ.setdefault("TENGRA_MODELS", str(build / "models"))
    settings = Settings(
        arguments.threads, build, arguments.quick, arguments.eager, arguments.device, arguments.rehearse
    )
    if settings.on_gpu:
        gpu_bench.main(arguments, settings, shown_command(arguments))
    else:
        run_on_cpu(arguments, settings)


if __name__ == "__main__":
    main()
