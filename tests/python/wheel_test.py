"""`pip install .`. Building the wheel takes minutes, so only `tools/dev test --full` does."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
BUILD = [sys.executable, "-m", "build", "--no-isolation", str(SOURCE), "--outdir"]
PROGRAM = """
x = tf.ones([200, 200])
assert tf.function(lambda x: tf.reduce_sum(x @ x))(x) == 200**3
assert "libLLVM" not in open("/proc/self/maps").read()
"""


def run(*command, **environment):
    done = subprocess.run(command, env=ENVIRONMENT | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_without_llvm_the_build_stops_and_says_what_to_install(tmp_path):
    no_llvm = f"-Ccmake.define.TENGRA_LLVM_CONFIG={tmp_path}/llvm-config"
    done = subprocess.run([*BUILD, tmp_path, "--wheel", no_llvm], env=ENVIRONMENT, capture_output=True, text=True)
    said = done.stdout + done.stderr
    assert done.returncode != 0 and re.search(r"sudo apt-get install llvm-\d+-dev", said) and "Building C" not in said


@pytest.mark.skipif("TENGRA_TEST_FULL" not in os.environ, reason="only with --full")
def test_a_wheel_from_the_sdist_stands_alone(tmp_path):
    run(*BUILD, tmp_path)
    [wheel] = tmp_path.glob("tengra-*-cp311-abi3-*.whl")
    assert wheel.stat().st_size < 40e6
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)

    [licences] = site.glob("tengra-*.dist-info/licenses")
    notices = " ".join(path.name for path in licences.rglob("*"))
    libraries = "llvm", "json-c", "csv", "jpeg", "png", "minizip", "utf8proc", "xxhash", "zlib", "zstd"
    for name in "LICENSE", "THIRD_PARTY", "LGPL", *libraries:
        assert name in notices

    library = site / "tengra" / "lib" / "libtengra.so"
    for needed in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", library)):
        assert re.match(r"lib(c|m|dl|pthread|rt)\.so|ld-linux", needed)
    exported = run("nm", "-Dj", "--defined-only", library).split()
    assert all(name.startswith(("tg_", "__jit_debug_")) for name in exported)

    imports = ["tengra as tf"]
    if importlib.util.find_spec("torch"):
        imports += ["torch, tengra as tf", "tengra as tf, torch"]
    for modules in imports:
        run(sys.executable, "-c", f"import {modules}{PROGRAM}", PYTHONPATH=str(site))

    (tmp_path / "m.tg").write_text("input x: f32[n]\noutput y = exp(x)\n")
    run(site / "bin" / "tengra", "compile", tmp_path / "m.tg", "-o", tmp_path / "m", PYTHONPATH=str(site))
    assert (tmp_path / "libm.a").exists()
