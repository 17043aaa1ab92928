"""The `compile` group: the time to read and compile a graph with no cache, and how it grows with the graph."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import libtengra
from contenders import Settings
from results import Results, duration, print_aligned

NAME = "compile/small fused graph, growth"
GROWTH = 10
SMALL = """input x: f32[rows, columns]
input residual: f32[rows, columns]
input b: f32[columns]
output y = softmax(gelu(x + b) + residual, axis=-1)"""


def layers(count: int, widening: int) -> str:
    """Layers of one width share their kernels, so only the passes and the host program grow."""
    lines = ["input h0: f32[batch, 64]"]
    for i in range(count):
        lines.append(f"input w{i}: f32[{64 + i * widening}, {64 + (i + 1) * widening}]")
        lines.append(f"h{i + 1} = softmax(tanh(h{i} @ w{i}), axis=-1)")
    return "\n".join([*lines, f"output h{count}"])


def chain(count: int) -> str:
    lines = [f"h{i + 1} = h{i} * 0.5 + h0" for i in range(count)]
    return "\n".join(["input h0: f32[n]", *lines, f"output h{count}"])


GROWING: dict[str, tuple[Callable[[int], str], int]] = {
    "layers, each of another width": (lambda count: layers(count, 1), 10),
    "layers of one width": (lambda count: layers(count, 0), 200),
    "elementwise steps": (chain, 2000),
}


def median_seconds(settings: Settings, texts: list[str], rounds: int) -> list[float]:
    library = libtengra.load(settings.build)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.tg")

        def seconds_of(text: str) -> float:
            path.write_text(text)
            start = time.perf_counter()
            libtengra.Program(library, str(path), False, "cpu", False)
            return time.perf_counter() - start

        turns = [[seconds_of(text) for text in texts] for _ in range(rounds)]
    return [statistics.median(samples) for samples in zip(*turns, strict=True)]


def print_table(settings: Settings, rounds: int, results: Results) -> None:
    [small] = median_seconds(settings, [SMALL], rounds)
    table = [["graph", "time", f"{GROWTH} times as many", "ratio"]]
    table.append(["bias, GELU, residual and softmax, symbolic", duration(small), "-", "-"])
    for title, (text_of, full_count) in GROWING.items():
        count = 1 if settings.quick else full_count
        few, many = median_seconds(settings, [text_of(count), text_of(count * GROWTH)], min(rounds, 3))
        table.append([f"{count} {title}", duration(few), duration(many), f"{many / few:.1f}x"])
    print_aligned(table)
    results.tables["compile"] = table
