"""The programs of examples/pretrained, on tiny models with the ports of the real ones, which need a download."""

import subprocess
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from harness import SOURCE, TENGRA

PROGRAMS = TENGRA.parents[1] / "examples"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, "model.onnx")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout.decode()


def test_search():
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "cat": 1, "kitten": 2, "rain": 3}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save("tokenizer.json")
    ports = "(int64[b, n] ids, int64[b, n] mask, int64[b, n] types) => (float[b, n, 2] y)"
    save(f"{ports} {{ y = Gather(table, ids) }}", table=np.array([[0, -1], [1, 0], [4, 3], [0, 1]], np.float32))
    run(PROGRAMS / "write_encoder", "model.onnx", "tokenizer.json", "out/encoder")
    source = SOURCE / "examples/pretrained/search.c"
    run("cc", "-Wall", "-Wextra", "-Werror", "-Iout", source, "out/libencoder.a", "-lm", "-pthread", "-o", "search")

    Path("lines").write_text("rain\n" * 40 + "\ncat rain\r\nkitten")
    answer = "cat\n  0.8000  kitten\n  0.7071  cat rain\n  0.0000  rain\n"
    assert run("./search", "lines", "cat") == answer
    assert run("./search", "lines", input=b"cat\ncat\n") == 2 * answer


def test_generate():
    """Each token is one byte, and follows from all before it, so characters are split and many are broken."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.save("tokenizer.json")
    table = np.random.default_rng(0).random((256, 1, 1, 256), np.float32)
    save(
        """(int64[b, n] ids, int64[b, t] mask, int64[b, n] positions, float[b, 1, p, 1] past) => (logits, present) {
            mixed = Mul(ids, positions)  keys = Unsqueeze(mixed, axes)  new = Cast<to = 1>(keys)
            present = Concat<axis = 2>(past, new)  sum = ReduceSum<keepdims = 0>(present)  whole = Cast<to = 7>(sum)
            count = ReduceSum<keepdims = 0>(mask)  total = Add(whole, count)  row = Mod(total, rows)
            logits = Gather(table, row) }""",
        table=table,
        axes=np.array([1, 3]),
        rows=np.array(256),
    )
    ids = tokenizer.encode("Héllo").ids
    for _ in range(200):
        ids.append(int(table[(np.dot(ids, range(len(ids))) + len(ids)) % 256].argmax()))
    assert run(PROGRAMS / "generate", "model.onnx", "tokenizer.json", "Héllo", "200") == tokenizer.decode(ids) + "\n"


def test_classify():
    nodes = "means = ReduceMean<axes = [2, 3], keepdims = 0>(x)  y = MatMul(means, w)"
    w = np.array([[1, 0, 0, -1, 0, 0], [0, 1, 0, 0, -1, 0], [0, 0, 1, 0, 0, -1]], np.float32)
    save(f"(float[b, 3, 224, 224] x) => (y) {{ {nodes} }}", w=w)
    labels = ["red", "green", "blue", "cyan", "magenta", "yellow"]
    Path("labels.txt").write_text("\n".join(labels))
    expected = ""
    for name, size, colour in ("a.npy", (9, 500), [250, 30, 90]), ("b.npy", (300, 7), [90, 100, 255]):
        np.save(name, np.full((*size, 3), colour, np.uint8))
        powers = np.exp((np.divide(colour, 255) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225] @ w)
        best = np.argsort(-powers)[:5]
        expected += f"{name}\n" + "".join(f"{powers[i] / powers.sum():8.4f}  {labels[i]}\n" for i in best)
    assert run(PROGRAMS / "classify", "model.onnx", "labels.txt", "a.npy", "b.npy") == expected
