"""The ops on text, against Python's own, on enough strings to be shared among threads."""

import base64
import csv
import io
import random
import re
import unicodedata

import numpy as np
import pytest

import tengra as tf

S = tf.strings
both_ways = pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])


def noise(alphabet, longest=12):
    source = random.Random(0)
    return [b"".join(source.choices(alphabet, k=source.randrange(longest))) for _ in range(3000)]


def listed(x):
    return x.to_list() if isinstance(x, tf.RaggedTensor) else x.numpy().tolist()


@both_ways
def test_cutting_agrees_with_python(wrap):
    lines = noise([b"a", b"Bc", b" ", b"\t", b"\r", b"\x08\x0e", b",", b"\0", b"\xa0\x89"], 80)

    def cut(x):
        return S.split(x), S.split(x, ","), S.split(x, "aa", 1), S.split(x, "\0"), S.strip(x), S.lower(x), S.upper(x)

    by_python = [
        (s.split(), s.split(b","), s.split(b"aa", 1), s.split(b"\0"), s.strip(), s.lower(), s.upper()) for s in lines
    ]
    assert list(zip(*map(listed, wrap(cut)(tf.constant(lines))), strict=True)) == by_python


def test_the_last_cut_leaves_the_rest_as_it_is():
    assert listed(S.split([" a  b  c ", "a ", "a", " "], maxsplit=1)) == [[b"a", b"b  c "], [b"a", b""], [b"a"], []]
    assert listed(S.split(" a b", maxsplit=0)) == [b" a b"]


def test_a_new_ragged_axis_follows_the_others():
    words = S.split([[["a b"], ["c"]], [[""], ["d e"]]])
    assert words.shape.as_list() == [2, 2, 1, None]
    assert listed(S.reduce_join(S.bytes_split(words), [-1, -2], separator="+")) == [
        [[b"a+b"], [b"c"]],
        [[b""], [b"d+e"]],
    ]
    assert listed(S.split("a b")) == [b"a", b"b"]


def test_joining_along_each_axis_of_a_ragged_tensor():
    x = tf.ragged.constant([[["a", "b"], ["x"]], [], [["c"], ["d", "e"]]])
    assert listed(S.reduce_join(x, 0)) == [[b"ac", b"b"], [b"xd", b"e"]]
    assert listed(S.reduce_join(x, 1, separator="-")) == [[b"a-x", b"b"], [], [b"c-d", b"e"]]
    assert listed(S.reduce_join(x, 2, keepdims=True)) == [[[b"ab"], [b"x"]], [], [[b"c"], [b"de"]]]
    assert listed(S.join([x, [[["1"]], [["2"]], [["3"]]]], "."))[2] == [[b"c.3"], [b"d.3", b"e.3"]]
    pairs = tf.RaggedTensor.from_row_splits([["a", "b"], ["c", "d"], ["e", "f"]], [0, 2, 3])
    assert listed(S.reduce_join(pairs, 1)) == [[b"ac", b"bd"], [b"e", b"f"]]
    assert listed(S.ngrams(pairs, 2)) == [[[b"a b"], [b"c d"]], [[b"e f"]]]
    assert listed(S.unsorted_segment_join(pairs.values, [1, 0, 1], 2)) == [[b"c", b"d"], [b"ae", b"bf"]]


def test_ngrams_pad_and_keep_short_rows():
    x = tf.ragged.constant([["a", "b", "c"], [], ["x"]])
    assert listed(S.ngrams(x, 3, pad_values="#", padding_width=1)) == [[b"# a b", b"a b c", b"b c #"], [], [b"# x #"]]
    assert listed(S.ngrams(x, [5, 3], "", preserve_short_sequences=True)) == [[b"abc"], [], [b"x"]]


@pytest.mark.parametrize("errors", ["replace", "ignore"])
def test_malformed_utf8_is_read_as_python_reads_it(errors):
    lines = noise([bytes([c]) for c in b"a\x80\x8f\x90\x9f\xa0\xbd\xc0\xc2\xe0\xe2\xed\xf0\xf4\xf5"])
    texts = [line.decode("utf-8", errors) for line in lines]
    assert listed(S.unicode_decode(lines, "UTF-8", errors)) == [list(map(ord, text)) for text in texts]
    assert listed(S.unicode_split(lines, "UTF-8", errors)) == [[c.encode() for c in text] for text in texts]
    assert listed(S.unicode_transcode(lines, "UTF-8", "UTF-8", errors)) == [text.encode() for text in texts]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16-BE", "UTF-16-LE", "UTF-32-BE", "UTF-32-LE"])
def test_each_encoding_goes_both_ways(encoding):
    text = "\0\x7f\x80\u07ff\u0800\ud7ff\ue000\U00010000\U0010fffd"
    assert S.unicode_encode(list(map(ord, text)), encoding).numpy() == text.encode(encoding)
    offsets = [len(text[:i].encode(encoding)) for i in range(len(text))]
    assert list(map(listed, S.unicode_decode_with_offsets(text.encode(encoding), encoding))) == [
        list(map(ord, text)),
        offsets,
    ]
    assert listed(S.unicode_split_with_offsets(text.encode(encoding), encoding)[1]) == offsets


def test_case_agrees_with_python():
    """Of the characters that every version of Unicode has, and whose partners are as old."""

    def is_old(text):
        return all(unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs", "Co") for c in text)

    texts = [c for c in map(chr, range(0x10500)) if is_old(c + c.lower() + c.upper()) and c.isalpha()]
    texts = [c for c in texts if c.lower() != c.upper()] + ["ΩΣ", "ΩΣΩ", "Σ", "Ω.Σ.", "ΩΣ'Ω", "1Σ", "中文 ß"]
    assert listed(S.lower(texts, "utf-8")) == [text.lower().encode() for text in texts]
    assert listed(S.upper(texts, "utf-8")) == [text.upper().encode() for text in texts]


@both_ways
def test_csv_reads_what_python_writes(wrap):
    texts, file = noise([b"a", b'"', b",", b" ", b"\n"]), io.StringIO()
    csv.writer(file, lineterminator="\r\n").writerows([i, text.decode(), i / 7] for i, text in enumerate(texts))
    decode = wrap(lambda x: tf.io.decode_csv(x, [tf.int64, "none", np.float64(0)]))
    ids, fields, ratios = map(listed, decode(tf.constant(file.getvalue().split("\r\n")[:-1])))
    assert (ids, ratios) == (list(range(len(texts))), [i / 7 for i in ids])
    assert fields == [text or b"none" for text in texts]


def test_csv_options():
    columns = tf.io.decode_csv(['1;NA;"x;9'], [[5], ""], ";", False, "NA", [1, 2])
    assert list(map(listed, columns)) == [[5], [b'"x']]


def test_binary_data():
    data = noise([bytes([c]) for c in range(256)])
    padded = list(map(base64.urlsafe_b64encode, data))
    assert listed(tf.io.encode_base64(data, pad=True)) == padded
    assert listed(tf.io.decode_base64(padded)) == listed(tf.io.decode_base64(tf.io.encode_base64(data))) == data
    numbers = np.array([[1 + 2j, -3j]], ">c8")
    assert listed(tf.io.decode_raw([numbers.tobytes()], tf.complex64, little_endian=False)) == numbers.tolist()


def test_numbers_as_text():
    x = np.random.default_rng(0).standard_normal(3000)
    assert listed(S.to_number(tf.as_string(x, 16, scientific=True), tf.float64)) == x.tolist()
    assert listed(S.as_string([True, False])) == [b"true", b"false"]
    assert listed(S.as_string([1 + 2j], 1, width=4)) == [b"( 1.0, 2.0)"]
    assert S.format("<>: <>", ("a", tf.range(10)), "<>", 1).numpy() == b'"a": [0 ... 9]'


@both_ways
def test_a_ragged_tensor_is_formatted_as_lists(wrap):
    x, words = tf.ragged.constant([[1, 2, 3, 4], [], [5, 6, 7, 8, 9, 10]]), tf.ragged.constant([["c'\\"]])
    text = wrap(lambda x, words: S.format("{}, {}!", [x, words], summarize=2))(x, words)
    assert text.numpy() == rb"[[1, 2, 3, 4], [], [5, 6, ..., 9, 10]], [['c\'\\']]!"


@both_ways
def test_the_first_bad_element_is_named(wrap):
    texts = ["1"] * 50_000
    texts[30_001] = texts[49_000] = "x" * 100
    with pytest.raises(tf.errors.InvalidArgumentError, match=r'element 30001, "x{48}\.\.\.", is not a number'):
        wrap(S.to_number)(tf.constant(texts))


def test_bad_splits_are_safe():
    x = tf.RaggedTensor.from_row_splits(["a", "b"], [-5, 99, 1, 2], validate=False)
    assert listed(S.reduce_join(x, 1)) == [b"ab", b"", b"b"]


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        "(a|ab)*b?",
        "(a*)*1|é.{2,}",
        r"[^\d a]{0,2}(?:b+?|\n){2}",
        r"(?i)a[b-c]*(?-i:b)?\W*",
        r"(?s).*\bab?\b.*",
        r"(?m)(^[]a-]*$\n?)+",
        r"(?P<name>\x61|\142\B)+{?\s?",
    ],
)
def test_patterns_agree_with_python(pattern):
    lines = noise([b"a", b"a", b"b", b"B", b"1", b" ", b"\n", b"-", b"{", "é".encode()], 6)
    wanted = [bool(re.fullmatch(pattern, line.decode(), re.ASCII)) for line in lines]
    assert any(wanted)
    assert listed(S.regex_full_match(lines, pattern)) == wanted


def test_patterns_have_the_syntax_of_re2():
    lines = tf.ragged.constant([[b"x*\xc3\xa9", b"xx\xc3\xa9"], [b"x*\xc3"]])
    assert listed(S.regex_full_match(lines, r"\A[[:^digit:]]\Q*\E(\x{e9}|.)\z")) == [[True, False], [False]]
    for pattern in ["(a", "a)", "[a", "a**", "(?i)+", "(?=a)", r"(a)\1", "[b-a]", "a{3,2}", "a{1001}", "\\"]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"byte \d+ of the pattern"):
            S.regex_full_match("a", pattern)
    for pattern in [r"\pL", "(?i)é", "(a{1000}){1000}", "(" * 5000, ".*a.{20}", f"(?P<{'n' * 9000}>){{1000}}"]:
        with pytest.raises(tf.errors.UnimplementedError, match="pattern"):
            S.regex_full_match("a", pattern)
