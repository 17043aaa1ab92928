"""The benchmark's rows: a formula or a model, at a size, on seeded random data."""

import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import formulas
from encoder import MINILM
from formulas import Array, Formula

Shape = tuple[int, ...]


def bf16_bits(array: Array) -> Array:
    """NumPy has no bf16, so its values are kept as the f32 that they are the upper half of."""
    return (array.view(np.uint32) >> 16).astype(np.uint16)


def from_bf16_bits(bits: Array) -> Array:
    return (bits.astype(np.uint32) << 16).view(np.float32)


@dataclass(frozen=True)
class OnnxModel:
    """One of the models that `tools/dev models` fetches. Its sizes are symbolic for every contender."""

    name: str
    vocabulary: int = 0

    @cached_property
    def path(self) -> str:
        command = [sys.executable, str(Path(__file__).parents[1] / "models" / "models.py"), "--fetch", self.name]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]

    def inputs(self, random: np.random.Generator, shapes: dict[str, Shape]) -> dict[str, Array]:
        """No token is padding, and the positions are the last that the mask covers."""
        integers: dict[str, Callable[[Shape], Array]] = {
            "input_ids": lambda shape: random.integers(self.vocabulary, size=shape),
            "attention_mask": partial(np.ones, dtype=np.int64),
            "token_type_ids": partial(np.zeros, dtype=np.int64),
            "position_ids": lambda shape: np.indices(shapes["attention_mask"])[1, :, -shape[1] :].copy(),
        }
        return {
            name: integers[name](shape) if name in integers else random.standard_normal(shape, np.float32)
            for name, shape in shapes.items()
        }


@dataclass(frozen=True)
class Workload:
    name: str
    source: Formula | OnnxModel
    inputs: dict[str, Shape]
    constants: dict[str, Shape] = field(default_factory=dict)
    # Tengra's names for the inputs' axes, where it is not to know their sizes. The peers always know them.
    symbols: dict[str, str] = field(default_factory=dict)
    flops: int = 0  # 0 where memory is the limit
    precision: str = "f32"  # or "bf16" or "int8"; or "tf32", which is f32 with products in TF32
    error_gain: int = 1  # how much the formula magnifies the rounding of TF32 or bf16
    from_python: bool = False  # Tengra is otherwise called from C
    has_peers: bool = True
    kind: str = ""  # on a GPU, which targets it has

    def data(self) -> tuple[dict[str, Array], dict[str, Array]]:
        """The inputs and the constants."""
        random = np.random.default_rng(0)
        if isinstance(self.source, OnnxModel):
            return self.source.inputs(random, self.inputs), {}

        def draw(name: str, shape: Shape) -> Array:
            """Weights, whose names start with w, are scaled to keep their products near 1."""
            if name == "ids":
                return random.integers(self.constants["table"][0], size=shape)
            scale = 1 / math.sqrt(math.prod(shape[:-1])) if name.startswith("w") else 1.0
            values = random.standard_normal(shape, dtype=np.float32) * np.float32(scale)
            return from_bf16_bits(bf16_bits(values)) if self.precision == "bf16" else values

        inputs = {name: draw(name, shape) for name, shape in self.inputs.items()}
        return inputs, {name: draw(name, shape) for name, shape in self.constants.items()}


def matmul(m: int, k: int, n: int, symbolic: bool) -> Workload:
    name = f"contraction/matmul {m}x{k}x{n}" + (" symbolic" if symbolic else "")
    symbols = {"x": "m, k", "w": "k, n"} if symbolic else {}
    return Workload(name, formulas.MATMUL, {"x": (m, k), "w": (k, n)}, symbols=symbols, flops=2 * m * k * n)


def dense_gelu(m: int, k: int, n: int, symbolic: bool) -> Workload:
    name = f"contraction/dense+gelu {m}x{k}x{n}" + (" symbolic" if symbolic else "")
    symbols = {"x": f"m, {k}"} if symbolic else {}
    return Workload(name, formulas.DENSE_GELU, {"x": (m, k)}, {"w": (k, n), "b": (n,)}, symbols, 2 * m * k * n)


def conv_relu(batch: int, side: int, channels: int, symbolic: bool) -> Workload:
    name = f"contraction/conv 3x3 + ReLU on {batch}x{side}x{side}x{channels}" + (" symbolic" if symbolic else "")
    symbols = {"x": f"batch, height, width, {channels}"} if symbolic else {}
    image, filters = (batch, side, side, channels), (3, 3, channels, channels)
    return Workload(name, formulas.CONV_RELU, {"x": image}, {"w": filters}, symbols, 18 * math.prod(image) * channels)


def contractions(divisor: int) -> Iterator[Workload]:
    for build, sizes, symbolic in [
        (matmul, (1024, 1024, 1024), False),
        (matmul, (1024, 1024, 1024), True),
        (matmul, (1000, 1100, 97), False),
        (matmul, (997, 1000, 1100), True),
        (dense_gelu, (128, 384, 1536), False),
        (dense_gelu, (97, 384, 1536), True),
    ]:
        m, k, n = (size // divisor for size in sizes)
        yield build(m, k, n, symbolic)
    k = n = 4096 // divisor
    yield Workload(f"contraction/matvec 1x{k}x{n}", formulas.MATMUL, {"x": (1, k)}, {"w": (k, n)})
    yield conv_relu(1, max(56 // divisor, 4), 64 // divisor, symbolic=False)
    yield conv_relu(3, max(29 // divisor, 3), 97 // divisor, symbolic=True)
    side, channels = 112 // divisor, max(32 // divisor, 2)
    name = f"contraction/depthwise 3x3 on 1x{side}x{side}x{channels}"
    yield Workload(name, formulas.depthwise(channels), {"x": (1, side, side, channels)}, {"w": (3, 3, channels, 1)})
    yield attention(12, 512 // divisor, 64 // divisor)


def attention(heads: int, length: int, width: int) -> Workload:
    operands: dict[str, Shape] = dict.fromkeys("qkv", (heads, length, width))
    flops = 4 * heads * length * length * width
    name = f"contraction/attention {heads}x{length}x{width}"
    # exp turns the rounding of a score into a relative error that grows with the score, and the largest pass 4.
    return Workload(name, formulas.attention(width), operands, flops=flops, error_gain=4)


def fused(rows: int, columns: int, symbolic: bool) -> Iterator[Workload]:
    axes = {"x": "rows, columns", "residual": "rows, columns", "z": "columns, rows"}
    axes |= dict.fromkeys(["b", "scale", "offset"], "columns")
    sizes = {"rows": rows, "columns": columns}
    for title, formula, operands in [
        ("bias+gelu+residual", formulas.BIAS_GELU_RESIDUAL, ["x", "b", "residual"]),
        ("softmax", formulas.SOFTMAX, ["x"]),
        ("layer norm", formulas.LAYER_NORM, ["x", "scale", "offset"]),
        ("column squares", formulas.COLUMN_SQUARES, ["x"]),
        ("transpose+add", formulas.TRANSPOSE_ADD, ["x", "z"]),
        ("argmax", formulas.ARGMAX, ["x"]),
    ]:
        name = f"fused/{title} {rows}x{columns}" + (" symbolic" if symbolic else "")
        inputs = {operand: tuple(sizes[axis] for axis in axes[operand].split(", ")) for operand in operands}
        yield Workload(name, formula, inputs, symbols=axes if symbolic else {})


def latency() -> Iterator[Workload]:
    constants: dict[str, Shape] = {"w1": (32, 64), "b1": (64,), "w2": (64, 10), "b2": (10,)}
    mlp = Workload("latency/mlp 32-64-10", formulas.MLP, {"x": (1, 32)}, constants, flops=2 * 64 * (32 + 10))
    yield replace(mlp, name=f"{mlp.name} from C", has_peers=False)
    yield replace(mlp, name=f"{mlp.name} from Python", from_python=True)


def bert_inputs(batch: int, length: int) -> dict[str, Shape]:
    return dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], (batch, length))


def minilm(batch: int, length: int) -> Workload:
    name, model = f"models/all-MiniLM-L6-v2 {batch}x{length}", OnnxModel("minilm", MINILM.vocabulary)
    return Workload(name, model, bert_inputs(batch, length), flops=MINILM.flops(batch, length))


def decoding_step(past: int) -> Workload:
    """Memory is the limit: each weight is read once."""
    layers, heads, width, vocabulary = 6, 12, 768, 50257
    inputs: dict[str, Shape] = {"input_ids": (1, 1), "attention_mask": (1, past + 1), "position_ids": (1, 1)}
    inputs |= {f"past.{i}.{part}": (1, heads, past, width // heads) for i in range(layers) for part in ("key", "value")}
    weights: dict[str, Shape] = {"layers": (layers, 12 * width, width), "head": (width, vocabulary)}
    return Workload(f"models/distilgpt2 step after {past} tokens", OnnxModel("distilgpt2", vocabulary), inputs, weights)


def models() -> Iterator[Workload]:
    yield from (minilm(1, 16), minilm(1, 128), minilm(8, 128))
    yield replace(at_precision("int8", minilm(1, 128)), source=OnnxModel("minilm-int8", MINILM.vocabulary))
    for depth, flops in (18, 3_628_000_000), (50, 8_178_000_000):
        image: dict[str, Shape] = {"pixel_values": (1, 3, 224, 224)}
        yield Workload(f"models/ResNet-{depth} 1x3x224x224", OnnxModel(f"resnet{depth}"), image, flops=flops)
    yield decoding_step(128)


def at_precision(precision: str, workload: Workload) -> Workload:
    return replace(workload, name=workload.name.replace("/", f"/{precision} "), precision=precision)


def all_workloads(quick: bool) -> list[Workload]:
    """The quick ones are tiny, and need no download."""
    divisor = 31 if quick else 1
    return [
        *contractions(divisor),
        *fused(2048 // divisor, 1024 // divisor, symbolic=False),
        *fused(2000 // divisor, 1100 // divisor, symbolic=True),
        *latency(),
        *([] if quick else models()),
    ]
