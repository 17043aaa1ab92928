"""`tengra compile`: the files that it writes, linked and run on each supported system, and what it refuses."""

import os
import platform
import re
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import TENGRA, RefusalError, assert_same, invoke, run_model, tengra

ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")
ROWS = 37
RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((ROWS, 16), np.float32)
WEIGHTS = {"w1": (16, 32), "b1": (32,), "w2": (32, 10), "b2": (10,)}
CONSTANTS = "input x: f32[n, 16]\n" + "".join(f'const {name} = load("{name}.npy")\n' for name in WEIGHTS)
MLP = CONSTANTS + "output y = softmax(relu(x @ w1 + b1) @ w2 + b2)\n"
EVERY_KIND = (
    CONSTANTS
    + """h = x @ w1
output mapped = tanh(x) + floormod(x, 0.75) + cast(cast(x, f16), f32) + cast(cast(x, bf16), f32) + floor(x)
output rows = softmax(h + b1)
output columns = reduce_sum(x, 0)
output turned = transpose(x) + 1
output square = matmul(x, x, transpose_b=true)
output picked = gather(w2, argmax(x, 1))
"""
)

# Reads x.bin, and writes each output's floats to standard output.
DRIVER = """
#include <stdio.h>
#include "net.h"
#define WRITE(name) fwrite(out.name.data, sizeof(float), (size_t)out.name.count, stdout);
int main(void) {
    static float x[ROWS][16];
    if (fread(x, sizeof x, 1, fopen("x.bin", "rb")) != 1) return 2;
    net_context *context;
    net_options options = NET_OPTIONS_INIT;
    options.threads = 2;
    net_run_outputs out;
    if (net_context_create(&options, &context) || net_run_alloc(context, ROWS, x[0], &out)) {
        fputs(net_error(context), stderr);
        return 1;
    }
    OUTPUTS
    fputs(net_cpu(), stderr);
    net_run_free(&out);
    net_context_destroy(context);
    return net_shutdown();
}
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, shape in WEIGHTS.items():
        np.save(folder / f"{name}.npy", RANDOM.standard_normal(shape, np.float32))
    (folder / "mlp.tg").write_text(MLP)
    (folder / "kinds.tg").write_text(EVERY_KIND)
    (folder / "tiny.tg").write_text("input z: f32[n, 3]\noutput y = relu(z)\n")
    X.tofile(folder / "x.bin")
    return folder


@pytest.fixture(autouse=True)
def _scratch(models, tmp_path, monkeypatch):
    shutil.copytree(models, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CC", raising=False)


@pytest.fixture(scope="module")
def portable(models, tmp_path_factory):
    """The folder of the default library of the model with every kind of kernel."""
    folder = tmp_path_factory.mktemp("portable")
    tengra("compile", models / "kinds.tg", "-o", folder / "net")
    return folder


def tool(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed; `tools/dev test` installs it")
    return name


def attempt(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def output_of(*command):
    result = attempt(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def symbols(path, *flags):
    lines = output_of("nm", "--format=posix", *flags, path).splitlines()
    return {line.split()[0].split("@")[0] for line in lines if line and not line.endswith(":")}


def answers(model, *flags):
    return run_model(Path(model), {"x": X}, Path(), *flags)


def link(library, expected, *flags, compiler="cc"):
    Path("main.c").write_text(DRIVER)
    macros = [f"-DROWS={ROWS}", "-DOUTPUTS=" + "".join(f"WRITE({name})" for name in expected)]
    output_of(tool(compiler), "main.c", *macros, f"-I{Path(library).parent}", library, "-lm", "-pthread", *flags)


def check_run(expected, *emulator, tolerance=0.0):
    """Returns the CPU whose code ran."""
    result = subprocess.run([*emulator, "./a.out"], capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
    wanted = np.concatenate([array.ravel() for array in expected.values()])
    assert_same(np.frombuffer(result.stdout, np.float32), wanted, tolerance, tolerance)
    return result.stderr.decode().splitlines()[-1]


def files(folder="."):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_the_model_reaches_every_kind_of_kernel():
    kinds = set(re.findall(r"\b([a-z]+)_\d+\b", tengra("dump", "kinds.tg", "--stage", "kernels")))
    assert kinds >= {"map", "row", "column", "transpose", "contraction"}


def test_the_archive_shows_its_prefix_and_needs_only_libc(portable):
    archive = portable / "libnet.a"
    assert sorted(files(portable)) == ["libnet.a", "net.h"]
    defined = symbols(archive, "--extern-only", "--defined-only")
    assert "net_run" in defined
    assert all(name.startswith("net_") for name in defined)
    assert set(re.findall(r"^(\S+) in net\.", output_of("nm", "--print-armap", archive), re.MULTILINE)) == defined

    needed = symbols(archive, "--undefined-only") - defined
    for name in ["libc.so.6", "libm.so.6", "libpthread.so.0"]:
        needed -= symbols(output_of("cc", f"-print-file-name={name}").strip(), "--dynamic", "--defined-only")
    assert needed == set()
    assert "dlopen" not in symbols(archive)


@pytest.mark.parametrize(
    ("compiler", "flags"), [("cc", []), ("cc", ["-static"]), ("cc", ["-no-pie"]), ("musl-gcc", ["-static"])]
)
def test_it_links_and_gives_the_bits_of_the_jit(portable, compiler, flags):
    expected = answers("kinds.tg")
    link(portable / "libnet.a", expected, *flags, "-Wl,--fatal-warnings", compiler=compiler)
    check_run(expected)
    assert re.search(r"GNU_STACK.* RW ", output_of("readelf", "-lW", "a.out"))


@ON_X86
@pytest.mark.parametrize(
    ("emulated", "level"),
    [
        ("qemu64,-sse3,-cx16", "x86-64"),
        ("SandyBridge", "x86-64"),
        ("Haswell,-xsave", "x86-64"),
        ("Haswell", "x86-64-v3"),
    ],
)
def test_the_default_library_chooses_its_code(portable, emulated, level):
    expected = answers("kinds.tg", "--eager")
    link(portable / "libnet.a", expected, "-static")
    assert check_run(expected, tool("qemu-x86_64"), "-cpu", emulated, tolerance=1e-5) == level


@ON_X86
def test_older_cpus_get_the_bits_of_their_own_jit(portable):
    expected = answers("kinds.tg", "--cpu", "x86-64-v2")
    link(portable / "libnet.a", expected, "-static")
    check_run(expected, tool("qemu-x86_64"), "-cpu", "Nehalem")


@ON_X86
def test_code_for_one_cpu_refuses_an_older_one():
    tengra("compile", "mlp.tg", "-o", "net", "--cpu", "x86-64-v3")
    expected = answers("mlp.tg", "--eager")
    link("libnet.a", expected, "-static")
    assert check_run(expected, tool("qemu-x86_64"), "-cpu", "Haswell", tolerance=1e-5) == "x86-64-v3"
    result = attempt("qemu-x86_64", "-cpu", "qemu64", "./a.out")
    assert result.returncode == 1
    assert "x86-64-v3" in result.stderr


def test_aarch64(monkeypatch):
    compiler, emulator = tool("aarch64-linux-gnu-gcc"), tool("qemu-aarch64")
    tengra("compile", "kinds.tg", "-o", "net", "--target", "arm64-unknown-linux-musl")
    expected = answers("kinds.tg", "--eager")
    link("libnet.a", expected, "-static", compiler=compiler)
    assert check_run(expected, emulator, "-cpu", "cortex-a53", tolerance=1e-5) == "aarch64"
    monkeypatch.setenv("CC", f" {compiler}  -O2")
    tengra("compile", "tiny.tg", "-o", "net", "--target", "aarch64-linux-gnu", "--shared")
    assert "AArch64" in output_of("readelf", "-h", "libnet.so")


def test_a_shared_library_exports_only_its_interface():
    tengra("compile", "mlp.tg", "--output=-odd, folder/net", "--shared", "--cpu", "native")
    Path("-odd, folder").rename("out")
    assert sorted(files("out")) == ["libnet.so", "net.h"]
    declared = set(re.findall(r"^\w.*?\b(net_\w+)\(", Path("out/net.h").read_text(), re.MULTILINE))
    exported = {name for name in symbols("out/libnet.so", "--dynamic", "--defined-only") if name[0] != "_"}
    assert exported == declared - {"net_parallel_for"} | {"tengra_library_image"}
    assert "tengra_library_image" not in output_of("readelf", "-rW", "out/libnet.so")
    expected = answers("mlp.tg")
    link("out/libnet.so", expected, "-Wl,-rpath,$ORIGIN/out")
    check_run(expected)


def test_weights_in_a_file():
    tengra("compile", "mlp.tg", "-o", "out/net", "--weights", "data/net.weights", "--cpu", "native")
    assert output_of("ar", "t", "out/libnet.a") == "net.o\n"
    expected = answers("mlp.tg")
    link("out/libnet.a", expected)
    check_run(expected)


def test_a_library_for_a_gpu_is_made_without_one():
    tengra("compile", "mlp.tg", "-o", "net", "--device", "cuda")
    assert b".target sm_75" in Path("libnet.a").read_bytes()
    assert "x86-64-v3" not in Path("net.h").read_text()
    expected = answers("mlp.tg", "--eager")
    link("libnet.a", expected, "-ldl")
    check_run(expected, "env", f"LD_LIBRARY_PATH={os.environ['TENGRA_STANDIN']}", tolerance=1e-5)
    tengra("compile", "mlp.tg", "-o", "net", "--device", "cuda", "--tf32")
    assert b".target sm_80" in Path("libnet.a").read_bytes()


def test_functions_share_weights_and_take_their_own_shapes():
    flags = ["-o", "my-net.v2", "--cpu", "native", "--weights"]
    tengra("compile", "mlp.tg", *flags, "one")
    tengra("compile", "a=mlp.tg", "b=mlp.tg", "c=tiny.tg", *flags, "three", "--shape", "z=2x3")
    assert Path("one").read_bytes() == Path("three").read_bytes()
    header = Path("my-net.v2.h").read_text()
    assert "my_net_v2_b(my_net_v2_context *context, int64_t n, const float *x, float *y)" in header
    assert "my_net_v2_c(my_net_v2_context *context, const float *z, float *y)" in header
    assert {"my_net_v2_a", "my_net_v2_b", "my_net_v2_c"} <= symbols("libmy-net.v2.a")


@pytest.mark.parametrize("flags", [[], ["--shared"]])
def test_a_small_mlp_is_small_and_reproducible(flags, tmp_path):
    tengra("compile", "mlp.tg", "-o", "a/net", *flags)
    tengra("compile", "mlp.tg", "-o", tmp_path / "another/deeper/net", *flags)
    assert files("a") == files("another/deeper")
    assert max(map(len, files("a").values())) < 100_000


def test_the_folder_of_the_model_stays_out():
    for folder in ["here", "else/{where}"]:
        Path(folder).mkdir(parents=True)
        model = Path(folder, "pick.tg")
        model.write_text("input x: f32[n]\ninput i: i32[m]\noutput y = gather(x, i) + x\n")
        tengra("compile", model.resolve(), "-o", f"{folder}/net", "--cpu", "native")
    assert files("here") == files("else/{where}")
    assert b"pick.tg:3:" in Path("here/libnet.a").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tiny.tg -o out/", "does not end in a library's name"),
        ("tiny.tg -o out/libnet.so", "does not end in a library's name"),
        ("tiny.tg -o out/2net", "2net"),
        ("tiny.tg -o tiny.tg/net", "tiny.tg/net.h: cannot write: Not a directory"),
        ("a-b=tiny.tg -o out/net", "must be a C identifier"),
        ("a=tiny.tg a=mlp.tg -o out/net", 'two functions are called "a"'),
        ("a=tiny.tg b=absent.tg -o out/net", "absent.tg"),
        ("create=tiny.tg -o out/pthread", "would define pthread_create"),
        ("tiny.tg -o out/net --target x86_64-pc-windows-gnu", "choose x86_64-linux-gnu, .*aarch64-linux-musl"),
        ("tiny.tg -o out/net --target x86_64-linux-gnux32", "unsupported target"),
        ("tiny.tg -o out/net --target aarch64-linux-android", "unsupported target"),
        ("tiny.tg -o out/net --target aarch64_be-linux-gnu", "unsupported target"),
        ("tiny.tg -o out/net --target aarch64", "unsupported target"),
        ("tiny.tg -o out/net --target x86_64-linux --cpu pentium9", "choose from x86-64, x86-64-v2, x86-64-v3"),
        ("tiny.tg -o out/net --target x86_64-pc-linux-musl --cpu aarch64", "target x86_64-linux-musl"),
        ("tiny.tg -o out/net --target aarch64-linux-gnu --cpu x86-64-v3", "choose from aarch64$"),
        ("tiny.tg -o out/net --arch sm_80", "only to a GPU"),
        ("tiny.tg -o out/net --device cuda --arch sm_60", "the oldest GPU is sm_75"),
        ("tiny.tg -o out/net --device cuda:1", "chosen when it runs"),
        ("tiny.tg -o out/net --shape z=2x4", r"f32\[n, 3\]"),
        ("a=tiny.tg b=mlp.tg -o out/net --shape q=2x3", "q=2x3"),
        ("tiny.tg -o out/net --weights out/../out/net.h", "two of the files"),
        ("tiny.tg -o out/net --weights .", "not a regular file"),
        ("tiny.tg -o out/net --freestanding --shared", "cannot be a shared library"),
        ("tiny.tg -o out/net --freestanding --weights w", "from a file"),
    ],
)
def test_refusals_leave_nothing(line, message):
    before = files()
    with pytest.raises(RefusalError, match=message):
        tengra("compile", *line.split())
    assert files() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tiny.tg", "needs -o"),
        ("-o net", "needs a model"),
        ("tiny.tg -o", "needs DIR/NAME"),
        ("tiny.tg b=mlp.tg -o net", "needs its function's name"),
        ("tiny.tg -o net --weights ./tiny.tg", "is the model"),
        ("tiny.tg -o net --eager", "does not apply"),
    ],
)
def test_wrong_command_lines(line, message):
    result = invoke("compile", *line.split())
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("compiler", "flags", "message"),
    [
        ("no-such-cc", [], '"no-such-cc" cannot be run'),
        ("true", [], "could not link"),
        ("cc --no-such-option", [], "(?s)could not link.*no-such-option"),
        pytest.param("", ["--target", "aarch64-linux-gnu"], "Set CC to .* for aarch64-linux-gnu", marks=ON_X86),
    ],
)
def test_a_failed_link_keeps_the_old_files(compiler, flags, message, monkeypatch):
    Path("net.h").write_text("old")
    Path("libnet.so").write_text("old")
    before = files()
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(RefusalError, match=message):
        tengra("compile", "tiny.tg", "-o", "net", "--shared", *flags)
    assert files() == before


@pytest.mark.parametrize(
    ("path", "message"), [("locked/net", "locked/net.h: cannot write"), ("locked/new/net", "cannot create the folder")]
)
def test_an_unwritable_folder(path, message):
    Path("locked").mkdir(0o555)
    unprivileged = [tool("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and attempt(*unprivileged, "test", "!", "-w", "locked").returncode != 0:
        pytest.skip("this root user cannot give up its right to write anywhere")
    result = attempt(*unprivileged, TENGRA, "compile", "tiny.tg", "-o", path)
    assert result.returncode == 1
    assert f"{message}: Permission denied" in result.stderr
    assert files("locked") == {}


def test_a_write_that_fails_halfway():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = files()
    result = invoke("compile", "tiny.tg", "-o", "new/folder/net", preexec_fn=limit_files)
    assert result.returncode == 1
    assert "libnet.a: cannot write: File too large" in result.stderr
    assert files() == before
