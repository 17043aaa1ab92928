"""ResNet-50 as a formula, so that every contender can run it on seeded random weights where there is no network. Images
have their channels last in memory, and each batch normalisation is folded into its convolution, as for inference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from formulas import Array, Formula

EXPANSION = 4


@dataclass(frozen=True)
class Ops:
    """One library's spelling. A window is padded by half its width."""

    convolve: Callable[[Any, Any, Any, int, int], Any]  # x, filters, bias, width, stride
    relu: Callable[[Any], Any]
    add: Callable[[Any, Any], Any]
    pool: Callable[[Any], Any]  # the maximum of 3x3, with a stride of 2
    classify: Callable[[Any, Any, Any], Any]  # the mean of the pixels, and a dense layer


def windows(x: Array, width: int, stride: int) -> Array:
    padded = np.pad(x, [(0, 0), *[(width // 2, width // 2)] * 2, (0, 0)])
    return np.lib.stride_tricks.sliding_window_view(padded, (width, width), axis=(1, 2))[:, ::stride, ::stride]


NUMPY_OPS = Ops(
    lambda x, w, b, width, stride: np.tensordot(windows(x, width, stride), w, ((4, 5, 3), (0, 1, 2))) + b,
    partial(np.maximum, 0),
    np.add,
    lambda x: windows(x, 3, 2).max((4, 5)),  # after a ReLU, zeros serve as padding
    lambda x, w, b: x.mean((1, 2)) @ w + b,
)


def torch_ops(torch: Any) -> Ops:
    f = torch.nn.functional
    return Ops(
        lambda x, w, b, width, stride: f.conv2d(x, w, b, stride, width // 2),
        torch.relu_,
        lambda x, skip: x.add_(skip),
        lambda x: f.max_pool2d(x, 3, 2, 1),
        lambda x, w, b: torch.addmm(b, x.mean((2, 3)), w),
    )


def jax_ops(jax: Any) -> Ops:
    lax, layouts = jax.lax, ("NHWC", "HWIO", "NHWC")

    def convolve(x: Any, w: Any, b: Any, width: int, stride: int) -> Any:
        padding = [(width // 2, width // 2)] * 2
        return lax.conv_general_dilated(x, w, (stride, stride), padding, dimension_numbers=layouts) + b

    def pool(x: Any) -> Any:
        return lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), [(0, 0), (1, 1), (1, 1), (0, 0)])

    return Ops(convolve, jax.nn.relu, jax.numpy.add, pool, NUMPY_OPS.classify)


def text_ops(lines: list[str]) -> Ops:
    """Each op adds a line of .tg, and gives its name."""

    def named(expression: str) -> str:
        lines.append(f"h{len(lines)} = {expression}")
        return f"h{len(lines) - 1}"

    def padding(width: int) -> list[list[int]]:
        return [[0, 0], *[[width // 2, width // 2]] * 2, [0, 0]]

    return Ops(
        lambda x, w, b, width, stride: named(f"conv2d({x}, {w}, {stride}, {padding(width)}) + {b}"),
        lambda x: named(f"relu({x})"),
        lambda x, skip: named(f"{x} + {skip}"),
        lambda x: named(f"max_pool2d({x}, 3, 2, {padding(3)})"),
        lambda x, w, b: named(f"reduce_mean({x}, [1, 2]) @ {w} + {b}"),
    )


@dataclass(frozen=True)
class ResNet:
    blocks: tuple[int, ...]  # in each stage
    channels: int  # of the stem
    classes: int

    def forward(self, ops: Ops, x: Any, operand: Callable[[str, tuple[int, ...]], Any]) -> Any:
        """`operand` gives the weight of that name and shape."""

        def convolve(x: Any, name: str, width: int, before: int, after: int, stride: int = 1) -> Any:
            filters, bias = operand(f"w{name}", (width, width, before, after)), operand(f"b{name}", (after,))
            return ops.convolve(x, filters, bias, width, stride)

        wide = self.channels
        x = ops.pool(ops.relu(convolve(x, "stem", 7, 3, wide, 2)))
        for stage, count in enumerate(self.blocks):
            for block in range(count):
                name, narrow, stride = f"{stage}_{block}", self.channels << stage, 2 if stage and not block else 1
                skip = x if block else convolve(x, f"{name}skip", 1, wide, EXPANSION * narrow, stride)
                x = ops.relu(convolve(x, f"{name}in", 1, wide, narrow))
                x = ops.relu(convolve(x, f"{name}mix", 3, narrow, narrow, stride))
                wide = EXPANSION * narrow
                x = ops.relu(ops.add(convolve(x, f"{name}out", 1, narrow, wide), skip))
        return ops.classify(x, operand("whead", (wide, self.classes)), operand("bhead", (self.classes,)))

    def constants(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        self.forward(text_ops([]), "x", shapes.setdefault)
        return shapes

    def formula(self) -> Formula:
        def run(ops: Ops, x: Any, weights: dict[str, Any]) -> Any:
            return self.forward(ops, x, lambda name, _: weights[name])

        lines: list[str] = []
        result = self.forward(text_ops(lines), "x", lambda name, _: name)
        return Formula(
            tengra="\n".join([*lines, f"y = {result}"]),
            onnx="",
            numpy=lambda x, **weights: run(NUMPY_OPS, x, weights),
            torch=lambda torch, x, **weights: run(torch_ops(torch), x.permute(0, 3, 1, 2), weights),
            jax=lambda jax, x, **weights: run(jax_ops(jax), x, weights),
            has_torch_filters=True,
        )


RESNET50 = ResNet(blocks=(3, 4, 6, 3), channels=64, classes=1000)
