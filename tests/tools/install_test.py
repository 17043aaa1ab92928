"""Tengra as other projects meet it: installed and then moved, through pkg-config, and as a subdirectory."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

from harness import IN_FULL, SOURCE, TENGRA, run_model

BUILD = TENGRA.parents[1]
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
CMAKE, CC = CACHE["CMAKE_COMMAND"], CACHE["CMAKE_C_COMPILER"]
AFFINE, RUNTIME_ALONE = SOURCE / "tests/interface/affine.tg", SOURCE / "tests/interface/runtime_alone.c"
SYSTEM_LIBRARY = r"linux-vdso|ld-linux|libc\.|libm\.|libpthread\.|libdl\."


def attempt(*command: object, **variables: object) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name not in ("LD_LIBRARY_PATH", "DESTDIR")}
    environment |= {name: str(value) for name, value in variables.items()}
    words = list(map(str, command))
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)


def run(*command: object, **variables: object) -> str:
    result = attempt(*command, **variables)
    assert result.returncode == 0, result.stdout
    return result.stdout


def configuring(source: Path, folder: Path, *options: str) -> list[object]:
    return [CMAKE, "-S", source, "-B", folder, "-G", CACHE["CMAKE_GENERATOR"], f"-DCMAKE_C_COMPILER={CC}", *options]


def build(folder: Path) -> str:
    return run(CMAKE, "--build", folder, "--parallel", len(os.sched_getaffinity(0)))


def write_project(folder: Path, body: str) -> None:
    shutil.copy(AFFINE, folder)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(User VERSION 7 LANGUAGES C)\n{body}\n"
    )


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("install")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_nothing_refers_to_where_it_came_from(prefix: Path) -> None:
    texts = [path.read_text() for pattern in ("*.cmake", "*.pc") for path in prefix.rglob(pattern)]
    texts += [run("readelf", "--dynamic", path) for path in [prefix / "bin/tengra", *prefix.rglob("*.so")]]
    for text in texts:
        assert not any(str(place) in text for place in (BUILD, SOURCE, prefix.parent / "first")), text
    assert f"=> {prefix}/" in run("ldd", prefix / "bin/tengra")


def save_small_encoder(path: Path) -> Path:
    """One layer of BERT, with MiniLM's inputs and output."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 20]>
        g (int64[batch_size, sequence_length] input_ids, int64[batch_size, sequence_length] attention_mask,
           int64[batch_size, sequence_length] token_type_ids)
            => (float[batch_size, sequence_length, 384] last_hidden_state)
        <int64 vocabulary = {101}, int64[1] middle = {1}> {
        ids = Mod(input_ids, vocabulary)  e0 = Gather(words, ids)  e1 = Gather(types, token_type_ids)
        e2 = Add(e0, e1)  e = LayerNormalization(e2, gain)
        m0 = Cast<to = 1>(attention_mask)  m1 = Log(m0)  penalty = Unsqueeze(m1, middle)
        q = MatMul(e, w_query)  k = Transpose<perm = [0, 2, 1]>(e)
        s0 = MatMul(q, k)  s = Add(s0, penalty)  p = Softmax(s)  attended = MatMul(p, e)
        f = MatMul(attended, w_out)  activated = Gelu(f)  last_hidden_state = Add(activated, e) }""")
    shapes = {"words": (101, 384), "types": (2, 384), "gain": (384,), "w_query": (384, 384), "w_out": (384, 384)}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.2, shape).astype(np.float32), name))
    onnx.save(model, path)
    return path


def example_inputs() -> dict[str, Any]:
    rows = re.findall(r"\{(101, [\d, ]+)\}", (SOURCE / "examples/embed/embed.c").read_text())
    ids = np.array([row.split(",") for row in rows]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "token_type_ids": 0 * ids}


@pytest.mark.parametrize("which", ["small", "all-MiniLM-L6-v2"][: 1 + IN_FULL])
def test_the_example(which: str, prefix: Path, tmp_path: Path) -> None:
    if which == "small":
        model = save_small_encoder(tmp_path / "model.onnx")
    else:
        model = Path(pytest.importorskip("huggingface_hub").hf_hub_download(f"Xenova/{which}", "onnx/model.onnx"))
    source, folder = shutil.copytree(SOURCE / "examples/embed", tmp_path / "embed"), tmp_path / "build"
    run(
        *configuring(
            source, folder, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMODEL={model}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"
        )
    )
    build(folder)
    printed = run(folder / "embed", tmp_path / "states")

    assert all(re.search(SYSTEM_LIBRARY, line) for line in run("ldd", folder / "embed").splitlines())
    weights_bytes = sum(numpy_helper.to_array(tensor).nbytes for tensor in onnx.load(model).graph.initializer)
    assert (folder / "minilm.tengra/libminilm.a").stat().st_size < weights_bytes + 1_000_000
    inputs = example_inputs()
    states = run_model(model, inputs, tmp_path)["last_hidden_state"]
    assert (tmp_path / "states").read_bytes() == states.tobytes()
    a, b = (states * inputs["attention_mask"][..., None]).sum(1)
    assert float(printed.split()[-1]) == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-4)


# Each program checks its own answer.
EVERY_TARGET = f"""
tengra_add_model(my-model affine.tg NAME affine SHARED SHAPES x=1x2 WEIGHTS affine.weights CPU native DEVICE cpu)
file(GENERATE OUTPUT model_path CONTENT $<TARGET_FILE:my-model>)
file(GENERATE OUTPUT cli_path CONTENT $<TARGET_FILE:Tengra::cli>)
foreach(form "" _static)
  add_executable(jit${{form}} {SOURCE}/examples/mlp.c)
  target_link_libraries(jit${{form}} Tengra::tengra${{form}} m)
  add_executable(loader${{form}} {RUNTIME_ALONE})
  target_link_libraries(loader${{form}} Tengra::runtime${{form}})
endforeach()
"""


def check_every_target(folder: Path) -> None:
    for form in "", "_static":
        run(folder / f"jit{form}")
        run(folder / f"loader{form}", (folder / "model_path").read_text())
        for program in "jit", "loader":
            assert ("libtengra" in run("ldd", folder / (program + form))) == (not form)
    described = run((folder / "cli_path").read_text(), "info", (folder / "model_path").read_text())
    assert "x: f32[1, 2]" in described
    assert "affine.weights" in described


def test_the_package(prefix: Path, tmp_path: Path) -> None:
    write_project(tmp_path, f"find_package(Tengra REQUIRED)\n{EVERY_TARGET}")
    folder = tmp_path / "build"
    run(*configuring(tmp_path, folder, f"-DCMAKE_PREFIX_PATH={prefix}"))
    build(folder)
    check_every_target(folder)


USER_OF_SCALE = """#include <scale.h>
#include <stdio.h>
int main(void) {
    scale_context *context;
    float x = 10, y;
    if (scale_context_create(NULL, &context) != SCALE_OK || scale_run(context, &x, &y) != SCALE_OK) return 1;
    printf("%g", y);
    return 0;
}"""


@pytest.mark.parametrize("kind", ["", "SHARED"])
def test_a_changed_model_is_compiled_again(kind: str, prefix: Path, tmp_path: Path) -> None:
    body = f"""find_package(Tengra REQUIRED)
        tengra_add_model(scale scale.tg {kind} DEPENDS factor.npy)
        add_executable(user user.c)
        target_link_libraries(user scale)"""
    write_project(tmp_path, body)
    (tmp_path / "user.c").write_text(USER_OF_SCALE)
    model, folder = tmp_path / "scale.tg", tmp_path / "build"
    model.write_text('input x: f32[1]\nconst factor = load("factor.npy")\noutput y = x * factor\n')
    np.save(tmp_path / "factor.npy", np.array([2], np.float32))
    run(*configuring(tmp_path, folder, f"-DCMAKE_PREFIX_PATH={prefix}"))
    assert "Compiling the model" in build(folder)
    assert run(folder / "user") == "20"
    assert "Compiling the model" not in build(folder)

    model.write_text(model.read_text().replace("*", "+"))
    build(folder)
    assert run(folder / "user") == "12"
    np.save(tmp_path / "factor.npy", np.array([3], np.float32))
    build(folder)
    assert run(folder / "user") == "13"


@pytest.mark.parametrize(
    ("compiler", "system", "flags", "arguments"),
    [
        ("aarch64-linux-gnu-gcc", "Linux", "", "SHARED TARGET aarch64-linux-gnu"),
        (
            "arm-none-eabi-gcc",
            "Generic",
            "-mcpu=cortex-m3 -nostdlib -Wl,-e,main,--unresolved-symbols=ignore-all",
            "FREESTANDING SHAPES x=1x2 TARGET thumbv7m-none-eabi CPU cortex-m3",
        ),
    ],
)
def test_cross_compiling(compiler: str, system: str, flags: str, arguments: str, prefix: Path, tmp_path: Path) -> None:
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    body = f"""find_package(Tengra REQUIRED)
        tengra_add_model(affine affine.tg {arguments})
        add_executable(user user.c)
        target_link_libraries(user affine)"""
    write_project(tmp_path, body)
    (tmp_path / "user.c").write_text("#include <affine.h>\nvoid *volatile run = affine_run;\nint main(void) {}\n")
    options = [
        f"-DCMAKE_C_COMPILER={compiler}",
        f"-DCMAKE_SYSTEM_NAME={system}",
        f"-DCMAKE_C_FLAGS={flags} -ffreestanding",
    ]
    assert "Warning" not in run(*configuring(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options))
    build(tmp_path / "build")
    assert f" {'U' if 'SHARED' in arguments else 'T'} affine_run" in run("nm", tmp_path / "build/user")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("find_package(Tengra 99 REQUIRED)", 'requested version "99"'),
        ("find_package(Tengra)\ntengra_add_model(m affine.tg SHARD)", "unknown arguments: SHARD"),
        ("find_package(Tengra)\ntengra_add_model(m affine.tg CPU)", "CPU needs a value"),
    ],
)
def test_mistakes_are_named(body: str, message: str, prefix: Path, tmp_path: Path) -> None:
    write_project(tmp_path, body)
    result = attempt(*configuring(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"))
    assert result.returncode != 0
    assert message in " ".join(result.stdout.split())


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("package", ["tengra", "tengra_runtime"])
def test_pkg_config(package: str, static: bool, prefix: Path, tmp_path: Path) -> None:
    libraries = prefix / CACHE["CMAKE_INSTALL_LIBDIR"]
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * static, package]
    flags = shlex.split(run(*query, PKG_CONFIG_PATH=libraries / "pkgconfig"))
    if static:
        flags[flags.index(f"-l{package}")] = f"-l:lib{package}.a"
    source, arguments = SOURCE / "examples/mlp.c", []
    if package == "tengra_runtime":
        run(prefix / "bin/tengra", "compile", AFFINE, "--shared", "-o", tmp_path / "affine")
        source, arguments = RUNTIME_ALONE, [tmp_path / "libaffine.so"]
    run(CC, source, *flags, "-lm", "-o", tmp_path / "user")
    run(tmp_path / "user", *arguments, LD_LIBRARY_PATH="" if static else libraries)


def commit_a_copy(folder: Path) -> Path:
    for name in "runtime", "ir", "codegen", "engine", "tools":
        shutil.copytree(SOURCE / name, folder / name)
    shutil.copy(SOURCE / "CMakeLists.txt", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in "init -b main", "add .", "commit -m Copy":
        run(*git, *command.split(), GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.mark.parametrize("way", ["add_subdirectory", "FetchContent"])
def test_as_part_of_another_project(way: str, tmp_path: Path) -> None:
    inclusion = f"add_subdirectory({SOURCE} tengra)"
    if way == "FetchContent":
        inclusion = f"""include(FetchContent)
            FetchContent_Declare(tengra GIT_REPOSITORY {commit_a_copy(tmp_path / "origin").as_uri()} GIT_TAG main)
            FetchContent_MakeAvailable(tengra)"""
    settings = (
        "COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS C_STANDARD C_VISIBILITY_PRESET RUNTIME_OUTPUT_DIRECTORY"
    )
    lines = [f"{name}=$<TARGET_PROPERTY:jit,{name}>" for name in settings.split()]
    write_project(
        tmp_path, f'enable_testing()\n{inclusion}\n{EVERY_TARGET}file(GENERATE OUTPUT seen CONTENT "{" ".join(lines)}")'
    )
    folder = tmp_path / "build"
    run(*configuring(tmp_path, folder, f"-DTENGRA_LLVM_CONFIG={CACHE['TENGRA_LLVM_CONFIG']}"))

    assert (folder / "seen").read_text().split() == [f"{name}=" for name in settings.split()]
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (folder / "CMakeCache.txt").read_text()
    assert not (folder / "compile_commands.json").exists()
    assert "Total Tests: 0" in run(CACHE["CMAKE_CTEST_COMMAND"], "--test-dir", folder, "--show-only")
    run(CMAKE, "--install", folder, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
    if IN_FULL:
        build(folder)
        check_every_target(folder)
