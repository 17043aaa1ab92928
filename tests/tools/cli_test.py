"""The CLI's commands and errors, and its files against NumPy's."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from harness import MODES, RefusalError, assert_same, invoke, tengra

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)
COMMANDS = ["run", "bench", "compile", "info", "explain", "check", "dump", "opt", "ops", "devices"]


@pytest.fixture(autouse=True)
def _files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("one.tg").write_text("input x: f32[n, 3]\noutput y = relu(x)\n")
    Path("two.tg").write_text("input a: f32[n, 3]\ninput b: f32[n, m]\noutput sum = a + b\noutput product = a * b\n")
    Path("broken.tg").write_text("input x: f32[3]\noutput y = relu(z)\n")
    Path("empty.tg").touch()
    np.save("x.npy", X)
    np.save("double.npy", np.full(X.shape, 1e300))
    np.save("tall.npy", X.T)
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("given", ["x=x.npy", "x.npy"])
def test_run_prints(given: str, mode: str) -> None:
    text = tengra("run", "one.tg", "-i", given, *MODES[mode])
    assert text.startswith("y: f32[2, 3]")
    assert re.findall(r"\d+\.\d+", text) == ["1.0", "0.0", "3.0", "0.0", "5.0", "0.0"]


def test_run_writes_files() -> None:
    assert tengra("run", "-o", "y.npy", "--threads=2", "one.tg", "-i", "x.npy", "--disable", "fuse,simplify") == ""
    assert_same(np.load("y.npy"), np.maximum(X, 0))
    np.savez_compressed("in.npz", a=X, b=X + 1)
    tengra("run", "two.tg", "-i", "b=in.npz", "-i", "a=in.npz", "-o", "out.npz")
    with np.load("out.npz") as outputs:
        assert list(outputs) == ["sum", "product"]
        assert_same(outputs["product"], X * (X + 1))


@pytest.mark.parametrize("dtype", ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"])
@pytest.mark.parametrize(("shape", "version"), [((), 1), ((0, 3), 2), ((5,), 1), ((2, 3, 4), 3)])
def test_numpy_round_trip(dtype: str, shape: tuple[int, ...], version: int) -> None:
    code = "?" if dtype == "bool" else f"{dtype[0]}{int(dtype[1:]) // 8}"
    array = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 100, shape).astype(code)
    with gzip.open("in=put", "wb") as file:
        np.lib.format.write_array(file, array.astype(">" + code, order="F"), (version, 0))
    Path("copy.tg").write_text(f"input x: {dtype}{list(shape)}\noutput y = x\n")
    tengra("run", "copy.tg", "--eager", "-i", "in=put", "-o", "y.npy")
    assert_same(np.load("y.npy"), array)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.tg", "absent.tg: cannot read: No such file"),
        ("run empty.tg", "empty.tg: the model has no outputs"),
        ("run x.npy", "must end in .tg or .onnx"),
        ("info broken.tg", "broken.tg:2:17: .*'z'"),
        ("run one.tg", "missing input 'x'"),
        ("run one.tg -i z=x.npy", "no input 'z'; its inputs are: x"),
        ("run two.tg -i x.npy", "say which input .* a, b"),
        ("run one.tg -i x.npy -i x=x.npy", "input 'x' is given twice"),
        ("run one.tg -i absent.npy", "absent.npy: cannot read"),
        ("run one.tg -i cut.npy", "cut.npy: truncated"),
        ("run one.tg -i one.tg", "one.tg: line"),
        ("run one.tg -i double.npy", r"element \[0, 0\]: 1e\+300 overflows f32"),
        ("run one.tg -i tall.npy", r"x.: tall.npy: the tensor must be f32\[n, 3\], but is f32\[3, 2\]"),
        ("run one.tg -i x.npy -o y.xls", "end the name in .npy, .npz"),
        ("run one.tg -i x.npy -o absent/y.npy", "cannot write"),
        ("run one.tg -i x.npy -o absent/y.npz", "cannot write"),
        ("run two.tg -i a=x.npy -i b=x.npy -o y.npy", "use .npz"),
        ("run one.tg -i x.npy --disable magic", "magic"),
        ("dump one.tg --stage magic", "magic"),
        ("dump one.tg --stage asm --cpu z80", "z80"),
        ("dump one.tg --format xml", "choose from text, dot, json"),
        ("dump one.tg --stage asm --format dot", "dot draws only"),
        ("dump one.tg -o absent/a.tg", "cannot write"),
        ("opt one.tg --passes simplify,fuse -o a.tg", 'cannot run the pass "fuse": choose from .*simplify'),
        ("explain one.tg -o absent/a.html", "cannot write"),
        ("check one.tg --disable magic", "magic"),
        ("ops softmx", "did you mean 'softmax'"),
        ("bench one.tg --size n=1000000 --memory-limit 1M", "limit"),
        ("bench one.tg --size k=3", "no input has a size called 'k'"),
        ("bench one.tg --shape x=4x4", r"does not fit its type, f32\[n, 3\]"),
        ("bench two.tg -i a=x.npy --size n=5", "'n' cannot be both 2 and 5"),
    ],
)
def test_failure(line: str, message: str) -> None:
    before = set(Path().iterdir())
    with pytest.raises(RefusalError, match=message):
        tengra(*line.split())
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Usage: tengra COMMAND"),
        ("walk one.tg", "unknown command 'walk'"),
        ("run", "needs a model"),
        ("run one.tg two.tg", "unexpected argument 'two.tg'"),
        ("run one.tg --fast", "unknown option '--fast'"),
        ("run one.tg -q", "unknown option '-q'"),
        ("run one.tg -o", "--output needs FILE"),
        ("run one.tg --eager=1", "--eager takes no value"),
        ("run one.tg -o a.npy -o b.npy", "--output is given twice"),
        ("info one.tg --eager", "--eager does not apply to 'info'"),
        ("run one.tg -i x.npy --threads 0", "--threads needs a positive whole number"),
        ("run one.tg --eag", "unknown option '--eag': did you mean '--eager'"),
        ("run one.tg --compress", "--compress needs -o"),
        ("run one.tg -i x.npy --memory-limit 2X", "--memory-limit needs a size"),
        ("--eager run one.tg", "a command comes first"),
        ("compile one.tg", "'compile' needs -o DIR/NAME"),
        ("explain one.tg", "'explain' needs -o FILE"),
        ("explain one.tg -o one.tg", "'one.tg' is the model"),
        ("dump one.tg -o ./one.tg", "'./one.tg' is the model"),
        ("opt one.tg", "'opt' needs --passes"),
        ("check one.tg --rtol -1", "--rtol needs a number"),
        ("ops add relu", "unexpected argument 'relu'"),
        ("bench one.tg --shape x=4x", "--shape needs sizes"),
        ("bench one.tg --size n", "--size needs SYMBOL=N"),
    ],
)
def test_usage(line: str, message: str) -> None:
    result = invoke(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_failed_write_to_standard_output() -> None:
    with Path("one.tg").open() as read_only:
        result = invoke("info", "one.tg", stdout=read_only)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command: str) -> None:
    assert f"  tengra {command}" in tengra("--help").split("Examples:")[1]
    options, examples = tengra(command, "--help").split("Examples:")
    assert f"  tengra {command}" in examples
    assert ("--stage" in options) == (command == "dump")
    assert tengra("help", command) == tengra(command, "--help")


def test_version() -> None:
    assert re.fullmatch(r"tengra \d+\.\d+\.\d+\n", tengra("--version"))


def test_info() -> None:
    assert tengra("info", "one.tg") == "input  x: f32[n, 3]\noutput y: f32[n, 3]\n"


def test_dump() -> None:
    stages = ["graph", "optimized", "fused", "kernels", "llvm", "asm"]
    texts = {stage: tengra("dump", "two.tg", "--stage", stage) for stage in stages}
    assert len(set(texts.values())) == len(stages)
    assert tengra("dump", "two.tg") == texts["graph"]
    assert "fmul" in texts["llvm"]
    assert ".4s" in tengra("dump", "two.tg", "--stage", "asm", "--cpu", "aarch64")
    Path("again.tg").write_text(texts["graph"])
    assert tengra("info", "again.tg") == tengra("info", "two.tg")


def test_shapes_can_be_fixed() -> None:
    assert tengra("dump", "one.tg", "--shape", "5x3") == tengra("dump", "one.tg", "--shape", "x=5x3")
    assert tengra("run", "one.tg", "-i", "x.npy", "--fix-shapes") == tengra("run", "one.tg", "-i", "x.npy")
    Path("sum.tg").write_text("input x: f32[n]\noutput y = reduce_sum(x)\n")
    flags = ["bench", "sum.tg", "--size", "n=8", "--runs", 1, "--trace", "trace.json"]
    tengra(*flags)
    launches = Path("trace.json").read_text().count("reduce_sum")
    tengra(*flags, "--fix-shapes")
    assert Path("trace.json").read_text().count("reduce_sum") == 1 < launches


def test_ops() -> None:
    listed = tengra("ops").splitlines()
    assert "softmax(logits, axis=-1)" in listed
    assert listed == sorted(listed, key=lambda line: line.partition("(")[0])
    assert (
        tengra("ops", "softmax") == "softmax(logits, axis=-1)\n    logits: a tensor of floats\n    axis: an integer\n"
    )


def test_time_passes() -> None:
    result = invoke("dump", "one.tg", "--stage", "optimized", "--time-passes")
    assert result.returncode == 0
    assert re.search(r"^simplify +\d+\.\d+ ms$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("flags", "shape"),
    [("", "1, 1"), ("--size n=7 --size m=3", "7, 3"), ("--shape a=5x3", "5, 1"), ("-i a=x.npy --eager", "2, 1")],
)
def test_bench(flags: str, shape: str) -> None:
    text = tengra("bench", "two.tg", "--runs", 3, *flags.split())
    assert f"b: f32[{shape}]" in text
    times = {name: float(value) for name, value in re.findall(r"^([a-z ]+?) +([\d.]+) ms", text, re.MULTILINE)}
    assert list(times) == ["compile", "first call", "median", "minimum"]
    assert times["minimum"] <= times["median"]
    assert "(3 calls)" in text


def test_bench_makes_valid_indices() -> None:
    Path("pick.tg").write_text("input table: f16[2, 8]\ninput ids: i32[999]\noutput y = gather(table, ids)\n")
    assert "median" in tengra("bench", "pick.tg", "--runs", 1)


@pytest.mark.parametrize("mode", MODES)
def test_matmul_dtype(mode: str) -> None:
    Path("dot.tg").write_text("input x: f32[1, 8]\noutput y = x @ transpose(x)\n")
    np.save("x.npy", np.full((1, 8), 1 + 2.0**-9, np.float32))
    assert "8.0]" in tengra("run", "dot.tg", "-i", "x.npy", "--matmul-dtype", "bf16", *MODES[mode])
    assert "8.031" in tengra("run", "dot.tg", "-i", "x.npy", "--matmul-dtype", "f16", *MODES[mode])
    assert (
        'is bf16, f16 or f32, not "fp8"'
        in invoke("run", "dot.tg", "-i", "x.npy", "--matmul-dtype", "fp8", *MODES[mode]).stderr
    )
