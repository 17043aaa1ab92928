"""The text routines in compiled libraries, and in model files that call them wrongly."""

import json
from pathlib import Path

import pytest

from harness import RefusalError, tengra
from library_test import PROGRAMS, link, succeed

TOTAL = """input line: string[]
words = string_split(line)
total = reduce_sum(string_to_number(words[1:], f64))
output y = string_join([string_upper(words[0], "utf-8"), as_string(total, 2, true)], " ")
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_library_has_the_tables_that_it_uses_and_no_others(tmp_path):
    Path("text.tg").write_text(TOTAL)
    tengra("compile", "text.tg", "-o", "text", "--cpu", "native")
    succeed(link(PROGRAMS / "text.c", tmp_path, tmp_path / "libtext.a"))
    Path("strip.tg").write_text("input line: string[]\noutput y = string_strip(line)\n")
    tengra("compile", "strip.tg", "-o", "strip", "--cpu", "native")
    a_tenth = (0xCCCCCCCCCCCCCCCC).to_bytes(8, "little") * 2
    assert a_tenth in Path("libtext.a").read_bytes() and a_tenth not in Path("libstrip.a").read_bytes()


def test_a_library_holds_its_tokenizer(tmp_path):
    vocabulary = {token: i for i, token in enumerate(["?", "cafe", "##s", "\u1100", "##\u1161"])}
    model = {"vocab": vocabulary, "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    steps = {"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"}}
    Path("model").mkdir()
    Path("model/tokenizer.json").write_text(json.dumps({"model": model, **steps}))
    Path("model/tokens.tg").write_text(
        'input line: string[]\nt = load_tokenizer("tokenizer.json")\noutput y = detokenize(tokenize(line, t), t)\n'
    )
    tengra("compile", "model/tokens.tg", "-o", "tokens", "--cpu", "native")
    Path("model/tokenizer.json").unlink()
    succeed(link(PROGRAMS / "tokens.c", tmp_path, tmp_path / "libtokens.a"))
    Path("text.tg").write_text(TOTAL)
    tengra("compile", "text.tg", "-o", "text", "--cpu", "native")
    decomposed = "A\u0300A\u0301A\u0302".encode()
    assert decomposed in Path("libtokens.a").read_bytes() and decomposed not in Path("libtext.a").read_bytes()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('%1 "strip" : string[3]', "cannot take or give i64"),
        ('%0 "strip" : string[4]', "must have 4 elements"),
        ('%0 "strip" : string[k]', "cannot decide the size"),
        ('%0 "to_number" : string[3]', "cannot take or give string"),
        ('%0 "change_case" integers=[1] : string[3]', "takes at least 2 integers"),
        ('%0 "bytes_split" : string[9], i64[4]', "must decide the size"),
        ('%0 "bytes_split" : string[k], i64[0]', "at least one split"),
        ('%0, %1 "join_rows" strings=[""] : string[3]', "must have 4 elements"),
        ('%0, %1 "join" strings=[""] : string[3]', "cannot take or give i64"),
        ('%0 "decode_raw" integers=[1, 1] : string[3, 1]', "string"),
        ('%0, %1 "decode_csv" integers=[44, 1] strings=[""] : string[3]', "i64"),
        ('%0, %0 "tokenize" integers=[0, 1] : i64[k], i64[4]', "cannot take or give string"),
        ('%1, %0 "tokenize" integers=[0, 1] : i64[k], i64[5]', "must have 4 elements"),
        ('%0 "format" integers=[3, 0] strings=["", ""] : i64[]', "gives one string"),
    ],
)
def test_a_call_that_a_routine_could_not_trust_is_refused(call, message):
    inputs = '%0 = input "s" : string[3]\n%1 = input "n" : i64[3]\n'
    Path("model.tg").write_text(f'{inputs}%2 = call {call}\n%3 = result %2 index=0\noutput "y" %3\n')
    with pytest.raises(RefusalError, match=f"call: .*{message}"):
        tengra("compile", "model.tg", "-o", "model")
