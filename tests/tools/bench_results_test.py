"""The benchmark's saved results, and the tables that are made of them."""

import importlib
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "tools" / "bench"))
Results, report = importlib.import_module("results").Results, importlib.import_module("report")


def test_later_runs_add_rows_and_replace_them(tmp_path: Path) -> None:
    first, second, path = Results("a CPU"), Results("a CPU"), tmp_path / "results.json"
    first.add("fused/a", {"tengra": 1.0, "jax": 1.0})
    first.add("fused/b", {"tengra": 1e-3, "jax": 8e-3, "torch": 9e-3})
    second.add("fused/a", {"tengra": 2.0, "jax": 1.0, "torch": None}, limit=0.25)
    second.add("latency/c", {"tengra": 1e-7})
    first.save(path)
    second.save(path)
    text = report.page_text(Results.load(path), "chart.svg")
    assert "| fused | 2 | 2.00x | 0.50x |\n\n" in text
    assert "| a | 2 s | failed | 1 s | **0.50x** | 25% |\n| b | 1 ms | 9 ms | 8 ms | 8.00x | - |" in text
    assert "| workload | Tengra |\n|---|---|\n| c | 100 ns |" in text


def test_another_machine_or_another_file_is_refused(tmp_path: Path) -> None:
    path = tmp_path / "results.json"
    Results("a CPU").save(path)
    with pytest.raises(SystemExit, match="has results from a CPU"):
        Results("a GPU").save(path)
    path.write_text("[]")
    with pytest.raises(SystemExit, match="does not hold the benchmark's results"):
        Results("a CPU").save(path)
    assert path.read_text() == "[]"
