"""The CLI's inputs and outputs, against the libraries that people write and read such files with."""

import gzip
import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import numpy_helper
from PIL import Image

from harness import RefusalError, assert_same, invoke, tengra

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 11, 4), dtype=np.uint8)
WORDS = np.array([["é", ""], ['a "b", c', "👩‍🎨\nd"]])


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model(**types):
    lines = [f"input {name}: {type_}\noutput {name}_out = {name}\n" for name, type_ in types.items()]
    Path("m.tg").write_text("".join(lines))
    return ["run", "m.tg", "--eager"]


def read(given, type_, *flags):
    tengra(*model(x=type_), "-i", given, "-o", "y.npy", *flags)
    return np.load("y.npy")


@pytest.mark.parametrize("saved", [WORDS, np.asfortranarray(WORDS), WORDS.astype(">U9"), np.char.encode(WORDS)])
def test_numpy_strings(saved):
    np.save("x.npy", saved)
    assert read("x.npy", "string[n, m]").tolist() == WORDS.tolist()


def test_bytes_that_are_no_text_stay_bytes():
    np.savez_compressed("x.npz", np.array(b"\xff\0a"))
    assert_same(read("x.npz", "string[]"), np.array(b"\xff\0a"))


@pytest.mark.parametrize(
    ("array", "type_"),
    [
        (np.array(1.5, np.float16), "f16[]"),
        (np.array([1 + 2j], np.complex64), "c64[n]"),
        (np.zeros((0, 3), np.uint64), "u64[n, 3]"),
        (np.array([True, False]), "bool[2]"),
        (WORDS.astype(object), "string[2, 2]"),
    ],
)
def test_onnx_tensors(array, type_):
    onnx.save_tensor(numpy_helper.from_array(array), "x.pb")
    tengra(*model(x=type_), "-i", "x.pb", "-o", "y.pb")
    assert_same(numpy_helper.to_array(onnx.load_tensor("y.pb")), array)


@pytest.mark.parametrize("gz", ["", ".gz"])
@pytest.mark.parametrize("extension", ["npy", "npz", "safetensors", "pb", "json", "csv", "tsv", "txt"])
def test_what_is_written_reads_back(extension, gz):
    x = np.array([[0.1, -np.inf, 1.234], [np.nan, 1e-40, 3e38]], np.float32)
    np.save("x.npy", x)
    path = f"out.{extension}{gz}"
    tengra(*model(x="f32[n, 3]"), "-i", "x.npy", "-o", path)
    assert not gz or gzip.decompress(Path(path).read_bytes())
    assert_same(read(path, "f32[n, 3]"), x)


@pytest.mark.parametrize("extension", ["npz", "safetensors", "json", "csv", "txt"])
def test_ragged_values_read_back(extension):
    command = model(x="i32[n, ragged]")
    tengra(*command, "-i", "x=[[1, 2], [], [3]]", "-o", f"y.{extension}")
    tengra(*command, "-i", f"y.{extension}", "-o", "z.json")
    assert json.loads(Path("z.json").read_text()) == [[1, 2], [], [3]]


def test_compressed_and_zip64_archives():
    x = np.zeros(10000, np.int16)
    with zipfile.ZipFile("x.npz", "w") as archive, archive.open("x.npy", "w", force_zip64=True) as entry:
        np.save(entry, x)
    tengra(*model(x="i16[n]"), "-i", "x.npz", "-o", "y.npz", "--compress")
    assert Path("y.npz").stat().st_size < 1000
    assert_same(np.load("y.npz")["x_out"], x)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-16", "index": False}])
def test_a_table_feeds_inputs_by_name(options):
    times = pd.to_datetime(["2024-01-31 09:30:00", "1960-01-01 00:00:01"])
    frame = {"When": times, "unused": ["?", "?"], "price": [2.5, None], "name": ['a; "b"', "é\nc"], "k": [0, 0]}
    pd.DataFrame(frame).to_csv("t.csv", **options)
    command = model(when="i64[n]", price="f32[n]", name="string[n]", k="u8[n]")
    tengra(*command, "-i", "t.csv", "-i", "k=[7, 8]", "--blank", "price=-1", "-o", "y.csv")
    want = {"when_out": [1706693400, -315619199], "price_out": [2.5, -1], "name_out": frame["name"], "k_out": [7, 8]}
    assert pd.read_csv("y.csv").to_dict("list") == want
    tengra(*command, "-i", "t.csv", "-i", "k=[7, 8]", "--blank", "-1", "-o", "y.json")
    assert json.loads(Path("y.json").read_text()) == want


def test_columns_are_chosen_and_options_are_passed():
    Path("t.dat").write_bytes(b"note\na:\xe9:b\n1:x:2,5\n3:y:4\n5:z:6\n")
    options = ["format=csv", "encoding=latin1", "delimiter=:", "decimal=,", "header=yes", "skip_lines=1", "max_rows=2"]
    flags = [f"--read={option}" for option in options]
    assert read("x=t.dat:b,a", "f32[n, 2]", *flags).tolist() == [[2.5, 1], [4, 3]]


def test_a_pipe_feeds_several_inputs():
    assert "b_out: u8[1] [2]" in invoke(*model(a="f32[n]", b="u8[n]"), "-i", "/dev/stdin", input="a,b\n1,2\n").stdout


@pytest.mark.parametrize(
    ("literal", "type_", "want"),
    [("x=-3", "i8[]", -3), ("true", "bool[]", True), ('["a=b"]', "string[n]", ["a=b"]), ('x="a b"', "string[]", "a b")],
)
def test_literals(literal, type_, want):
    assert read(literal, type_).tolist() == want


def test_conversion_rounds_floats():
    x = np.array([0.1, 2.0**-160, np.inf])
    np.save("x.npy", x)
    assert_same(read("x.npy", "f32[3]"), x.astype(np.float32))
    np.save("x.npy", np.array([2.0, -128.0]))
    assert_same(read("x.npy", "i8[2]"), np.array([2, -128], np.int8))


@pytest.mark.parametrize(
    ("array", "type_", "message"),
    [
        ([[1, 2], [300, 4]], "u8[2, 2]", r"element \[1, 0\]: 300 overflows u8"),
        ([2.0**63], "i64[1]", "overflows i64"),
        (np.array([2**63], np.uint64), "i64[1]", "overflows i64"),
        ([0.5], "i32[1]", "0.5 would lose its fraction"),
        ([np.nan], "i32[1]", "nan has no value in i32"),
        ([1j], "f32[1]", "imaginary part"),
        (["1"], "f32[1]", "holds string"),
        (np.array([None]), "string[1]", "pickled"),
    ],
)
def test_conversion_loses_nothing_else(array, type_, message):
    np.save("x.npy", array)
    with pytest.raises(RefusalError, match=message):
        read("x.npy", type_)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-i [1,2] -o y.png", "a PNG holds u8 or u16"),
        ("-i [1,2] -o y.jpg", "only read"),
        ("-i [1,2] -o y.npy --compress", "is for .npz"),
        ("-i [1,2] --blank z=0", "no input 'z'"),
        ("-i x=[1,", "the literal: line 1: bad JSON"),
        ("-i x=t.csv:c", "no column is called 'c'"),
        ("-i t.csv", "no column is called 'x'"),
    ],
)
def test_mistakes(flags, message):
    Path("t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(RefusalError, match=message):
        tengra(*model(x="f32[n]"), *flags.split())
    assert sorted(path.name for path in Path().iterdir()) == ["m.tg", "t.csv"]


@pytest.mark.parametrize(("channels", "wanted"), [(3, "RGB"), (4, "RGBA")])
@pytest.mark.parametrize("kind", ["1.png", "L.png", "LA.png", "P.png", "RGBA.png", "L.jpg", "RGB.jpg", "CMYK.jpg"])
def test_images_have_pillows_pixels(kind, channels, wanted):
    Image.fromarray(PIXELS).convert(Path(kind).stem).save(kind, progressive=channels == 4)
    pixels = read(kind, f"i32[1, h, w, {channels}]")[0]
    np.testing.assert_allclose(pixels, np.array(Image.open(kind).convert(wanted)), atol=kind == "CMYK.jpg")


def png(width, height, depth, is_interlaced, data):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, 0, 0, 0, is_interlaced)
    Path("x.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + zlib.compress(data), b"IEND"]))
    )


def test_an_interlaced_png_of_16_bits():
    png(2, 2, 16, True, b"\0\1\2" + b"\0\3\4" + b"\0\5\6\7\x08")
    tengra(*model(x="u16[h, w]"), "-i", "x.png", "-o", "y.png")
    assert np.array(Image.open("y.png")).tolist() == [[0x102, 0x304], [0x506, 0x708]]


def test_an_image_is_not_believed():
    png(100000, 100000, 8, False, b"\0")
    Image.fromarray(PIXELS[..., 0]).save("x.jpg")
    whole = Path("x.jpg").read_bytes()
    Path("x.jpg").write_bytes(whole.replace(struct.pack(">BHH", 8, 9, 11), struct.pack(">BHH", 8, 65000, 65000)))
    Path("cut.jpg").write_bytes(whole[:-20])
    for path, message in [("x.png", "too short"), ("x.jpg", "too short"), ("cut.jpg", "Premature end")]:
        with pytest.raises(RefusalError, match=message):
            read(path, "u8[h, w]")


def test_a_model_decodes_an_image_but_not_ahead_of_time():
    Image.fromarray(PIXELS).save("x.png")
    Path("m.tg").write_text("input x: string[]\noutput y = decode_image(x, 3)\n")
    tengra("run", "m.tg", "-i", "x.png", "-o", "y.png")
    assert_same(np.array(Image.open("y.png")), PIXELS[..., :3])
    with pytest.raises(RefusalError, match=r"m\.tg:2.* decode_image: .* ahead of time"):
        tengra("compile", "m.tg", "-o", "m")
