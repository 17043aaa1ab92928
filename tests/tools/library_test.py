"""The interface of a compiled library, as seen by the C programs in tests/library/."""

import os
import platform
import re
import shutil
import subprocess

import numpy as np
import pytest

from harness import SOURCE, RefusalError, run_model, tengra

PROGRAMS = SOURCE / "tests" / "library"
CLANG = os.environ["TENGRA_CLANG"]
COMPILERS = {
    "gcc": ["gcc", "-std=c99"],
    "clang": [CLANG, "-std=c99"],
    "g++": ["g++", "-std=c++11", "-x", "c++"],
    "clang++": [CLANG, "--driver-mode=g++", "-std=c++20", "-x", "c++"],
    "musl": ["musl-gcc", "-std=c99", "-static"],
    "aarch64": ["aarch64-linux-gnu-gcc", "-std=c99", "-static"],
}
C_AND_CPP = ["gcc", "clang", "g++", "clang++"]
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
BAD_FILE, IO_ERROR = 3, 4
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

MLP = """input x: f32[batch, 64]
const w1 = load("w1.npy")
const w2 = load("w2.npy")
output y = relu(x @ w1) @ w2
output best = argmax(y, axis=1)
"""
PAIR = "input a: i32[n]\ninput b: i32[m]\noutput sum = a + b\noutput both = concat([a, b], axis=0)\n"
PICK = "input index: i64[]\nconst table: f64[3] = [1, 2, 7.5]\noutput value = gather(table, index)\n"


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def succeed(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60, check=False, **options)
    assert result.returncode == 0 and not result.stderr, result.stderr
    return result.stdout


def link(source, folder, *archives, compiler="gcc", flags=()):
    need(COMPILERS[compiler][0])
    program = folder / f"{source.stem}-{compiler}"
    includes = [f"-I{path}" for path in (folder, *(archive.parent for archive in archives))]
    libraries = ["-x", "none", *archives, "-lm", "-pthread", *flags]
    succeed(*COMPILERS[compiler], *WARNINGS, *includes, source, *libraries, "-o", program)
    return program


def write_case(folder, seed, *flags):
    """An MLP, an input, and the JIT's answer. Small whole numbers give the same bits on any machine."""
    random = np.random.default_rng(seed)

    def draw(*shape):
        return (random.integers(-3, 4, shape) if seed else random.standard_normal(shape)).astype(np.float32)

    x, w1, w2 = draw(64, 64), draw(64, 2048), draw(2048, 10)  # wide enough to wake threads at any vector width
    np.save(folder / "w1.npy", w1)
    np.save(folder / "w2.npy", w2)
    (folder / "mlp.tg").write_text(MLP)
    y = run_model(folder / "mlp.tg", {"x": x}, folder, *flags)["y"]
    np.testing.assert_allclose(y, np.maximum(x.astype(np.float64) @ w1, 0) @ w2, atol=1e-3)
    x.tofile(folder / "x.bin")
    y.tofile(folder / "y.bin")
    return folder


def compile_mlp(case, folder, *flags):
    tengra("compile", case / "mlp.tg", "-o", folder / "mlp", *flags)
    return folder / "libmlp.a"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = write_case(tmp_path_factory.mktemp("case"), 0)
    compile_mlp(folder, folder)
    return folder


@pytest.fixture(scope="module")
def exact_case(tmp_path_factory):
    return write_case(tmp_path_factory.mktemp("exact"), 1)


@pytest.mark.parametrize("compiler", [*C_AND_CPP, "musl"])
def test_calls_give_the_bits_of_the_jit(case, tmp_path, compiler):
    printed = succeed(link(PROGRAMS / "calls.c", tmp_path, case / "libmlp.a", compiler=compiler), cwd=case)
    version = tengra("--version").split()[1]
    assert re.fullmatch(rf"ok {version} [0-9a-f]{{32}} (\S+) {platform.machine()}-.*\1.*\n", printed)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "musl"])
@pytest.mark.parametrize("program", ["mistakes", "threads", "allocator"])
def test_program(case, tmp_path, program, compiler):
    succeed(link(PROGRAMS / f"{program}.c", tmp_path, case / "libmlp.a", compiler=compiler), cwd=case)


def test_cancelling_memory_limits_and_forks(case, tmp_path):
    succeed(link(PROGRAMS / "stopping.c", tmp_path, case / "libmlp.a"), cwd=case)


def test_two_libraries_and_several_functions(case, tmp_path):
    (tmp_path / "pair.tg").write_text(PAIR)
    (tmp_path / "pick.tg").write_text(PICK)
    models = {"classify": case / "mlp.tg", "again": case / "mlp.tg"}
    models |= {"pair": tmp_path / "pair.tg", "pick": tmp_path / "pick.tg"}
    tengra("compile", *(f"{name}={path}" for name, path in models.items()), "-o", tmp_path / "kit")
    for compiler in C_AND_CPP:
        archives = tmp_path / "libkit.a", case / "libmlp.a"
        succeed(link(PROGRAMS / "several.c", tmp_path, *archives, compiler=compiler), cwd=case)


def test_nothing_is_left_after_shutdown_and_dlclose(case, tmp_path):
    (tmp_path / "first").mkdir()
    compile_mlp(case, tmp_path / "first", "--shared", "--weights", tmp_path / "first" / "mlp.weights")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    program = link(PROGRAMS / "unload.c", tmp_path, flags=["-ldl", f"-I{moved}"])
    uncached = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # or freed blocks count as held
    succeed(program, moved / "libmlp.so", cwd=case, env=uncached)


def test_weights_file_is_found_and_checked(case, exact_case, tmp_path):
    weights, other = tmp_path / "mlp.weights", tmp_path / "other.weights"
    compile_mlp(exact_case, tmp_path, "--weights", other)
    archive = compile_mlp(case, tmp_path, "--weights", weights)
    (tmp_path / "bin").mkdir()
    program = link(PROGRAMS / "calls.c", tmp_path / "bin", archive)

    def answer(*path):
        return succeed(program, *path, cwd=case)

    assert answer().startswith("ok")
    good = weights.read_bytes()
    weights.rename(tmp_path / "bin" / weights.name)
    assert answer().startswith("ok")
    (tmp_path / "bin" / weights.name).rename(tmp_path / "renamed")
    assert answer(tmp_path / "renamed").startswith("ok")
    assert re.match(rf"{IO_ERROR}: cannot open .*{weights}: No such file.*bin/mlp.weights", answer())
    assert re.match(rf"{IO_ERROR}: .*Is a directory", answer(tmp_path))
    assert re.match(rf"{BAD_FILE}: .*belongs to another library", answer(other))
    for contents, message in [
        (good[:-1], "is damaged"),
        (good + b"\0", "is damaged"),
        (good[:100], "is damaged"),
        (good[:20], "is not a weights file"),
        (b"", "is not a weights file"),
        (b"X" + good[1:], "is not a weights file"),
        (good[:8] + b"\x09" + good[9:], "unknown format 9"),
    ]:
        weights.write_bytes(contents)
        assert re.match(rf"{BAD_FILE}: .*{message}", answer())


@on_x86
def test_a_lesser_cpu_gets_its_own_code_or_an_error(exact_case, tmp_path):
    need("qemu-x86_64")

    def answer(program, cpu):
        command = ["qemu-x86_64", "-cpu", cpu, program]  # it warns of features that it cannot emulate
        return subprocess.run(command, cwd=exact_case, capture_output=True, text=True, check=True).stdout

    program = link(PROGRAMS / "calls.c", tmp_path, compile_mlp(exact_case, tmp_path))
    for cpu, level in [("qemu64", "x86-64"), ("Haswell", "x86-64-v3"), ("Haswell,-xsave", "x86-64(-v2)?")]:
        assert re.fullmatch(level, answer(program, cpu).split()[3])
    program = link(PROGRAMS / "calls.c", tmp_path, compile_mlp(exact_case, tmp_path, "--cpu", "x86-64-v3"))
    assert re.match('2: .*"x86-64-v3", but this machine lacks avx2', answer(program, "Haswell,-avx2"))
    program = link(PROGRAMS / "calls.c", tmp_path, compile_mlp(exact_case, tmp_path, "--cpu", "x86-64-v4"))
    assert re.match('2: .*"x86-64-v4", but this machine lacks avx512f', answer(program, "Haswell"))


@on_x86
def test_aarch64(exact_case, tmp_path):
    need("qemu-aarch64")
    archive = compile_mlp(exact_case, tmp_path, "--target", "aarch64-linux-gnu", "--weights", tmp_path / "mlp.weights")
    for name, start in [("calls", "ok"), ("allocator", "")]:
        program = link(PROGRAMS / f"{name}.c", tmp_path, archive, compiler="aarch64")
        assert succeed("qemu-aarch64", program, cwd=exact_case).startswith(start)


@pytest.mark.parametrize("experiments", ["none", "replay,pinned"])
def test_gpu(experiments, tmp_path):
    standin = {**os.environ, "LD_LIBRARY_PATH": os.environ["TENGRA_STANDIN"], "TENGRA_STANDIN_DEVICES": "2"}
    archive = compile_mlp(write_case(tmp_path, 2), tmp_path, "--device", "cuda", "--experimental", experiments)
    program = link(PROGRAMS / "calls.c", tmp_path, archive, flags=["-ldl"])
    assert re.match("ok .*cuda", succeed(program, cwd=tmp_path, env=standin))
    succeed(link(PROGRAMS / "gpus.c", tmp_path, archive, flags=["-ldl"]), cwd=tmp_path, env=standin)
    no_gpu = standin | {"TENGRA_STANDIN_DEVICES": "0"}
    assert re.match("7: .*no CUDA device", succeed(program, cwd=tmp_path, env=no_gpu))


HOSTILE = [
    *["int", "class", "errno", "linux", "stdin", "NULL", "I", "EOF", "__FILE__", "_Bool", "int64_t", "and", "0"],
    *["context", "out_outputs", "private_memory", "odd_name_context", "odd_name_status", "data", "size", "a.b", "a:b"],
    *[
        "a_b_2",
        "*/ #error /*",
        "/*",
        "??/",
        "tail\\",
        "new\nline",
        "\x01\x7f",
        '"',
        "%s%n",
        "$@",
        "名前",
        "é",
        "z" * 500,
    ],
]
NEIGHBOURS = """#include <complex.h>
#include <errno.h>
#include <iso646.h>
#include <stdbool.h>
#include <stdio.h>
#include "odd-name.h"
#include "odd-name.h"
"""


def test_hostile_names(tmp_path):
    def quoted(name):
        return '"' + "".join(f"\\x{byte:02x}" for byte in name.encode()) + '"'

    names = HOSTILE
    lines = [f"%{i} = input {quoted(name)} : i32[register]" for i, name in enumerate(names)]
    lines += [f"output {quoted(name)} %{len(names) - 1 - i}" for i, name in enumerate(names)]
    (tmp_path / "odd.tg").write_text("\n".join(lines) + "\n")
    (tmp_path / "pick.tg").write_text(PICK)
    functions = [f"run={tmp_path}/odd.tg", *(f"{name}={tmp_path}/pick.tg" for name in ["error", "run_free", "t"])]
    tengra("compile", *functions, "-o", tmp_path / "odd-name", "--weights", tmp_path / "??'w*")
    header = (tmp_path / "odd-name.h").read_bytes()
    assert header.isascii() and b'the model calls it "a.b"' in header

    arguments = ", ".join(f"{array} + {i}" for array in ("in", "out") for i in range(len(names)))
    (tmp_path / "odd.c").write_text(f"""{NEIGHBOURS}
        int main(void) {{
            int32_t in[{len(names)}], out[{len(names)}];
            int64_t index = 1;
            double value[3];
            odd_name_context *c;
            for (int i = 0; i < {len(names)}; i++) in[i] = i;
            if (odd_name_context_create(NULL, &c) || odd_name_run(c, 1, {arguments})) return 1;
            if (odd_name_error_2(c, &index, value) || odd_name_run_free_2(c, &index, value + 1)) return 2;
            if (odd_name_t_2(c, &index, value + 2) || value[0] + value[1] + value[2] != 6) return 3;
            for (int i = 0; i < {len(names)}; i++) printf("%d ", out[i]);
        }}\n""")
    for compiler in C_AND_CPP:
        flags = ["-std=gnu99", "-trigraphs"] if compiler == "gcc" else []
        program = link(tmp_path / "odd.c", tmp_path, tmp_path / "libodd-name.a", compiler=compiler, flags=flags)
        assert list(map(int, succeed(program).split())) == list(reversed(range(len(names))))


@pytest.mark.parametrize("name", ["3d", "_private", "tg", "名前"])
def test_names_that_cannot_start_a_symbol_are_refused(case, tmp_path, name):
    with pytest.raises(RefusalError, match="name"):
        tengra("compile", case / "mlp.tg", "-o", tmp_path / name)
    assert not list(tmp_path.iterdir())
