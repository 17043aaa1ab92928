"""Runs the code in the README and docs/. A block is a fragment, so the tables here give each page what it assumes."""

import ast
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import polars
import pyarrow.parquet
import pytest
import scipy.sparse
import tokenizers
from PIL import Image

import tengra as tf

SOURCE = Path(__file__).resolve().parents[2]
TENGRA = Path(os.environ["TENGRA"])
PAGES = {path.stem: path for path in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]}
# The others build, install or benchmark, or need tools that the tests do not have.
COMMANDS = re.compile(
    r"^(?:cat .*<<END\n(?:.*\n)*?END|(?:CC=\S+ )?(?:tengra|build/bin/tengra|cc main\.c) .*)$", re.MULTILINE
)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


def code(page, language):
    return [text for label, text in blocks(page) if label == language]


def pages_with(language):
    return [page for page in PAGES if code(page, language)]


def run(*command):
    environment = os.environ | {"PATH": f"{TENGRA.parent}:{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def write_onnx(path, signature, body):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> model {signature} {{{body}}}'), path)


def write_encoder(path):
    ids = "int64[batch_size, sequence_length]"
    write_onnx(
        path,
        f"({ids} input_ids, {ids} attention_mask) => (float[?, ?] last_hidden_state, float[?, ?] other)",
        "kept = Mul(input_ids, attention_mask)\nlast_hidden_state = Cast<to = 1>(kept)\nother = Neg(last_hidden_state)",
    )


def write_tokenizer(path):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({"[UNK]": 0, "Hi": 1, "one": 2}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = tokenizers.decoders.WordPiece()
    tokenizer.save(path)


MODELS = {
    "mlp.tg": "input x: f32[batch, 4]\noutput y = relu(x)",
    "forecast.tg": "input discount: f32[n]\ninput horizon: i32[]\noutput y = discount * cast(horizon, f32)",
    "m.tg": "input x: f32[batch, ragged, 64]\noutput y = reduce_sum(x, 1)",
    "model.tg": "input image: f32[batch, 9]\noutput scores = softmax(image)",
    "echo.tg": "input text: string[n]\noutput labels = string_upper(text)",
}


@pytest.fixture(autouse=True)
def files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in MODELS.items():
        Path(name).write_text(text)
    for name in "mlp.onnx", "a.onnx", "b.onnx":
        write_onnx(name, "(float[batch, 4] x) => (float[batch, 4] y)", "y = Relu(x)")
    write_encoder("encoder.onnx")
    shutil.copy("mlp.onnx" if page in ("gpu", "onnx") else "encoder.onnx", "model.onnx")
    write_tokenizer("tokenizer.json")
    ragged = {"values": np.ones((3, 64), np.float32), "row_splits": np.array([0, 1, 3])}
    arrays = {"ids": [[1, 2]], "mask": [[1, 0]], "x": np.ones((2, 4), np.float32), "w": np.ones((784, 4), np.float32)}
    for name, array in (arrays | {"values": ragged["values"], "splits": ragged["row_splits"]}).items():
        np.save(name, array)
    np.savez("x.npz", **ragged)
    Path("rows.json").write_text(str([[[1] * 64], []]))
    Path("sales.csv").write_text("price,discount\n1.5,0.1\n,\n2,\n")
    Path("iris.csv").write_text("sepal_length,sepal_width\n5.1,3.5\n")
    Path("main.c").write_text('#include "mlp.h"\nint main(void) { return mlp_shutdown(); }\n')
    Image.new("RGB", (4, 3)).save("cat.jpg")


@pytest.mark.parametrize("page", PAGES)
def test_blocks_have_a_language_and_links_lead_somewhere(page):
    assert {label for label, _ in blocks(page)} <= {"c", "python", "tg", "sh", "cmake", "text"}
    for target, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], target


@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell(page):
    if page == "onnx":
        write_onnx(
            "model.onnx", "(float[a, b, c] x, int64[2] axes) => (float[?] y)", "y = ReduceSum<keepdims = 0>(x, axes)"
        )
    if page == "cli":
        Path("mlp.tg").write_text("input x: f32[batch, 2]\noutput y = relu(x)")
    lines = COMMANDS.findall("".join(code(page, "sh")))
    if not lines:
        pytest.skip("it has only commands that build or install")
    if any("aarch64-linux-gnu-gcc" in line for line in lines) and not shutil.which("aarch64-linux-gnu-gcc"):
        pytest.skip("needs aarch64-linux-gnu-gcc")
    run("bash", "-exc", "\n".join(lines).replace("build/bin/tengra", "tengra"))


@pytest.mark.parametrize("page", pages_with("tg"))
def test_tg(page):
    given = {
        "tg-format": "input x: f32[4, 4]\ninput w: f32[4, 4]\ninput rows: f32[n, 1, 4]\ninput h0: f32[1, 4]\n",
        "onnx": "input ids: i64[1, 2]\ninput mask: i64[1, 2]\n",
    }
    for text in code(page, "tg"):
        if not re.search(r"^(%0 = )?input", text, re.MULTILINE):
            text = given[page] + text
        if not re.search(r"^output", text, re.MULTILINE):
            text += f"output result = {re.findall(r'(?m)^([a-z]+)[,a-z ]* =', text)[-1]}"
        Path("block.tg").write_text(text)
        run(TENGRA, "bench", "block.tg", "--runs", "1")


def python_names():
    rows = tf.RaggedTensor.from_row_lengths(tf.ones([3, 4]), [1, 2])
    pyarrow.parquet.write_table(pyarrow.table({"readings": [[1.0], [2.0, 3.0]], "note": ["a", None]}), "log.parquet")
    names = {
        "tf": tf,
        "onnx": onnx,
        "polars": polars,
        "pyarrow": pyarrow,
        "q": rows,
        "k": rows,
        "v": rows,
        "scale": 0.5,
    }
    names |= {
        "x": np.ones((2, 4), np.float32),
        "labels": np.ones(2),
        "csr": scipy.sparse.eye_array(2, dtype="f").tocsr(),
    }
    names |= {"ids": np.array([[1, 2]]), "mask": np.array([[1, 0]]), "train_step": tf.function(lambda x, labels: x * 2)}
    names |= {"model": tf.keras.Sequential([tf.keras.layers.Dense(2)]), "adam": tf.keras.optimizers.Adam()}
    return names


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, monkeypatch):
    """An expression whose comment is a list of numbers must give those."""
    few_images = np.ones((40, 28, 28), np.uint8), np.ones(40, np.uint8)
    monkeypatch.setattr(tf.keras.datasets.fashion_mnist, "load_data", lambda: (few_images, few_images))
    names = python_names()
    for text in code(page, "python"):
        for statement in ast.parse(text).body:
            promised = re.search(r"  # (\[[-\d., ]+\])$", text.splitlines()[statement.end_lineno - 1])
            if promised and isinstance(statement, ast.Expr):
                value = eval(ast.unparse(statement), names)
                np.testing.assert_allclose(value.numpy(), ast.literal_eval(promised[1]))
            else:
                exec(ast.unparse(statement), names)


def write_c_blocks(page):
    """As PAGE.N.inc, and the functions that a block starts with as PAGE.N.functions.inc. Gives the former's names."""
    for number, text in enumerate(code(page, "c"), 1):
        functions = re.match(r"static void .*?}\n\n", text, re.DOTALL)
        Path(f"{page}.{number}.functions.inc").write_text(functions[0] if functions else "")
        statements = text[functions.end() if functions else 0 :]
        Path(f"{page}.{number}.inc").write_text(re.sub(r"(?m)^\.\.\.$", "ELIDED", statements))
        yield f"{page}.{number}.inc"


@pytest.mark.parametrize("page", ["every"])
def test_c(page):
    programs = SOURCE / "tests" / "manual"
    everything = "".join(path.read_text() for path in programs.glob("*.c"))
    for name in [name for each in pages_with("c") for name in write_c_blocks(each)]:
        assert f'"{name}"' in everything, f"nothing in {programs} runs {name}"

    def build_and_run(source, *flags):
        run("cc", "-std=c11", "-Werror", "-I.", programs / source, *flags, "-lm", "-pthread", "-o", "program")
        assert not run("./program").stderr

    libraries = TENGRA.parents[1] / "lib"
    headers = [f"-I{SOURCE}/{layer}/include" for layer in ("runtime", "engine")]
    run(TENGRA, "compile", "encode=mlp.tg", "decode=mlp.tg", "-o", "out/codec", "--shared", "--cpu", "native")
    for source in "api.c", "inspecting.c":
        build_and_run(source, *headers, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltengra")
    for model, name, flags in [
        ("mlp", "mlp", []),
        ("m", "pool", []),
        ("model", "model", ["--freestanding", "--shape=image=1x9"]),
    ]:
        run(TENGRA, "compile", f"{model}.tg", "-o", name, "--cpu", "native", *flags)
    build_and_run("libraries.c", "libmlp.a", "libpool.a", "model.o")
    run(TENGRA, "compile", "echo.tg", "-o", "mlp", "--cpu", "native")
    build_and_run("strings.c", "libmlp.a")
