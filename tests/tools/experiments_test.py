"""The option `experimental`. It shows in the PTX: only with `replay` does a check have a kernel that notes it."""

import os
from pathlib import Path

import numpy as np
import pytest

from harness import RefusalError, assert_same, invoke, run_model, tengra

MARK = "note_check"
MODEL = "input ids: i32[n]\noutput y = gather([5, 3, 2], ids)\n"


@pytest.fixture(autouse=True)
def _machine(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["TENGRA_STANDIN"])
    monkeypatch.delenv("TENGRA_EXPERIMENTAL", raising=False)
    Path("m.tg").write_text(MODEL)


def ptx(*flags: str) -> str:
    return tengra("dump", "m.tg", "--stage", "ptx", *flags)


@pytest.mark.parametrize(
    ("option", "variable", "is_tried"),
    [
        (None, None, False),
        ("replay", None, True),
        ("pinned", None, False),
        ("pinned, replay,", None, True),
        ("all", None, True),
        (None, "sort,replay", True),
        (None, "", False),
        ("none", "replay", False),
        ("pinned", "replay", False),
        ("replay", "nonsense", True),
    ],
)
def test_the_option_comes_before_the_variable(option, variable, is_tried, monkeypatch):
    if variable is not None:
        monkeypatch.setenv("TENGRA_EXPERIMENTAL", variable)
    assert (MARK in ptx(*([] if option is None else ["--experimental", option]))) == is_tried


def test_an_unknown_name_is_refused_with_its_origin_and_the_choices(monkeypatch):
    with pytest.raises(RefusalError, match=r'unknown experiment "repla": choose all, none or some of .*replay,pinned'):
        ptx("--experimental", "pinned,repla")
    monkeypatch.setenv("TENGRA_EXPERIMENTAL", "Replay")
    with pytest.raises(RefusalError, match='unknown experiment "Replay" in TENGRA_EXPERIMENTAL'):
        tengra("bench", "m.tg", "--device", "cuda")


@pytest.mark.parametrize("command", ["bench m.tg", "dump m.tg --device cpu", "compile m.tg -o m"])
def test_the_cpu_refuses_the_option_and_ignores_the_variable(command, monkeypatch):
    with pytest.raises(RefusalError, match="experimental applies only to a GPU"):
        tengra(*command.split(), "--experimental", "replay")
    monkeypatch.setenv("TENGRA_EXPERIMENTAL", "nonsense")
    tengra(*command.split())


def test_the_cache_keeps_experiments_apart(tmp_path, monkeypatch):
    monkeypatch.delenv("TENGRA_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def entries_after(*flags: str) -> int:
        outputs = run_model(Path("m.tg"), {"ids": np.array([2, 0], np.int32)}, tmp_path, "--device", "cuda", *flags)
        assert_same(outputs["y"], np.array([2, 5], np.int32))
        return len(list(Path("tengra/programs").iterdir()))

    assert [entries_after(), entries_after("--experimental", "none")] == [1, 1]
    assert [entries_after("--experimental", names) for names in ("pinned", "pinned,replay")] == [2, 3]
    monkeypatch.setenv("TENGRA_EXPERIMENTAL", "replay,pinned")
    assert entries_after() == 3


def test_a_library_keeps_the_experiments_that_it_was_compiled_with(tmp_path, monkeypatch):
    tengra("compile", "m.tg", "-o", "net", "--shared", "--device", "cuda", "--experimental", "replay,pinned")
    library = tmp_path / "libnet.so"
    assert MARK.encode() in library.read_bytes()
    monkeypatch.setenv("TENGRA_EXPERIMENTAL", "nonsense")
    assert_same(run_model(library, {"ids": np.array([1], np.int32)}, tmp_path)["y"], np.array([3], np.int32))
    with pytest.raises(RefusalError, match=r"element 1 of the indices is 7"):
        run_model(library, {"ids": np.array([1, 7], np.int32)}, tmp_path)
    refused = invoke("bench", library, "--experimental", "none")
    assert refused.returncode == 2
    assert "--experimental" in refused.stderr


def test_kernels_of_several_launches_run_from_the_cache_and_from_a_library(tmp_path, monkeypatch):
    Path("m.tg").write_text(
        "input x: i32[n]\noutput y = cumsum(sort(x))\noutput z = unsorted_segment_sum(cast(x, f32), x, 9)\n"
    )
    x = np.random.default_rng(0).integers(0, 9, 5000, np.int32)
    flags = ["--device", "cuda", "--experimental", "sort,scan"]
    tengra("compile", "m.tg", "-o", "net", "--shared", *flags)
    assert all(name in Path("libnet.so").read_bytes() for name in (b"_merges", b"_runs", b"_clearing"))
    monkeypatch.delenv("TENGRA_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for model, options in [(Path("m.tg"), flags), (Path("m.tg"), flags), (tmp_path / "libnet.so", [])]:
        outputs = run_model(model, {"x": x}, tmp_path, *options)
        assert_same(outputs["y"], np.cumsum(np.sort(x), dtype=np.int32))
        assert_same(outputs["z"], np.bincount(x, x).astype(np.float32))
    assert len(list(Path("tengra/programs").iterdir())) == 1
