"""Seeds and dictionaries, made from the tests, the writers and the parsers' own words."""

import ast
import contextlib
import gzip
import importlib
import io
import json
import random
import re
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
SEPARATOR = b"\x1e"


def python_test(name):
    """Only its tables are wanted, so it gets no real Tengra."""
    sys.path.insert(0, str(ROOT / "tests/python"))
    sys.modules["tengra"] = sys.modules["tengra.onnx"] = mock.Mock()
    return importlib.import_module(name)


def graphs_in_c_tests():
    literal = r'"(?:[^"\\\n]|\\.)*"'
    for path in sorted((ROOT / "tests").glob("*/*.c")):
        for run in re.findall(rf"{literal}(?:\s*{literal})*", path.read_text()):
            if re.search(r"%\d+ = |output \w+ = |yield |return ", run):
                with warnings.catch_warnings(action="ignore"), contextlib.suppress(SyntaxError):
                    yield ast.literal_eval(f"({run})").encode()


def text_seeds():
    yield from graphs_in_c_tests()
    for folder in ["tests", "examples"]:
        for path in sorted((ROOT / folder).rglob("*.tg")):
            yield path.read_bytes().partition(b"--- expect")[0]
    for page in sorted((ROOT / "docs").glob("*.md")):
        for block in page.read_text().split("```")[1::2]:
            if re.search(r"^(input|output|def) |yield ", block, re.MULTILINE):
                yield block.encode()


def onnx_weights():
    """Models whose constants are stored in the ways that ONNX's text cannot spell."""
    from onnx import TensorProto, helper

    test = python_test("onnx_ops_test")
    external = TensorProto(data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": "model.onnx", "offset": "3", "length": "8"}.items():
        external.external_data.add(key=key, value=value)
    yield test.model_of("Neg", 18, [external])[0]
    for dtype, count in [(TensorProto.INT4, 4), (TensorProto.UINT2, 8), (TensorProto.FLOAT8E5M2, 2)]:
        for data in [{"raw_data": b"\1\xff"}, {"int32_data": [1, 255]}]:
            codes = TensorProto(data_type=dtype, dims=[count], **data)
            yield test.model_of("DequantizeLinear", 25, [codes, test.fixed(0.5, "float32")])[0]
    for indices in [[1, 4], [[0, 1], [1, 1]]]:
        sparse = helper.make_sparse_tensor(test.fixed([1.0, 2.0]), test.fixed(indices), [2, 3])
        yield test.model_of("Constant", 18, [], sparse_value=sparse)[0]
        model = test.model_of("Neg", 18, [test.fixed(0.0)])[0]
        sparse.values.name = model.graph.initializer.pop().name
        model.graph.sparse_initializer.append(sparse)
        yield model


def onnx_seeds():
    """The models of the Python tests, and the nodes of onnx_nodes.txt, and then each other op on x and on x twice."""
    import onnx.parser

    models = [*onnx_weights(), *(case.values[0] for case in python_test("onnx_ops_test").CASES)]
    network = python_test("onnx_network_test")
    models += [network.model_of(*case, is_symbolic=index % 2)[0] for index, case in enumerate(network.CASES)]
    header = '<ir_version: 10, opset_import: ["": {}, "my": 1, "ai.onnx.ml": 3, "ai.onnx.preview.training": 1]> g '
    for path in sorted((ROOT / "tests").glob("*/onnx*_test.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and "=>" in node.value:
                with contextlib.suppress(onnx.parser.ParseError, RuntimeError, ValueError):
                    models.append(onnx.parser.parse_model(header.format(18) + node.value))

    _, inputs, constants, nodes = (ROOT / "tests/fuzz/onnx_nodes.txt").read_text().split("\n\n")
    known = {node.op_type for model in models for node in model.graph.node} | set(re.findall(r"\w+", nodes))
    lines = nodes.splitlines()
    for path in sorted((ROOT / "engine/onnx").glob("*.c")):
        for op, since in re.findall(r'{"([\w.]*[A-Z]\w+)", (\d+), TG_', path.read_text()):
            if op.rpartition(".")[2] not in known:
                lines += [f"{max(int(since), 18)} y = {op}({operands})" for operands in ["x", "x, x"]]
    for line in lines:
        opset, body = line.split(" ", 1)
        words = set(re.findall(r"\w+", body))
        used = [
            [x for x in part.splitlines() if x.split(" = ")[0].split()[-1] in words] for part in (inputs, constants)
        ]
        graph = f"({', '.join(used[0])}) => (y) <{', '.join(used[1])}> {{ {body} }}"
        models.append(onnx.parser.parse_model(header.format(opset) + graph))
    return [model.SerializeToString() for model in models]


def files_seeds():
    """What other programs write, and Tengra does not."""
    import numpy as np
    from PIL import Image

    def saved(extension, save):
        buffer = io.BytesIO()
        save(buffer)
        return f"{extension}\n".encode() + bytes(6) + buffer.getvalue()

    grid = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    for array in [np.asfortranarray(grid), grid.astype(">f8"), np.array(["é", "ab"]), np.array([b"a", b""])]:
        yield saved("npy", lambda file, array=array: np.save(file, array))
        yield saved("npz", lambda file, array=array: np.savez_compressed(file, a=array, b=grid))
    idx = b"\0\0\x08\x02\0\0\0\x02\0\0\0\x03abcdef"
    for contents in [idx, gzip.compress(idx, 0, mtime=0), gzip.compress(b"1,2\n", mtime=0) * 2]:
        yield saved("idx", lambda file, contents=contents: file.write(contents))
    for kind, modes in {"png": ["1", "P", "LA", "RGBA"], "jpeg": ["L", "RGB", "CMYK"]}.items():
        for mode in modes:
            image = Image.fromarray(grid).convert(mode)
            yield saved(kind, lambda file, i=image, k=kind: i.save(file, k, progressive=i.mode == "L", optimize=True))


def tokenizer_seeds():
    test = python_test("tokenizer_test")

    def shrunk(tokenizer):
        """A vocabulary would draw nearly all of the mutations."""
        file = json.loads(tokenizer.to_str())
        model = file["model"]
        model["vocab"] = {token: i for i, token in enumerate([*test.SPECIAL, *"Ġaeht", "th", "the", "##e"])}
        if "merges" in model:
            model["merges"] = [["t", "h"], ["th", "e"]]
        return json.dumps(file, separators=(",", ":"), ensure_ascii=False).encode()

    def word_piece():
        made = test.Tokenizer(test.models.WordPiece(unk_token="[UNK]"))
        made.normalizer, made.pre_tokenizer = test.norm.BertNormalizer(), test.pre.BertPreTokenizer()
        made.decoder = test.decoders.WordPiece()
        made.post_processor = test.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        made.add_special_tokens(test.SPECIAL)
        return made

    made = [test.spelled_out(normalizer=normalizer) for normalizer in test.NORMALIZERS.values()]
    made += [test.spelled_out(splitter=splitter) for splitter in test.SPLITTERS.values()]
    made += [word_piece(), test.spelled_out(), word_piece()]
    made[-2].model = test.models.BPE({}, [], unk_token="[UNK]", fuse_unk=True)
    made[-2].decoder = test.decoders.ByteLevel()
    made[-1].add_tokens(test.ADDED[:5])
    made[-2].enable_truncation(5, direction="left")
    made[-2].post_processor = test.processors.TemplateProcessing("[CLS] $A", "$A [CLS] $B:1", [("[CLS]", 2)])
    made[0].post_processor = test.processors.RobertaProcessing(("[SEP]", 3), ("[CLS]", 2))
    for index, tokenizer in enumerate(made):
        text = test.SENTENCES[index % len(test.SENTENCES)] + "".join(test.mixes(4, seed=index))
        yield shrunk(tokenizer) + b"\0" + text.encode()
        yield shrunk(tokenizer) + b"\0the hat" + SEPARATOR + random.Random(index).randbytes(120)


def strings_seeds():
    samples = [
        ["", "a b  c", "Ångström ǅ 😀", ""],
        [",", '1,2.5,"a ""b"""', "-7,1e-320,x"],
        ["UTF-8", "中文 é"],
        ["UTF-16-BE", "\0a\0b"],
        ["UTF-32-BE", "\0\0\0a"],
        ["0", "-12", "9223372036854775807"],
        ["{}", "1.7976931348623157e308", " nan", "0x1p-3"],
        [r"(?i)(a|[^\d[:alpha:]b-f]\pL){1,3}\x{e9}*?$", "aé", "YWJj"],
    ]
    rows = (ROOT / "tests/fuzz/targets/strings.def").read_text().count("\nROW(")
    for row in range(rows):
        for sample in samples:
            yield bytes([row, 1, 2]) + SEPARATOR.join(part.encode() for part in sample)


# What each target's dictionary is drawn from, and what makes its seeds beside write_seeds.c.
TARGETS = {
    "text": (["ir/text/*.c", "ir/primitives.def", "runtime/dtype.c", "engine/ops/**/*.c"], text_seeds),
    "onnx": (["engine/onnx/*.c"], onnx_seeds),
    "files": (["engine/files/*.c"], files_seeds),
    "manifest": ([], list),
    "cache": ([], list),
    "tokenizer": (["engine/tokenizer/*.c"], tokenizer_seeds),
    "strings": (["engine/ops/text/*.c", "runtime/routines/text/*.c"], strings_seeds),
}
EDGES = [-(2**63), -(2**31), -1, 2**16, 2**31 - 1, 2**32, 2**62, 2**63 - 1]


def dictionary(name):
    """The short string literals of the parser, and integers at the edges in the spelling that it reads."""
    words = set()
    for path in (path for pattern in TARGETS[name][0] for path in ROOT.glob(pattern)):
        for literal in re.findall(r'(?<!include )"([^"\\\s%]+)"', path.read_text()):
            words.update(word.encode() for word in literal.split("|") if 0 < len(word) < 40)
    for edge in EDGES:
        bits = edge % 2**64
        varint = bytes(bits >> at & 0x7F | (0x80 if bits >> at + 7 else 0) for at in range(0, bits.bit_length(), 7))
        words.update([str(edge).encode(), bits.to_bytes(8, "little"), varint])
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(words))


def write_seeds(build, folder, names):
    """Fills folder/NAME for each of the targets."""
    for name in TARGETS:
        (folder / name).mkdir(parents=True)
    subprocess.run([build / "tests/fuzz_write_seeds"], cwd=folder, check=True)
    for name in names:
        for index, seed in enumerate(TARGETS[name][1]()):
            (folder / name / f"p{index}").write_bytes(seed)
