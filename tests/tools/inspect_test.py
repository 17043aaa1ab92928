"""`tengra check`, `explain`, `dump` and `opt`, and what becomes of a model's names in them."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import helper

from harness import IN_FULL, MODES, TENGRA, RefusalError, assert_same, invoke, run_model, tengra

MODEL = """\
input x: f32[n, 64]
const w = load("w.npy")
var total: f32[64] = 0
h = tanh(x @ w)
i = 0
i, h = while i < 3 {
    yield i + 1, exp(h * 0.5)
}
assign_add(total, reduce_sum(h, 0))
output y = sort(softmax(h @ w))
"""
RANDOM = np.random.default_rng(0)
X, W = RANDOM.uniform(-1, 1, (5, 64)).astype("f"), RANDOM.uniform(-0.3, 0.3, (64, 64)).astype("f")
NAME = (
    b"a\"b'\\ </script><!--<script><img src=x onerror=alert(1)> &lt; {}%s\n\x1b[31m\x7f\xc2\x9b\xe2\x80\xae\xff\xc3\xa9"
)
NAME_IN_JSON = NAME.decode(errors="backslashreplace")


@pytest.fixture(autouse=True)
def _files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("m.tg").write_text(MODEL)
    np.save("w.npy", W)
    np.save("x.npy", X)


def page_data(path: str) -> Any:
    page = Path(path).read_text()
    assert page.count("<script") == page.count("</script") == 2
    assert not re.search(r"\b(src|href)=[\"']|url\(|@import|fetch\(", page)
    return json.loads(re.findall(r'type="application/json">(.*?)</script>', page, re.DOTALL)[0])


def all_steps(region: Any) -> Iterator[Any]:
    for step in region["steps"]:
        yield step
        for inner in step.get("regions", []):
            yield from all_steps(inner)


@pytest.mark.parametrize("flags", ["-i x.npy", "--size n=3 --fix-shapes", "-i x.npy --device cuda"])
def test_check_agrees(flags: str) -> None:
    text = tengra("check", "m.tg", *flags.split())
    assert 0 < float(re.findall(r"agree: the largest error is (\S+), and rtol is 0.0001", text)[0]) < 1e-4


def test_check_finds_where_rounding_first_differs() -> None:
    Path("a.tg").write_text(
        "input x: f32[n, 64]\na = abs(x * 3) + 1\nb = erf(a / 5)\noutput y = b - 2 * a\noutput z = b"
    )
    result = invoke("check", "a.tg", "-i", "x.npy", "--rtol", 0)
    assert result.returncode == 3
    assert re.search(
        r"^first op +erf at a.tg:3:5\n.*\nkernels +map_0\npass +generate-code", result.stdout, re.MULTILINE
    )
    assert "agree" in tengra("check", "a.tg", "-i", "x.npy", "--rtol", 0, "--atol", 1e-5)


def test_check_refuses_inputs_that_both_runs_refuse() -> None:
    Path("a.tg").write_text("input i: i32[]\noutput y = gather([1.0, 2.0], i)")
    with pytest.raises(RefusalError, match=r"a\.tg:2:12: gather"):
        tengra("check", "a.tg", "-i", "7")


@pytest.mark.parametrize("mode", MODES)
def test_check_numerics(mode: str) -> None:
    Path("a.tg").write_text("input x: f32[n]\na = x * 2\nb = 1 / a\noutput y = tanh(b)")
    assert "1.0" in tengra("run", "a.tg", "-i", "[1, 0]", *MODES[mode])
    with pytest.raises(RefusalError, match=r"a\.tg:3:\d+: divide: element 1 of its result is infinite"):
        tengra("run", "a.tg", "-i", "[1, 0]", "--check-numerics", *MODES[mode])


@pytest.mark.parametrize("command", ["dump", "dump --stage split-reductions", "opt --passes simplify,expand,simplify"])
def test_a_dump_runs_again_from_anywhere(command: str, tmp_path: Path) -> None:
    Path("m.tg").write_text(
        MODEL
        + "var u: c64[1025] = (1, 2)\nconst c: c128[1025] = (3, 4)\noutput z = cast(u, c128) * c\noutput v = total\n"
    )
    expected = run_model(Path("m.tg"), {"x": X}, tmp_path, "--eager")
    Path("out").mkdir()
    assert tengra(*command.split(), "m.tg", "-o", "out/a.tg") == ""
    Path("w.npy").unlink()
    moved = Path("out").rename("moved")
    assert sorted(path.name for path in moved.iterdir()) == ["a.tg", "a.tg.safetensors"]
    assert tengra("opt", moved / "a.tg", "--passes", "simplify", "-o", moved / "a.tg") == ""
    actual = run_model(moved / "a.tg", {"x": X}, tmp_path, "--verify")
    for name in expected:
        assert_same(actual[name], expected[name], rtol=1e-4)


def test_opt_runs_only_the_passes_that_it_is_given() -> None:
    Path("a.tg").write_text("input x: i32[n]\noutput y = -(-x) * 3")
    assert tengra("opt", "a.tg", "--passes", "") == tengra("dump", "a.tg")
    broadcast, simplified = (tengra("opt", "a.tg", "--passes", name) for name in ("broadcast", "simplify"))
    assert (broadcast.count("neg"), broadcast.count("broadcast")) == (2, 1)
    assert (simplified.count("neg"), simplified.count("broadcast")) == (0, 0)


def test_every_pass_can_be_dumped() -> None:
    Path("a.tg").write_text("input x: f32[n]\noutput y = exp(x)")
    timed = invoke("dump", "a.tg", "--stage", "asm", "--time-passes").stderr
    passes = [line.split()[0] for line in timed.splitlines()]
    assert len(passes) > 10
    for name in passes:
        assert json.loads(tengra("dump", "a.tg", "--stage", name, "--format", "json"))["pass"] == name


def test_json_and_dot_show_the_kernels() -> None:
    tengra("dump", "m.tg", "--stage", "kernels", "-o", "a.json")
    dump = json.loads(Path("a.json").read_text())
    graph = dump["graph"]
    first = graph["steps"][0]
    assert [graph["nodes"][i]["origin"]["op"] for i in first["nodes"]] == ["matmul", "tanh"]
    stored = graph["nodes"][first["stores"][0]]
    assert (stored["type"], stored["reason"], stored["memory"]["kind"]) == ("f32[n, 64]", "a while reads it", "slot")
    assert [port.get("variable") for port in graph["inputs"]] == [None, "total"]
    launches = [step["name"] for step in all_steps(graph) if "name" in step]
    assert set(launches) == set(dump["kernels"])
    dot = tengra("dump", "m.tg", "--stage", "kernels", "--format", "dot")
    assert re.findall(r'^label="(\w+)"', dot, re.MULTILINE) == launches
    assert set(re.findall(r"\bn\d+", " ".join(re.findall(r"n\d+ -> n\d+", dot)))) == set(
        re.findall(r"(n\d+) \[shape", dot)
    )


def test_explain_has_each_kernels_profile_and_code() -> None:
    tengra("explain", "m.tg", "-o", "a.html", "-i", "x.npy", "--threads", 1)
    data = page_data("a.html")
    assert data["sizes"] == ["n = 5"]
    launches = [step for step in all_steps(data["graph"]) if "name" in step]
    assert {step["profile"]["calls"] / data["runs"] for step in launches} == {1, 3}
    assert launches[0]["profile"]["flops"] / data["runs"] == 5 * 64 * (2 * 64 + 1)
    assert data["graph"]["nodes"][launches[0]["stores"][0]]["bytes"] == X.nbytes
    for step in launches:
        assert f"@{step['name']}(" in data["llvm"]
        assert f"\n{step['name']}:" in data["asm"]


@pytest.mark.parametrize(
    ("flags", "code", "word"), [("--arch sm_90", "ptx", ".target sm_90"), ("--no-profile", "asm", "ret")]
)
def test_explain_without_a_run(flags: str, code: str, word: str) -> None:
    Path("a.tg").write_text("input x: f32[n]\nassert_positive(x)\noutput y = exp(x)")
    with pytest.raises(RefusalError, match="--no-profile"):
        tengra("explain", "a.tg", "-o", "a.html", "--size", "n=99")
    assert not Path("a.html").exists()
    tengra("explain", "a.tg", "-o", "a.html", "--size", "n=99", *flags.split())
    data = page_data("a.html")
    assert word in data[code]
    assert "runs" not in data
    assert data["why_no_profile"]


@pytest.fixture
def odd_model() -> Path:
    """Its input, output, node, size and file all have NAME in theirs."""
    mark = "@" * len(NAME)
    x, y = (helper.make_tensor_value_info(mark + end, onnx.TensorProto.FLOAT, [mark, 64]) for end in "xy")
    graph = helper.make_graph([helper.make_node("Log", [mark + "x"], [mark + "y"], mark)], "g", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path = Path(os.fsdecode(NAME.replace(b"/", b"") + b".onnx"))
    path.write_bytes(model.SerializeToString().replace(mark.encode(), NAME))
    return path


def printed(*arguments: object) -> str:
    """Both streams, which must be UTF-8 that cannot steer a terminal."""
    result = subprocess.run([TENGRA, *map(str, arguments)], capture_output=True, check=False)
    text = (result.stdout + result.stderr).decode()
    assert text
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)
    assert not re.search(r"^\\x1b", text, re.MULTILINE)
    return text


@pytest.mark.parametrize(
    "line",
    [
        "info",
        "run",
        "run -i x.npy",
        "run -i x.npy --check-numerics",
        "bench --runs 1 --trace a.json" + " --profile" * IN_FULL,
        "check -i x.npy --rtol 0",
        "dump",
        "dump --stage plan-memory",
        "dump --format dot --stage kernels",
        "dump --format json --stage asm",
    ],
)
def test_names_are_escaped_for_the_terminal(odd_model: Path, line: str) -> None:
    assert "onerror" in printed(*line.split(), odd_model)


def test_names_survive_every_format(odd_model: Path) -> None:
    tengra("dump", odd_model, "-o", "again.tg")
    assert printed("info", "again.tg") == printed("info", odd_model)
    tengra("explain", odd_model, "-o", "a.html", "--no-profile")
    for dump in page_data("a.html"), json.loads(printed("dump", odd_model, "--format", "json")):
        assert dump["graph"]["outputs"][0]["name"] == NAME_IN_JSON + "y"
    unquoted = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", printed("dump", odd_model, "--format", "dot"))
    assert "script" not in unquoted


@pytest.mark.skipif(not (IN_FULL and shutil.which("chromium")), reason="needs --full, and chromium")
@pytest.mark.parametrize("address", ["graph/0/asm", "kernels/0/llvm", "fusion/0/kernel", "memory"])
def test_a_browser_shows_names_as_text(odd_model: Path, address: str, tmp_path: Path) -> None:
    tengra("explain", odd_model, "-o", "a.html")
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}/b",
    ]
    url = f"{(tmp_path / 'a.html').as_uri()}#{address}"
    page = subprocess.run([*browser, "--dump-dom", url], capture_output=True, text=True, check=True).stdout
    details = re.findall(r'<aside id="details">(.*)</aside>', page, re.DOTALL)[0]
    assert "&lt;img src=x" in details
    assert "map_0" in details
    assert "<img" not in re.sub(r'title="[^"]*"', "", page)
