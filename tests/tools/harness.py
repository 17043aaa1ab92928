"""Runs the CLI that $TENGRA names, as a user would."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

IN_FULL = "TENGRA_TEST_FULL" in os.environ
SOURCE = Path(__file__).parents[2]
TENGRA = Path(os.environ["TENGRA"]).resolve()
MODES = {"eager": ["--eager"], "compiled": ["--verify"]}

os.environ["TENGRA_CACHE"] = "off"


class RefusalError(Exception):
    """The CLI failed in good order: with status 1, a message, and no output."""


def invoke(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    command = [str(TENGRA), *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(command, text=True, errors="replace", check=False, **options)


def tengra(*arguments: object) -> str:
    result = invoke(*arguments)
    if result.returncode == 1 and result.stderr.startswith("tengra: ") and not result.stdout:
        assert "Sanitizer" not in result.stderr, result.stderr
        raise RefusalError(result.stderr)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def run_model(model: Path, inputs: Arrays, folder: Path, *flags: object) -> Arrays:
    arguments: list[object] = []
    for index, (name, array) in enumerate(inputs.items()):
        path = folder / f"input{index}.npy"
        np.save(path, array)
        arguments += ["-i", f"{name}={path}"]
    tengra("run", model, *arguments, "-o", folder / "outputs.npz", *flags)
    with np.load(folder / "outputs.npz") as outputs:
        return dict(outputs)


def assert_same(actual: NDArray[Any], expected: NDArray[Any], rtol: float = 0, atol: float = 0) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(actual, expected)
