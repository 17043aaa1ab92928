"""What a run of the benchmark found, in a form that can be saved, added to by later runs, and reported."""

from __future__ import annotations

import dataclasses
import json
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

Table = list[list[str]]  # the titles, and then the rows


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = next(((s, u) for s, u in [(1e9, "ns"), (1e6, "us"), (1e3, "ms")] if seconds * s < 999.5), (1, "s"))
    return f"{seconds * scale:.3g} {unit}"


def print_aligned(table: Table) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for title, *cells in table:
        print(title.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def is_ours(contender: str) -> bool:
    return contender.partition("+")[0] == "tengra"


@dataclass
class Row:
    seconds: dict[str, float | None]  # by contender, with None for one that failed
    limit: float | None = None
    compile_seconds: float | None = None
    # On a GPU:
    kind: str = ""
    copy_seconds: float | None = None
    first_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def peer_seconds(self) -> float | None:
        return min((seconds for name, seconds in self.seconds.items() if seconds and not is_ours(name)), default=None)

    @property
    def lead(self) -> float | None:
        ours, theirs = self.seconds.get("tengra"), self.peer_seconds
        return theirs / ours if ours and theirs else None


@dataclass
class Results:
    machine: str  # the processor and the threads, or the GPU
    facts: dict[str, str] = field(default_factory=dict)  # its limits, and the peers' versions
    commands: list[str] = field(default_factory=list)
    rows: dict[str, Row] = field(default_factory=dict)  # by "GROUP/WORKLOAD"
    tables: dict[str, Table] = field(default_factory=dict)  # of the groups that have other columns
    on_gpu: bool = False

    def add(
        self,
        name: str,
        seconds: Mapping[str, float | None],
        limit: float | None = None,
        compile_seconds: float | None = None,
    ) -> None:
        self.rows[name] = Row(dict(seconds), limit, compile_seconds)

    def groups(self) -> dict[str, dict[str, Row]]:
        groups: dict[str, dict[str, Row]] = {}
        for name, row in self.rows.items():
            group, workload = name.split("/", 1)
            groups.setdefault(group, {})[workload] = row
        return groups

    def summary(self) -> Table:
        table = [["group", "workloads", "geometric mean lead", "least lead"]]
        for group, rows in self.groups().items():
            if leads := [row.lead for row in rows.values() if row.lead]:
                table.append([group, str(len(leads)), f"{statistics.geometric_mean(leads):.2f}x", f"{min(leads):.2f}x"])
        return table

    @staticmethod
    def load(path: Path) -> Results:
        try:
            fields = json.loads(path.read_text())
            return Results(**fields | {"rows": {name: Row(**row) for name, row in fields["rows"].items()}})
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise SystemExit(f"{path} does not hold the benchmark's results: {error}") from None

    def earlier(self, path: Path) -> Results:
        """What the file holds already, if that may be added to."""
        earlier = Results.load(path) if path.exists() else Results(self.machine)
        if earlier.machine != self.machine:
            raise SystemExit(f"{path} has results from {earlier.machine}, and these are from {self.machine}")
        return earlier

    def after(self, old: Results) -> Results:
        """Takes the place of the older rows that have the same names, and keeps the others."""
        commands = list(dict.fromkeys(old.commands + self.commands))
        merged = old.facts | self.facts, commands, old.rows | self.rows, old.tables | self.tables
        return Results(self.machine, *merged, self.on_gpu)

    def save(self, path: Path) -> None:
        merged = self.after(self.earlier(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        partial.write_text(json.dumps(dataclasses.asdict(merged), indent=1) + "\n")
        partial.replace(path)
