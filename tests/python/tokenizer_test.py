"""Tokenizers give what the `tokenizers` library gives, on files that it trains here."""

import itertools
import json
import os
import random
import unicodedata

import numpy as np
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

import tengra as tf

IN_FULL = "TENGRA_TEST_FULL" in os.environ
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
SENTENCES = [
    "The quick brown fox doesn't jump; it's 12345 km away, we'll see. I'M SURE THEY'RE here!",
    "Café naïve Ångström İstanbul ΟΔΥΣΣΕΥΣ straße ǅungla ﬁnal ①②³ ㎞ ﷺ Привет, мир",
    "中文字符、日本語のテキスト。한국어 텍스트 각 กำลัง हिन्दी ज़ 😀👩‍👩‍👧 🇩🇪",
    "def f(x):\n\n    return x/2  # camelCaseHTTPServer/\r\n\t$5 + <b>^_^</b> I do not . know ?",
]
FRAGMENTS = [
    *"aeAZsStT'' .,/#_-19\n\r\t\0\x0b\x1f\x7f\x85\xa0\xad\u2003\u200b\u200d\u2028\u3000\ufeff\ufffd\ue000\U0010ffff",
    *"\u0301\u0323\u0308\u0345\u0315\u093c\u0bc6\u0bbe\u1100\u1161\u11a8\u017f\u02b0\u01c5\u0661\u00bd가中😀",
    *[
        "'s",
        "'re",
        "'LL",
        "'ve",
        "##",
        "[CLS]",
        "[SEP]",
        "[CL",
        "<l>",
        "<r>",
        "<lr>",
        "one",
        "Two",
        "two",
        "<|end|>",
        "<|end|>x",
    ],
    *" ".join(SENTENCES).split(" "),
    *[" "] * 10,
]
ADDED = [
    AddedToken("<l>", lstrip=True, normalized=False),
    AddedToken("<r>", rstrip=True, normalized=False, special=True),
    AddedToken("<lr>", lstrip=True, rstrip=True),
    AddedToken("one", single_word=True),
    AddedToken("Two"),
    AddedToken("SURE", special=True, normalized=True),
    AddedToken("Café naïve"),
    AddedToken("<|end|>", special=True, normalized=False),
    AddedToken("<|end|>x", normalized=False),
    AddedToken("\t", normalized=False),
]


def mixes(count, seed=0):
    choose = random.Random(seed)
    return ["".join(choose.choices(FRAGMENTS, k=choose.randrange(1, 16))) for _ in range(count)]


TEXTS = [
    *["", " ", "a" * 100, "a" * 101, "é" * 100, "the" * 3000, " " * 5000, "ﷺ" * 300, "a" + "\u0301\u0323" * 500],
    *SENTENCES,
    *mixes(3000 if IN_FULL else 600),
]


def word_piece(normalizer=None, splitter=None):
    made = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    made.normalizer = normalizer or norm.BertNormalizer()
    made.pre_tokenizer = splitter or pre.BertPreTokenizer()
    made.decoder = decoders.WordPiece()
    made.train_from_iterator(SENTENCES, trainers.WordPieceTrainer(vocab_size=350, special_tokens=SPECIAL))
    made.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return made


def byte_pairs(normalizer=None, splitter=None, all_bytes=True, **options):
    """It learns from unsplit text, so that a cut in the wrong place changes the ids."""
    made = Tokenizer(models.BPE(**options))
    made.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre.ByteLevel.alphabet() if all_bytes else []
    trainer = trainers.BpeTrainer(vocab_size=2500, special_tokens=SPECIAL, initial_alphabet=alphabet)
    made.train_from_iterator(SENTENCES + (mixes(400, seed=1) if all_bytes else []), trainer)
    made.normalizer = normalizer
    made.pre_tokenizer = splitter or pre.ByteLevel(add_prefix_space=False)
    made.decoder = decoders.ByteLevel()
    return made


def then_bytes(*splitters, add_prefix_space=False):
    return pre.Sequence([*splitters, pre.ByteLevel(add_prefix_space=add_prefix_space, use_regex=False)])


@pytest.fixture
def load(tmp_path):
    """Gives a tokenizer or its JSON as Tengra reads it."""

    def read(source):
        text = source.to_str() if isinstance(source, Tokenizer) else source
        (tmp_path / "tokenizer.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tf.text.Tokenizer(tmp_path / "tokenizer.json")

    return read


def assert_same_rows(given, got, wanted):
    for row in zip(given, got, wanted, strict=True):
        assert row[1] == row[2], ascii(row[0])


def assert_agree(ours, theirs, texts):
    ids = [row.ids for row in theirs.encode_batch_fast(texts)]
    assert_same_rows(texts, ours.tokenize(texts).to_list(), ids)
    choose = random.Random(2)
    ids = ids[:200] + [choose.choices(range(theirs.get_vocab_size() + 9), k=9) for _ in range(200)]
    for skips in (True, False):
        decoded = ours.detokenize(tf.ragged.constant(ids), skips).numpy()
        assert_same_rows(ids, [s.decode() for s in decoded], theirs.decode_batch(ids, skips))


CONTRACTION = "'s|'t|'re|'ve|'m|'ll|'d"
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = rf"(?i:{CONTRACTION})|{LEAD}\p{{L}}+|" + r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
GPT4O = (
    f"{LEAD}{UPPER}*{LOWER}+(?i:{CONTRACTION})?|{LEAD}{UPPER}+{LOWER}*(?i:{CONTRACTION})?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPLITTERS = {
    "bert": pre.BertPreTokenizer(),
    "whitespace": pre.Whitespace(),
    "whitespace split": pre.WhitespaceSplit(),
    "each digit": pre.Digits(True),
    "digits": pre.Digits(False),
    "each punctuation": pre.Punctuation(),
    "punctuation": pre.Punctuation("contiguous"),
    "gpt2": pre.Split(Regex(CONTRACTION + r"| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"), "isolated"),
    "llama3": pre.Split(Regex(LLAMA3), "isolated"),
    "qwen2": pre.Split(Regex(LLAMA3.replace("{1,3}", "")), "isolated"),
    "gpt4o": pre.Split(Regex(GPT4O), "removed", invert=True),
    "tekken": pre.Split(Regex(GPT4O.replace("{1,3}", "").replace(f"(?i:{CONTRACTION})?", "")), "isolated"),
}
NORMALIZERS = {
    "bert": norm.BertNormalizer(),
    "cased": norm.BertNormalizer(lowercase=False),
    "accents only": norm.BertNormalizer(False, False, True, False),
    "nfc": norm.NFC(),
    "nfd": norm.NFD(),
    "nfkc": norm.NFKC(),
    "sequence": norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Sequence([norm.Lowercase()]), norm.Strip()]),
    "strip": norm.Strip(left=False),
}


def spelled_out(normalizer=None, splitter=None):
    """Each byte is a token, and a space begins each piece, so the ids show all that the steps do."""
    made = Tokenizer(models.BPE({c: i for i, c in enumerate(sorted(pre.ByteLevel.alphabet()))}, []))
    made.normalizer = normalizer
    made.pre_tokenizer = then_bytes(*[splitter] * bool(splitter), add_prefix_space=True)
    return made


@pytest.fixture(scope="module")
def characters():
    """A sample, with more of those that have a part in normalising. In full, all of the planes that are in use."""

    def is_chosen(c):
        if c < 256 or c % 499 == 0 or (IN_FULL and c >> 16 in (0, 1, 2, 3, 14)):
            return True
        return c % 5 == 0 and (unicodedata.combining(chr(c)) or unicodedata.decomposition(chr(c)))

    chosen = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000 and is_chosen(c)]
    return ["".join(f"a{c}A{c}\u0334" for c in chosen[i : i + 64]) for i in range(0, len(chosen), 64)]


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizers(load, characters, name):
    theirs = spelled_out(normalizer=NORMALIZERS[name])
    assert_agree(load(theirs), theirs, TEXTS + characters)


@pytest.mark.parametrize("name", SPLITTERS)
def test_pre_tokenizers(load, characters, name):
    theirs = spelled_out(splitter=SPLITTERS[name])
    assert_agree(load(theirs), theirs, TEXTS + characters)


MODELS = {
    "word piece": word_piece,
    "cased": lambda: word_piece(norm.NFC(), pre.Sequence([pre.Whitespace(), pre.Digits(True)])),
    "gpt2": byte_pairs,
    "prefix space": lambda: byte_pairs(norm.Lowercase(), pre.Sequence([pre.Digits(True), pre.ByteLevel()])),
    "llama3": lambda: byte_pairs(None, then_bytes(SPLITTERS["llama3"]), ignore_merges=True),
    "unsplit": lambda: byte_pairs(None, then_bytes()),
    "missing bytes": lambda: byte_pairs(all_bytes=False),
    "unknown bytes": lambda: byte_pairs(all_bytes=False, unk_token="[UNK]"),
    "fused bytes": lambda: byte_pairs(all_bytes=False, unk_token="[UNK]", fuse_unk=True),
}


@pytest.mark.parametrize("name", MODELS)
def test_models_with_added_tokens(load, name):
    theirs = MODELS[name]()
    theirs.add_tokens(ADDED[:-1])
    assert_agree(load(theirs), Tokenizer.from_str(theirs.to_str()), TEXTS)


def test_an_added_token_may_be_a_space_that_another_strips(load):
    theirs = byte_pairs()
    theirs.add_tokens(ADDED)
    assert_agree(load(theirs), theirs, ["<r> \t a", "\t <l>", "<r>\t<l>\t", "<r>\t\t "])


@pytest.mark.parametrize("decoder", [None, decoders.WordPiece(cleanup=False), decoders.WordPiece("e")])
def test_decoders(load, decoder):
    theirs = word_piece()
    theirs.add_tokens(["do not", "n't", "x ' y 's ."])
    theirs.decoder = decoder
    assert_agree(load(theirs), theirs, [*SENTENCES, "##a n't x ' y 's ."])


TEMPLATE = processors.TemplateProcessing(
    "[CLS] $A:1 both",
    "[CLS] $B:2 both:1 $A:0",
    [("[CLS]", 2), {"id": "both", "ids": [3, 0], "tokens": ["[SEP]", "[PAD]"]}],
)
PROCESSORS = {
    "none": None,
    "bert": processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
    "roberta": processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2)),
    "byte level": processors.ByteLevel(),
    "template": TEMPLATE,
    "sequence": processors.Sequence([processors.ByteLevel(), TEMPLATE]),
}


@pytest.mark.parametrize("name", PROCESSORS)
def test_pairs_and_truncation(load, name):
    theirs = word_piece()
    theirs.post_processor = PROCESSORS[name]
    first, second = [*mixes(60, seed=3), "", "a a a a a a a"], [*mixes(60, seed=4), "", "b b b b b b b"]
    for length, direction, adds in itertools.product((4, 11, 12, 999), ("left", "right"), (True, False)):
        theirs.enable_truncation(length, direction=direction)
        ours, wanted = load(theirs), theirs.encode_batch(list(zip(first, second, strict=True)), add_special_tokens=adds)
        ids, type_ids = ours.tokenize_pairs(first, second, add_special_tokens=adds)
        assert ids.to_list() == [row.ids for row in wanted]
        assert type_ids.to_list() == [row.type_ids for row in wanted]
        wanted = theirs.encode_batch(first, add_special_tokens=adds)
        assert ours.tokenize(first, add_special_tokens=adds).to_list() == [row.ids for row in wanted]


@pytest.mark.parametrize("side", ["first", "second"])
def test_truncating_one_side(load, side):
    theirs = word_piece()
    theirs.enable_truncation(9, stride=1, strategy=f"only_{side}")
    ours, order = load(theirs), 1 if side == "first" else -1
    pair = ("a b c d e f g", "h i j k")[::order]
    assert ours.tokenize_pairs(*pair)[0].numpy().tolist() == theirs.encode(*pair).ids
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"element 0 is too long, and cutting only its {side}"):
        ours.tokenize_pairs(*pair[::-1])


def test_the_limit_can_be_replaced_and_rows_are_not_padded(load):
    theirs = word_piece()
    whole = theirs.encode(SENTENCES[0]).ids
    theirs.enable_truncation(8)
    theirs.enable_padding(length=8)
    ours = load(theirs)
    assert ours.tokenize(["", SENTENCES[0]]).to_list() == [[2, 3], [*whole[:7], 3]]
    assert ours.tokenize(SENTENCES[0], max_length=10).numpy().tolist() == [*whole[:9], 3]
    assert ours.tokenize(SENTENCES[0], max_length=-1).numpy().tolist() == whole


def test_any_shape_eagerly_and_traced(load):
    theirs = byte_pairs()
    ours = load(theirs)
    a, b, c, d = (row.ids for row in theirs.encode_batch(SENTENCES))
    nested = tf.ragged.constant([SENTENCES[:3], [], SENTENCES[3:]])
    for wrap in (lambda f: f, tf.function):
        tokenize, detokenize = wrap(ours.tokenize), wrap(ours.detokenize)
        assert tokenize(tf.reshape(SENTENCES, [2, 2])).to_list() == [[a, b], [c, d]]
        assert tokenize(nested).to_list() == [[a, b, c], [], [d]]
        assert tokenize(tf.constant([], tf.string)).to_list() == []
        assert detokenize(tokenize(nested)).to_list() == nested.to_list()
        assert detokenize(tf.constant([a, a], tf.int32)).numpy().tolist() == [SENTENCES[0].encode()] * 2
        ids = wrap(ours.tokenize_pairs)(tf.constant(SENTENCES[3]), nested)[0]
        assert ids.to_list() == [[d + a, d + b, d + c], [], [d + d]]


def test_a_word_of_a_million_bytes(load):
    ours, word = load(byte_pairs()), "thequick" * 125_000
    ids = ours.tokenize(word)
    assert len(ids) < len(word) * 0.7
    assert ours.detokenize(ids).numpy() == word.encode()


def test_mistakes_in_use(load):
    ours = load(word_piece())
    for mistake, message in [
        (lambda: ours.tokenize([b"a", b"caf\xe9"]), "element 1 is not UTF-8"),
        (lambda: ours.tokenize_pairs("a", [b"\xff"]), "element 0 of the second texts is not UTF-8"),
        (lambda: ours.tokenize_pairs(["a", "b"], ["a", "b", "c"]), "the second texts"),
        (lambda: ours.tokenize("a", max_length=0), "must be positive, or -1"),
        (lambda: ours.tokenize("a", max_length=1), "no room for the 2 special tokens"),
        (lambda: ours.tokenize(np.arange(3)), "string"),
        (lambda: ours.detokenize([[1], [-100]]), "row 1 has the negative id -100"),
        (lambda: ours.detokenize([1.5]), "integer"),
        (lambda: tf.text.Tokenizer("no such.json"), "no such.json: cannot read"),
    ]:
        with pytest.raises((tf.errors.OpError, TypeError, ValueError), match=message):
            mistake()


@pytest.fixture(scope="module")
def sound_file():
    made = byte_pairs(norm.BertNormalizer(), all_bytes=False)
    made.add_tokens(ADDED[:2])
    made.post_processor = TEMPLATE
    made.enable_truncation(9)
    return made.to_str()


def changed(text, place, value):
    document = owner = json.loads(text)
    *way, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in way:
        owner = owner[key]
    owner[last] = value
    return json.dumps(document)


@pytest.mark.parametrize("place", ["added_tokens.4.id", "model.vocab.[SEP]", "model.vocab.e"])
def test_ids_with_gaps(load, sound_file, place):
    text = changed(sound_file, place, 9000)
    assert_agree(load(text), Tokenizer.from_str(text), ["e <l> [SEP] <r> the"])


REFUSALS = [
    ("version", "2.0", 'version "2.0" is not supported'),
    ("extra", 1, 'the file has the unknown field "extra"'),
    ("model", None, "is not a tokenizer.json"),
    ("model.type", "Unigram", 'model.type "Unigram" is not supported'),
    ("model.dropout", 0.1, "model.dropout is 0.1"),
    ("model.byte_fallback", True, "model.byte_fallback is true"),
    ("model.end_of_word_suffix", "</w>", "model.end_of_word_suffix is"),
    ("model.unk_token", "<none>", 'model.unk_token needs "<none>"'),
    ("model.vocab", [], "model.vocab has the type array, not object"),
    ("model.vocab.a", -1, "model.vocab.a has -1"),
    ("model.vocab.a", 2**40, "model.vocab.a has 1099511627776"),
    ("model.vocab.a\0b", 1, r"has \u0000 in a string"),
    ("model.merges.1", "a b c", "model.merges[1] is not two tokens"),
    ("model.merges.1", ["#", "#"], 'model.merges[1] needs "##"'),
    ("normalizer", {"type": "Precompiled"}, 'normalizer.type "Precompiled" is not supported'),
    ("normalizer", {"type": "Sequence", "normalizers": [{"type": "NFC"}] * 6}, "makes more than 16 steps"),
    ("normalizer.lowercase", "yes", "normalizer.lowercase has the type string"),
    ("pre_tokenizer", None, "model is BPE, which is supported only after the ByteLevel"),
    ("pre_tokenizer", {"type": "Metaspace"}, '"Metaspace" is not supported'),
    ("pre_tokenizer", {"type": "Split", "pattern": {"Regex": "a+"}, "behavior": "Isolated"}, "are supported: a+"),
    ("pre_tokenizer", {"type": "Sequence", "pretokenizers": [{"type": "ByteLevel"}] * 2}, "[1] follows ByteLevel"),
    ("post_processor.single.1.Sequence.id", "B", '"B" is not supported'),
    ("post_processor.special_tokens", {}, "post_processor.special_tokens.[CLS] is missing"),
    ("added_tokens.1.content", "[PAD]", 'added_tokens[1] adds "[PAD]" again'),
    ("decoder", {"type": "CTC"}, 'decoder.type "CTC" is not supported'),
    ("truncation.strategy", "Middle", 'truncation.strategy "Middle"'),
]


@pytest.mark.parametrize(("place", "value", "message"), REFUSALS)
def test_refusals_name_the_cause(load, sound_file, place, value, message):
    with pytest.raises(tf.errors.OpError) as caught:
        load(changed(sound_file, place, value))
    assert message in str(caught.value)


def test_text_that_is_no_json(load, sound_file):
    for text in ["", sound_file[:-1], sound_file + "}", "[" * 100_000, b'{"\xff": 1}', "[1]", "null "]:
        with pytest.raises(tf.errors.OpError, match=r"tokenizer\.json: the file "):
            load(text)
