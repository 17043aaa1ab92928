"""The `irregular` group: ragged, sparse and string workloads. Every contender is called from Python."""

import importlib.util
import statistics
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from contenders import Settings
from irregular_workloads import DENSE, Workload, all_workloads
from results import Results
from scripts import start_script
from worker import WorkerError

NAME = "irregular"
TURN_SECONDS, QUICK_TURN_SECONDS = 0.15, 0.001


def names(quick: bool) -> list[str]:
    return [f"{NAME}/{workload.name}" for workload in all_workloads(quick)]


def seconds_of(ask: Callable[[int], float | str], index: int) -> float:
    if isinstance(answer := ask(index), str):
        raise WorkerError(answer)
    return answer


def measure(
    index: int, workload: Workload, processes: dict[str, Callable[..., Any]], rounds: int, problems: list[str]
) -> dict[str, list[float]]:
    """For each contender that can spell the workload: the first call and then its turns, or nothing if it failed."""
    times: dict[str, list[float]] = {name: [] for name in processes if workload.spelling(name)}
    for turn in range(1 + rounds):
        for name, samples in times.items():
            try:
                if len(samples) == turn:
                    samples.append(seconds_of(processes[name], index))
            except WorkerError as error:
                samples.clear()
                problems.append(f"{NAME}/{workload.name}: {name}: {error}")
    return times


def cells_of(times: dict[str, list[float]]) -> dict[str, str]:
    medians = {name: statistics.median(samples[1:]) for name, samples in times.items() if samples}
    cells = {name: f"{medians[name] * 1e3:.3f} ms" if name in medians else "FAILED" for name in times}
    if ours := medians.pop("tengra", None):
        cells["first"] = f"{times['tengra'][0] * 1e3:.0f} ms"
        if dense := medians.pop(DENSE, None):
            cells["over dense"] = f"{ours / dense:.2f}x"
        if medians:
            cells["lead"] = f"{min(medians.values()) / ours:.2f}x"
        if "tensorflow" in medians:
            cells["over TF"] = f"{medians['tensorflow'] / ours:.1f}x"
    return cells


def print_table(
    settings: Settings, parts: list[str], peers: list[str], tensorflow: str | None, rounds: int, results: Results
) -> list[str]:
    """Runs the workloads whose names contain one of `parts`, and returns what went wrong."""
    others: list[str] = [name for name in ("torch", "jax") if name in peers]
    if others and importlib.util.find_spec("scipy"):
        others.append("scipy")
    pythons = {"tengra": sys.executable, DENSE: sys.executable, "tensorflow": tensorflow} | dict.fromkeys(
        others, sys.executable
    )
    titles, problems = names(settings.quick), list[str]()
    arguments = str(settings.threads), str(settings.quick), str(QUICK_TURN_SECONDS if settings.quick else TURN_SECONDS)
    with ExitStack() as stack:
        processes = {
            name: start_script(stack, settings, python, "irregular_worker.py", name, *arguments)
            for name, python in pythons.items()
            if python
        }
        columns, width = [*processes, "lead", "over TF", "over dense", "first"], max(map(len, titles))
        print(f"\n{'workload':<{width}}", *(f"{column:>11}" for column in columns))
        for index, workload in enumerate(all_workloads(settings.quick)):
            if any(part in titles[index] for part in parts):
                times = measure(index, workload, processes, rounds, problems)
                medians = {name: statistics.median(samples[1:]) if samples else None for name, samples in times.items()}
                results.add(titles[index], {name: seconds for name, seconds in medians.items() if name != DENSE})
                cells = cells_of(times)
                print(f"{titles[index]:<{width}}", *(f"{cells.get(c, '-'):>11}" for c in columns), flush=True)
    return problems
