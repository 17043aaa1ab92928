"""What NVIDIA's assembler makes of the benchmark's products for an H100. The stand-in cannot see spills, or how many
registers a block starts with."""

import importlib
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from harness import IN_FULL, SOURCE, tengra

sys.path.append(str(SOURCE / "tools" / "bench"))
PRODUCTS = list(importlib.import_module("gpu_workloads").contractions(1))
SAMPLE = [product for product in PRODUCTS if not product.symbols]
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
WARPGROUP = 128


def write_model(workload, folder):
    dtype = "bf16" if workload.precision == "bf16" else "f32"
    lines = [
        f"input {name}: {dtype}[{workload.symbols.get(name) or ', '.join(map(str, shape))}]"
        for name, shape in workload.inputs.items()
    ]
    for name, shape in workload.constants.items():
        np.save(folder / f"{name}.npy", np.random.default_rng(0).random(shape, np.float32))
        lines += [f'const {name} = load("{name}.npy")', f"{name} = cast({name}, {dtype})"]
    (folder / "model.tg").write_text("\n".join([*lines, workload.source.tengra, "output y\n"]))
    return folder / "model.tg"


@pytest.mark.skipif(not PTXAS, reason="there is no ptxas")
@pytest.mark.parametrize("experimental", ["all", "none"] if IN_FULL else ["all"])
@pytest.mark.parametrize("workload", PRODUCTS if IN_FULL else SAMPLE, ids=lambda workload: workload.name)
def test_products_keep_to_their_registers(workload, experimental, tmp_path):
    options = ["--arch", "sm_90", "--experimental", experimental, *["--tf32"] * (workload.precision == "tf32")]
    ptx = tengra("dump", write_model(workload, tmp_path), "--stage", "ptx", *options)
    assert ("wgmma" in ptx) == (experimental == "all" and workload.precision != "f32")
    (tmp_path / "model.ptx").write_text(ptx)
    command = [PTXAS, "-v", "-arch", re.search(r"\.target (\w+)", ptx)[1], "model.ptx", "-o", "model.cubin"]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
    assert not re.search("warning|Performance Loss|serialized|ignored", log), log
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}, log

    # A warpgroup that claims registers which the block never had would wait for ever.
    allotted = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", log, re.DOTALL))
    for entry in ptx.split(".entry ")[1:]:
        if counts := dict(re.findall(r"setmaxnreg\.(dec|inc)\S* (\d+)", entry)):
            groups = int(re.search(r"\.maxntid (\d+)", entry)[1]) // WARPGROUP
            claimed = int(counts["dec"]) + (groups - 1) * int(counts["inc"])
            assert claimed <= groups * int(allotted[entry.partition("(")[0]])
