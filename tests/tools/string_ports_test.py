"""Strings in the CLI, the cache and compiled libraries."""

import os
from pathlib import Path

import pytest

from harness import MODES, RefusalError, invoke, tengra
from library_test import PROGRAMS, link, succeed

WORDS = """input text: string[n]
output plural = text + "s"
output backward = text[::-1]
output score = lookup(text, lookup_table(["fig", "pear"]), [0.5, 2])
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.tg").write_text(WORDS)
    Path("words.txt").write_bytes(b"pear\r\n\nfig")


@pytest.mark.parametrize("mode", MODES)
def test_lines_go_in_and_strings_are_printed(mode):
    printed = tengra("run", "words.tg", "-i", "words.txt", *MODES[mode])
    assert '["pears", "s", "figs"]' in printed and "[2.0, -1.0, 0.5]" in printed


def test_a_scalar_is_the_whole_file():
    Path("whole.tg").write_text("input text: string[]\noutput y = string_length(text)\n")
    Path("long.txt").write_text("a\n" * 50000)
    assert "100000" in tengra("run", "whole.tg", "-i", "long.txt", "--eager")


def test_the_cache_knows_constants_by_their_bytes(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    del environment["TENGRA_CACHE"]
    for word, is_new in [("one", True), ("two", True), ("one", False)]:
        Path("model.tg").write_text(f'input text: string[n]\noutput y = text + "{word}"\n')
        result = invoke("run", "model.tg", "-i", "words.txt", "--time-passes", env=environment)
        assert f'"pear{word}"' in result.stdout
        assert ("emit-llvm" in result.stdout + result.stderr) == is_new


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_a_library_takes_and_gives_strings(tmp_path, compiler):
    tengra("compile", "words.tg", "-o", "words", "--cpu", "native")
    succeed(link(PROGRAMS / "strings.c", tmp_path, tmp_path / "libwords.a", compiler=compiler))


@pytest.mark.parametrize(
    ("model", "command", "message"),
    [
        (WORDS, ["run", "-i", "words.txt", "-o", "y.safetensors", "--eager"], "no dtype for string"),
        (WORDS, ["run", "-i", "missing.txt"], "missing.txt: cannot read: No such file"),
        ("input x: string[2]\noutput y = x[::-1]", ["compile", "-o", "y", "--freestanding"], "take or give strings"),
        ('output y = "a" + "b" == "ab"', ["compile", "-o", "y", "--freestanding"], "as strings and printing need"),
        ('var v: string[] = "a"\noutput y = v + v', ["compile", "-o", "y"], "which is of strings"),
    ],
)
def test_refusals(model, command, message):
    Path("model.tg").write_text(model)
    with pytest.raises(RefusalError, match=message):
        tengra(command[0], "model.tg", *command[1:])
