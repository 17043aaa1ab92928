"""The benchmark's saved results, the tables that are made of them, and what a failure costs on a GPU."""

import importlib
import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "tools" / "bench"))
Results, report = importlib.import_module("results").Results, importlib.import_module("report")
Row = importlib.import_module("results").Row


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


def test_a_gpu_page_sets_results_against_their_targets(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    first, second = Results("a GPU", on_gpu=True), Results("a GPU", on_gpu=True)
    times = {"tengra": 2.0, "tengra+all": 1.0, "torch": 1.0, "jax": 0.5, "jax.plain": 6.0}
    first.rows["attention/a"] = Row(times, kind="attention", first_seconds={"tengra": 1.0, "jax": 4.0})
    second.rows["irregular/b"] = Row({"tengra": 1.0, "tengra+all": None, "torch": 8.0, "jax": None}, kind="irregular")
    second.rows["irregular/c"] = Row({"tengra": 2.0, "tengra+all": 1.0, "torch": 1.0}, kind="irregular")
    first.save(tmp_path / "1.json")
    second.save(tmp_path / "2.json")
    page = tmp_path / "page.md"
    page.write_text(f"{report.BEGIN}\nthe CPU's\n{report.END}\n{report.GPU_BEGIN}\nnone yet\n{report.END}\n")
    monkeypatch.setattr(sys, "argv", ["report.py", str(tmp_path / "1.json"), str(tmp_path / "2.json"), str(page)])
    report.main()
    lines = page.read_text().splitlines()
    assert "the CPU's" in lines and "none yet" not in lines
    for line in [
        "| attention, over PyTorch | 1 | 0.9x | 0.50x MISSED | 1.00x met |",
        "| attention, over plain XLA | 1 | 5x | 3.00x MISSED | 6.00x met |",
        "| irregular, geometric mean | 2 | 1.5x | 2.00x met, but a peer failed | 1 FAILED |",
        "| irregular | 2 | 1x | 0.50x MISSED | 1 FAILED |",
        "| f32 matmul | 0 | 0.9x | - | - |",
        "| first call, over XLA, geometric mean | 3 | 3x | 4.00x met, but a peer failed | 1 FAILED |",
        "| attention/a | 2 s | 1 s | 1 s | 500 ms | 6 s | - | 0.25x miss | 0.50x | 2.00x |",
    ]:
        assert line in lines


FAULTY_WORKER = """
import os, signal, time
import gpu_worker

class Server(gpu_worker.Server):
    def sample(self, seconds):
        if self.settings.experimental == "all" and "softmax" in self.workload.name:
            time.sleep(100)
        if self.settings.experimental == "all" and "norm" in self.workload.name:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().sample(seconds)

    def prepare(self, index, folder):
        super().prepare(index, folder)
        if self.settings.experimental == "all" and "gelu" in self.workload.name:
            self.contender.context.set_input("b", self.contender.inputs["b"] * 1.01)

    def check_bits(self):
        if self.settings.experimental == "all" and "sum" in self.workload.name:
            self.contender.run = lambda calls: None
        super().check_bits()
"""


def test_a_failure_on_a_gpu_costs_one_cell(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    bench, gpu_bench = importlib.import_module("bench"), importlib.import_module("gpu_bench")
    (tmp_path / "faulty_worker.py").write_text(FAULTY_WORKER)
    monkeypatch.setattr(os, "environ", os.environ | {"PYTHONPATH": str(tmp_path)})
    monkeypatch.setattr(gpu_bench, "WORKER_MODULE", "faulty_worker")
    workloads, ask, current = gpu_bench.all_workloads(True), gpu_bench.Worker.ask, [""]

    def ask_with_little_patience_for_the_hang(worker, method, *arguments, seconds):
        if method == "prepare":
            current[0] = workloads[arguments[0]].name
        hangs = (worker.name, method) == ("tengra+all", "sample") and "softmax" in current[0]
        return ask(worker, method, *arguments, seconds=0.1 if hangs else 10 * seconds)

    monkeypatch.setattr(gpu_bench.Worker, "ask", ask_with_little_patience_for_the_hang)
    words = ["64x16", "--device", "cuda", "--quick", "--peers", "none", "--save", str(tmp_path / "results.json")]
    monkeypatch.setattr(sys, "argv", ["bench.py", *words, "--build", str(Path(os.environ["TENGRA"]).parents[1])])
    with pytest.raises(SystemExit) as raised:
        bench.main()
    problems = str(raised.value).split("\n")[1:]
    assert all("tengra+all" in problem for problem in problems)
    for problem, reason in zip(problems, ["wrong by", "no answer to sample", "died", "other bits"], strict=True):
        assert reason in problem
    rows = Results.load(tmp_path / "results.json").rows.values()
    assert [(bool(row.seconds["tengra"]), bool(row.seconds["tengra+all"])) for row in rows] == [(True, False)] * 4 + [
        (True, True)
    ]
