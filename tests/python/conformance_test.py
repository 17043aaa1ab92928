"""The cases recorded from TensorFlow, where they are at hand: in ../shared/conformance, or in $TENGRA_CONFORMANCE."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("TENGRA_CONFORMANCE", Path(__file__).resolve().parents[3] / "shared" / "conformance"))
AREAS = sorted(path.stem for path in CORPUS.glob("cases/*.jsonl"))
GPU_SAMPLE = slice(None) if "TENGRA_TEST_FULL" in os.environ else slice(None, None, 12)


@pytest.mark.skipif(not AREAS, reason=f"there is no corpus at {CORPUS}")
@pytest.mark.parametrize("area", AREAS or [None])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_area(device, area, tmp_path):
    cases = (
        (CORPUS / "cases" / f"{area}.jsonl").read_text().splitlines()[GPU_SAMPLE if device == "cuda" else slice(None)]
    )
    (tmp_path / f"{area}.jsonl").write_text("\n".join(cases) + "\n")
    options = ["--module", "tengra", "--device", device, "--cases", tmp_path, "--timeout", "300", "-v"]
    run = subprocess.run([sys.executable, CORPUS / "run.py", *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
