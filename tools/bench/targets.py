"""What the benchmark on a GPU asks of each kind of workload, and the tables that set results against that."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from results import Results, Row, Table, duration, is_ours


@dataclass(frozen=True)
class Target:
    title: str
    kind: str | None  # of the workloads that it is about, or None for all
    needs: float
    over: str | None = None  # a peer, or "copy"; by default the fastest peer
    first_call: bool = False
    combine: Callable[[list[float]], float] = min

    def lead(self, row: Row, name: str) -> float | None:
        times = row.first_seconds if self.first_call else row.seconds
        theirs = {"copy": row.copy_seconds, None: row.peer_seconds}.get(self.over, times.get(self.over or ""))
        return theirs / ours if theirs and (ours := times.get(name)) else None

    def verdict(self, rows: list[Row], name: str) -> str:
        """A workload that fails counts against every target that it has."""
        if failures := sum(name in row.seconds and row.seconds[name] is None for row in rows):
            return f"{failures} FAILED"
        if not (leads := [lead for row in rows if (lead := self.lead(row, name))]):
            return "-"
        lead = self.combine(leads)
        failed = {peer for row in rows for peer, seconds in row.seconds.items() if not seconds and not is_ours(peer)}
        doubt = ", but a peer failed" if (self.over in failed if self.over else failed) else ""
        return f"{lead:.2f}x met{doubt}" if lead >= self.needs else f"{lead:.2f}x MISSED"


MEAN = statistics.geometric_mean
TARGETS = [
    Target("bf16 and TF32 matmul, over cuBLAS", "matmul", 0.97, "torch"),
    Target("odd and skinny matmul, over cuBLAS", "odd matmul", 0.85, "torch"),
    Target("matmul with bias and GELU", "matmul with a tail", 1.05),
    Target("f32 matmul", "f32 matmul", 0.9),
    Target("attention, over PyTorch", "attention", 0.9, "torch"),
    Target("attention, over plain XLA", "attention", 5, "jax.plain"),
    Target("fused, over a copy", "fused", 0.95, "copy"),
    Target("fused", "fused", 0.98),
    Target("training step", "training", 1.3),
    Target("irregular, geometric mean", "irregular", 1.5, combine=MEAN),
    Target("irregular", "irregular", 1),
    Target("models at batch 1, over PyTorch", "model at batch 1", 2, "torch"),
    Target("models at batch 1, over torch.compile", "model at batch 1", 1.1, "torch.compile"),
    Target("models at batch 64", "model", 1),
    Target("first call, over XLA, geometric mean", None, 3, "jax", first_call=True, combine=MEAN),
    Target("first call, over torch.compile, geometric mean", None, 10, "torch.compile", first_call=True, combine=MEAN),
]


def contenders_of(results: Results) -> list[str]:
    """Tengra's first."""
    names = dict.fromkeys(name for row in results.rows.values() for name in row.seconds)
    return sorted(names, key=lambda name: not is_ours(name))


def target_table(results: Results) -> Table:
    """Unless it says otherwise, a target is for the least lead over the fastest peer."""
    ours = [name for name in contenders_of(results) if is_ours(name)]
    table = [["target", "workloads", "needs", *ours]]
    for target in TARGETS:
        rows = [row for row in results.rows.values() if target.kind in (None, row.kind)]
        table.append([target.title, str(len(rows)), f"{target.needs:g}x", *(target.verdict(rows, n) for n in ours)])
    return table


def lead_cell(row: Row, name: str) -> str:
    """Over the fastest peer, with a mark if the workload misses a target by itself."""
    own = [target for target in TARGETS if target.kind == row.kind and target.combine is min]
    misses = any((lead := target.lead(row, name)) and lead < target.needs for target in own)
    ours, theirs = row.seconds.get(name), row.peer_seconds
    return f"{theirs / ours:.2f}x{' miss' * misses}" if ours and theirs else "-"


def time_titles(names: list[str]) -> list[str]:
    ours = [name for name in names if is_ours(name)]
    gains = [f"gain {name.removeprefix('tengra')}" for name in ours if name != "tengra"]
    return ["workload", *names, "copy", *(f"lead {name.removeprefix('tengra')}".strip() for name in ours), *gains]


def time_cells(title: str, row: Row, names: list[str]) -> list[str]:
    def gain(name: str) -> str:
        default, tried = row.seconds.get("tengra"), row.seconds.get(name)
        return f"{default / tried:.2f}x" if default and tried else "-"

    ours = [name for name in names if is_ours(name)]
    times = (
        "FAILED" if name in row.seconds and not row.seconds[name] else duration(row.seconds.get(name)) for name in names
    )
    leads, gains = (lead_cell(row, name) for name in ours), (gain(name) for name in ours if name != "tengra")
    return [title, *times, duration(row.copy_seconds), *leads, *gains]


def time_table(results: Results) -> Table:
    names = contenders_of(results)
    return [time_titles(names), *(time_cells(title, row, names) for title, row in results.rows.items())]


def first_call_table(results: Results) -> Table:
    names = contenders_of(results)
    rows = ([title, *(duration(row.first_seconds.get(name)) for name in names)] for title, row in results.rows.items())
    return [["first call", *names], *rows]
