"""Links freestanding objects and runs them: here, and under QEMU for the other targets."""

import ctypes
import mmap
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from harness import IN_FULL, SOURCE, TENGRA, RefusalError, assert_same, run_model, tengra

EXAMPLE = SOURCE / "examples/freestanding"
CLANGS = sorted(Path("/usr/bin").glob("clang-[0-9]*"))
CLANG = str(CLANGS[-1]) if CLANGS else "clang"
LLD = CLANG.replace("clang", "ld.lld")

# Every kind of kernel, at sizes that leave remainders; a branch; and a check.
KERNELS = """
input x: f32[7, 37]
input y: f32[37, 11]
input long: f32[2, 600]
input picks: i32[5]
const w = load("w.npy")
const tall = load("tall.npy")
output dense = tanh(x @ w + 1)
output product = abs(x) @ y
output deep = long @ tall
output scores = matmul(x, x, transpose_b=true)
output wide = cast(x, f64) @ cast(y, f64)
output whole = cast(x * 9, i32) @ cast(y * 9, i32)
output rows = softmax(x, axis=-1)
output columns = reduce_sum(x, [0])
output best = argmax(x, axis=1)
output turned = transpose(exp(y)) * 2
output picked = gather(y, picks)
output branch = if reduce_sum(y) < 0 {
    yield reduce_max(x @ y, [1])
} else {
    yield reduce_min(x @ y, [1])
}
"""

# What a core may have no instruction for. These results are exact, and those below are within a few ULP.
EXACT = ["sqrt({0})", "floor({0})", "ceil({0})", "round({0})", "abs({0})", "{0} % 3", "{0} / 7", "cast({0}, i64)"]
CLOSE = ["exp({0} % 3)", "log({0})", "sin({0})", "erf({0})", "abs({0} % 3) ** 1.5"]


def arithmetic_model():
    lines = ["input a: f32[1001]", "input b: f64[1001]", "input n: i64[1001]"]
    for name in "ab":
        lines += [f"output exact_{name}{i} = {op.format(name)}" for i, op in enumerate(EXACT)]
        lines += [f"output {name}{i} = {op.format(name)}" for i, op in enumerate(CLOSE)]
        lines += [f"output exact_{name}_{half} = cast(cast({name}, {half}), f32)" for half in ("f16", "bf16")]
    return "\n".join([*lines, "output exact_quotient = 1234567890123 // n", "output exact_real = cast(n, f32)"])


def any_floats(random, dtype):
    info = np.finfo(dtype)
    special = [0, -0.0, 1, 2, 2.5, -1.5, np.inf, -np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    bits = np.frombuffer(random.bytes(600 * info.bits // 8), dtype)
    subnormal = (random.random(50) * info.tiny).astype(dtype)
    values = np.concatenate([np.array(special, dtype), bits[np.isfinite(bits)], subnormal])
    return np.concatenate([values, random.normal(0, 50, 1001 - len(values)).astype(dtype)])


@dataclass
class Model:
    path: Path
    inputs: dict[str, NDArray[Any]]
    outputs: dict[str, NDArray[Any]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    random = np.random.default_rng(4)

    def floats(*shape):
        return random.uniform(-1, 1, shape).astype(np.float32)

    np.save(folder / "w.npy", floats(37, 19))
    np.save(folder / "tall.npy", floats(600, 3))
    (folder / "model.tg").write_text(KERNELS + arithmetic_model())
    inputs = {"x": floats(7, 37), "y": floats(37, 11), "long": floats(2, 600)}
    inputs |= {"picks": np.array([3, 0, 36, 9, 3], np.int32)}
    inputs |= {"a": any_floats(random, np.float32), "b": any_floats(random, np.float64)}
    inputs |= {"n": (random.integers(-(2**62), 2**62, 1001) >> random.integers(0, 62, 1001)) | 1}
    return Model(folder / "model.tg", inputs, dict(run_model(folder / "model.tg", inputs, folder, "--eager")))


def assert_outputs(model, outputs):
    for (name, expected), data in zip(model.outputs.items(), outputs, strict=True):
        actual = np.frombuffer(data, expected.dtype).reshape(expected.shape)
        if name.startswith("exact"):
            assert_same(actual, expected)
        elif expected.dtype == np.float64:
            assert_same(actual, expected, rtol=1e-14, atol=1e-14)
        else:
            assert_same(actual, expected, rtol=1e-5, atol=1e-5)


def call(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=60, check=False, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout + result.stderr


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed; `tools/dev test --full` installs it")


def compile_object(source, folder, *flags):
    """Returns the header's text."""
    tengra("compile", source, "-o", folder / "model", "--freestanding", *flags)
    return (folder / "model.h").read_text()


def macro(header, name):
    return int(header.split(f"#define MODEL_{name} ")[1].split()[0])


# ---- Other machines ----

# Prints the outputs in hexadecimal, and then the message for an index that is out of range.
DRIVER = """
#include "board.h"
#include "model.h"
static struct { _Alignas(MODEL_WORKSPACE_ALIGNMENT) char bytes[MODEL_RUN_WORKSPACE_BYTES]; char fence[256]; } memory;
static const int32_t bad_picks[] = {0, 1, -2147483647, 3, 4};
static void show(const void *data, size_t count) {
    static char text[20000];
    char *to = text;
    for (const unsigned char *byte = data; count--; byte++)
        *to++ = "0123456789abcdef"[*byte >> 4], *to++ = "0123456789abcdef"[*byte & 15];
    *to++ = '\\n', *to = 0;
    board_print(text);
}
DATA
int main(void) {
    model_error error;
    for (size_t i = 0; i < sizeof memory; i++) ((volatile char *)&memory)[i] = -1;
    if (model_run(memory.bytes, sizeof memory.bytes, ARGUMENTS, &error) != MODEL_OK) return 1;
    SHOW
    for (size_t i = 0; i < sizeof memory.fence; i++) if (memory.fence[i] != (char)-1) return 2;
    if (model_run(memory.bytes, sizeof memory.bytes, BAD, &error) != MODEL_INVALID_ARGUMENT) return 3;
    board_print(error.message);
    return 0;
}
"""

# board.h under qemu-user. RISC-V and AArch64 number their system calls alike.
LINUX_BOARD = """
#ifdef __riscv
#define CALL "ecall"
#define R(n) "a" #n
#define NUMBER "a7"
#else
#define CALL "svc 0"
#define R(n) "x" #n
#define NUMBER "x8"
#endif
static void system_call(long number, long x, long y, long z) {
    register long n __asm__(NUMBER) = number, a __asm__(R(0)) = x, b __asm__(R(1)) = y, c __asm__(R(2)) = z;
    __asm__ volatile(CALL : "+r"(a) : "r"(n), "r"(b), "r"(c) : "memory");
}
void board_print(const char *text) {
    long length = 0;
    while (text[length]) length++;
    system_call(64, 1, (long)text, length);
}
int main(void);
void _start(void) { system_call(93, main(), 0, 0); }
"""


def write_driver(model, folder):
    data = [
        f"static const _Alignas(8) unsigned char in_{name}[] = {{{','.join(map(str, array.tobytes()))}}};"
        for name, array in model.inputs.items()
    ]
    data += [f"static _Alignas(8) char out_{name}[{array.nbytes}];" for name, array in model.outputs.items()]
    arguments = ", ".join([f"(void *)in_{n}" for n in model.inputs] + [f"(void *)out_{n}" for n in model.outputs])
    text = DRIVER.replace("DATA", "\n".join(data)).replace("ARGUMENTS", arguments)
    text = text.replace("BAD", arguments.replace("in_picks", "bad_picks"))
    text = text.replace("SHOW", "".join(f"show(out_{name}, sizeof out_{name});" for name in model.outputs))
    (folder / "driver.c").write_text(text)
    (folder / "linux.c").write_text(LINUX_BOARD)


def cortex_m(triple, cpu, board):
    abi = "hard" if triple.endswith("hf") else "soft"
    script = "an505.ld" if board == "an505" else EXAMPLE / "mps2.ld"
    link = ["arm-none-eabi-gcc", f"-mcpu={cpu}", f"-mfloat-abi={abi}", "-T", script, EXAMPLE / "start.S", "-lgcc"]
    return triple, cpu, link, ["qemu-system-arm", "-M", f"mps2-{board}", "-display", "none", "-semihosting", "-kernel"]


def riscv(cpu, abi):
    bits, extensions = cpu[2:4], cpu[4:].replace("g", "imafd")
    link = ["riscv64-unknown-elf-gcc", f"-march=rv{bits}{extensions}", f"-mabi={abi}", "-mno-relax", "-Wl,--no-relax"]
    absent = "".join(f",{letter}=off" for letter in "fd" if letter not in extensions)
    emulator = [f"qemu-riscv{bits}", "-cpu", f"rv{bits}{absent}"]
    return f"riscv{bits}-unknown-elf", cpu, [*link, "linux.c", "-lgcc"], emulator


def without_helpers(triple, cpu, emulator, *flags):
    return triple, cpu, [CLANG, f"--target={triple}", f"--ld-path={LLD}", *flags, "linux.c"], [emulator]


MACHINES = [
    cortex_m("thumbv7em-none-eabihf", "cortex-m4", "an386"),
    riscv("rv32imac", "ilp32"),
    without_helpers("riscv64-unknown-elf", "rv64gc", "qemu-riscv64", "-march=rv64gc"),
    without_helpers("aarch64-linux-gnu", "aarch64", "qemu-aarch64"),
    cortex_m("thumbv7m-none-eabi", "cortex-m3", "an385"),
    cortex_m("thumbv7em-none-eabi", "cortex-m4", "an386"),
    cortex_m("thumbv7em-none-eabi", "cortex-m7", "an500"),
    cortex_m("thumbv7em-none-eabihf", "cortex-m7", "an500"),
    cortex_m("thumbv8m.main-none-eabi", "cortex-m33", "an505"),
    cortex_m("thumbv8m.main-none-eabihf", "cortex-m33", "an505"),
    riscv("rv32imafc", "ilp32f"),
    riscv("rv32gc", "ilp32d"),
    riscv("rv64imac", "lp64"),
]


@pytest.mark.parametrize("machine", MACHINES if IN_FULL else MACHINES[:4], ids=lambda row: f"{row[0]}-{row[1]}")
def test_an_emulated_machine_agrees_with_eager_mode(model, tmp_path, machine):
    triple, cpu, link, emulator = machine
    need(link[0], emulator[0], *([LLD] if link[0] == CLANG else []))
    compile_object(model.path, tmp_path, "--target", triple, "--cpu", cpu)
    write_driver(model, tmp_path)
    script = (EXAMPLE / "mps2.ld").read_text()
    (tmp_path / "an505.ld").write_text(script.replace("0x00000000", "0x10000000").replace("0x20000000", "0x38000000"))
    flags = ["-O1", "-ffreestanding", "-nostdlib", "-static", f"-I{EXAMPLE}", "-o", "program"]
    call(link[0], *flags, "driver.c", "model.o", *link[1:], cwd=tmp_path)
    *outputs, message = call(*emulator, "program", cwd=tmp_path).split("\n")
    assert_outputs(model, map(bytes.fromhex, outputs))
    assert message == eager_message(model, tmp_path, [0, 1, -2147483647, 3, 4])


def eager_message(model, folder, picks):
    with pytest.raises(RefusalError) as refusal:
        run_model(model.path, model.inputs | {"picks": np.array(picks, np.int32)}, folder, "--eager")
    return str(refusal.value).removeprefix(f"tengra: {model.path.parent}/").rstrip()  # objects name no folder


def test_the_example_runs_on_a_cortex_m4(tmp_path):
    need(CLANG, LLD, "qemu-system-arm")
    (tmp_path / "libgcc.a").write_text("!<arch>\n")  # empty: this model needs no helper
    compiler = f"{CLANG} --target=thumbv7em-none-eabihf --ld-path={LLD} -L."
    printed = call(EXAMPLE / "run", cwd=tmp_path, env=os.environ | {"TENGRA": str(TENGRA), "ARM_CC": compiler})
    assert printed == "a row\na column\nsomething else\n"


# ---- This machine ----


def guarded(data):
    """The address of a copy that ends at a page that cannot be touched. The mapping is never freed."""
    size = -(-len(data) // mmap.PAGESIZE) * mmap.PAGESIZE
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    end = libc.mmap(None, size + mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0) + size
    assert libc.mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0) == 0
    ctypes.memmove(end - len(data), data, len(data))
    return end - len(data)


def load_object(folder):
    call("cc", "-shared", "-nostdlib", "-Wl,--no-undefined", "model.o", "-o", "model.so", cwd=folder)
    return ctypes.CDLL(str(folder / "model.so"))


class Loaded:
    def __init__(self, model, folder, *flags):
        header = compile_object(model.path, folder, *flags)
        self.function = load_object(folder).model_run
        size = macro(header, "RUN_WORKSPACE_BYTES")
        self.arguments = {"workspace": guarded(b"\xff" * size), "workspace_bytes": size}
        self.arguments |= {name: guarded(array.tobytes()) for name, array in model.inputs.items()}
        self.arguments |= {name: guarded(bytes(array.nbytes)) for name, array in model.outputs.items()}
        self.arguments["error"] = guarded(bytes(int(re.findall(r"char message\[(\d+)\]", header)[0])))

    def run(self, **changes):
        return self.function(*map(ctypes.c_void_p, (self.arguments | changes).values()))

    def refusal(self, **changes):
        assert self.run(**changes, error=0) == self.run(**changes) == 1
        return ctypes.string_at(self.arguments["error"]).decode()


@pytest.mark.parametrize("flags", [[], ["--cpu", "native"]])
def test_this_machine_stays_within_its_memory_and_refuses_bad_arguments(model, tmp_path, flags):
    loaded = Loaded(model, tmp_path, *flags)
    given = loaded.arguments
    size = given["workspace_bytes"]
    assert loaded.refusal(workspace=0) == "the workspace is NULL"
    assert loaded.refusal(workspace=given["workspace"] - 4).startswith("the workspace is not aligned to ")
    assert loaded.refusal(workspace_bytes=size - 1) == f"the workspace is smaller than {size} bytes"
    assert loaded.refusal(y=0) == 'input "y" is NULL'
    assert loaded.refusal(b=given["b"] - 4) == 'input "b" is not aligned to 8 bytes'
    assert loaded.refusal(rows=0) == 'output "rows" is NULL'
    picks = [0, 37, 0, 0, 0]
    assert loaded.refusal(picks=guarded(np.array(picks, np.int32).tobytes())) == eager_message(model, tmp_path, picks)
    assert loaded.run() == 0
    assert_outputs(model, [ctypes.string_at(given[name], array.nbytes) for name, array in model.outputs.items()])


def test_an_empty_tensor_may_be_null(tmp_path):
    (tmp_path / "empty.tg").write_text("input x: f32[0, 3]\noutput y = x * 2\noutput z = reduce_prod(x, [0])")
    empty = np.zeros((0, 3), np.float32)
    loaded = Loaded(Model(tmp_path / "empty.tg", {"x": empty}, {"y": empty, "z": np.ones(3, np.float32)}), tmp_path)
    assert loaded.run(x=0, y=0) == 0
    assert ctypes.string_at(loaded.arguments["z"], 12) == np.ones(3, np.float32).tobytes()


def test_functions_share_weights_and_have_their_own_workspaces(tmp_path):
    weights = np.random.default_rng(0).random((500, 64), np.float32)
    np.save(tmp_path / "w.npy", weights)
    rows = {"one": 1, "many": 9}
    for name, count in rows.items():
        text = f'input x: f32[{count}, 500]\nconst w = load("w.npy")\noutput y = softmax(x @ w, axis=-1)'
        (tmp_path / f"{name}.tg").write_text(text)
    header = compile_object(f"one={tmp_path}/one.tg", tmp_path, f"many={tmp_path}/many.tg")
    assert (tmp_path / "model.o").stat().st_size < 1.3 * weights.nbytes
    assert macro(header, "ONE_WORKSPACE_BYTES") < macro(header, "MANY_WORKSPACE_BYTES")
    library = load_object(tmp_path)
    for name, count in rows.items():
        x, size = np.eye(count, 500, dtype=np.float32), macro(header, f"{name.upper()}_WORKSPACE_BYTES")
        expected = np.exp(weights[:count]) / np.exp(weights[:count]).sum(1, keepdims=True)
        y = guarded(bytes(expected.nbytes))
        arguments = [guarded(bytes(size)), size, guarded(x.tobytes()), y, 0]
        assert library[f"model_{name}"](*map(ctypes.c_void_p, arguments)) == 0
        assert_same(np.frombuffer(ctypes.string_at(y, expected.nbytes), np.float32), expected.ravel(), rtol=1e-5)


def test_any_names_give_a_header_that_compiles(tmp_path):
    names = ["workspace", "error", "model_error", "int", "*/ {} 0"]
    lines = [f'%{i} = input "{name}" : f32[2]' for i, name in enumerate(names)]
    (tmp_path / "names.tg").write_text("\n".join([*lines, 'output "workspace_bytes" %4']))
    compile_object(tmp_path / "names.tg", tmp_path)
    for language, standard in ("c", "c99"), ("c++", "c++11"):
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-ffreestanding", "-fsyntax-only"]
        call(CLANG, "-x", language, f"-std={standard}", *strict, tmp_path / "model.h")


def test_a_microcontroller_holds_weights_once_and_hardly_padded(tmp_path):
    weights = np.random.default_rng(0).random((2000, 10), np.float32)
    np.save(tmp_path / "w.npy", weights)
    text = 'input x: f32[1, 2000]\ninput y: f32[1, 2000]\nconst v = load("w.npy")\nconst w = load("w.npy")\n'
    (tmp_path / "twice.tg").write_text(text + "output a = x @ v\noutput b = y @ w")
    header = compile_object(tmp_path / "twice.tg", tmp_path, "--target", "thumbv7em-none-eabihf")
    assert (tmp_path / "model.o").stat().st_size < 1.3 * weights.nbytes
    assert macro(header, "RUN_WORKSPACE_BYTES") < 1024


OTHER_CPU = "aarch64" if platform.machine() == "x86_64" else "x86-64"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", 'input "image" is f32[batch, 9]: fix batch with --shape image='),
        ("--target thumbv6m-none-eabi", 'unsupported target "thumbv6m-none-eabi": choose from thumbv7m-none-eabi, '),
        ("--target mips-linux-gnu", 'unsupported target "mips-linux-gnu"'),
        ("--target thumbv7em-none-eabihf --cpu native", "choose from cortex-m4, cortex-m7"),
        ("--target riscv32-unknown-elf --cpu rv64gc", 'unknown cpu "rv64gc" for riscv32-unknown-elf'),
        (f"--cpu {OTHER_CPU}", OTHER_CPU),
        ("--device cuda", "runs on the CPU"),
        ("--target riscv32-unknown-elf --shape image=100000000x9", "too large for a 32-bit target"),
    ],
)
def test_what_cannot_be_made_is_refused(tmp_path, flags, message):
    with pytest.raises(RefusalError, match=re.escape(message)):
        compile_object(EXAMPLE / "model.tg", tmp_path, *flags.split())
    assert not list(tmp_path.iterdir())
