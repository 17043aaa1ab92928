"""BERT's encoder as a formula, so that every contender can run all-MiniLM-L6-v2's architecture on seeded random weights
where there is no network. No token is padding, so there is no mask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import formulas
from formulas import EPSILON, Formula


@dataclass(frozen=True)
class Ops:
    """One library's spelling. Attention takes and gives [batch, length, heads, width]."""

    dense: Callable[..., Any]
    norm: Callable[..., Any]
    gelu: Callable[..., Any]
    attention: Callable[..., Any]


def numpy_attention(q: Any, k: Any, v: Any) -> Any:
    scores = q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1) * q.shape[-1] ** -0.5
    return (formulas.softmax(scores) @ v.swapaxes(1, 2)).swapaxes(1, 2)


def affine(x: Any, w: Any, b: Any) -> Any:
    return x @ w + b


def torch_ops(torch: Any) -> Ops:
    f = torch.nn.functional
    return Ops(
        lambda x, w, b: f.linear(x, w.T, b),
        lambda x, scale, offset: f.layer_norm(x, scale.shape, scale, offset, EPSILON),
        f.gelu,
        lambda *qkv: f.scaled_dot_product_attention(*[x.transpose(1, 2) for x in qkv]).transpose(1, 2),
    )


def jax_ops(jax: Any) -> Ops:
    return Ops(affine, formulas.layer_norm, partial(formulas.jax_gelu, jax), jax.nn.dot_product_attention)


@dataclass(frozen=True)
class Encoder:
    layers: int
    width: int
    heads: int
    inner_width: int
    vocabulary: int  # with none, the input is x, which is embedded already

    def flops(self, batch: int, length: int) -> int:
        return 2 * self.layers * batch * length * self.width * (4 * self.width + 2 * self.inner_width + 2 * length)

    def constants(self, length: int = 0) -> dict[str, tuple[int, ...]]:
        width, inner = self.width, self.inner_width
        shapes: dict[str, tuple[int, ...]] = {}
        if self.vocabulary:
            shapes |= {"table": (self.vocabulary, width), "positions": (length, width)}
        dense = dict.fromkeys("qkvo", (width, width)) | {"up": (width, inner), "down": (inner, width)}
        for layer in range(self.layers):
            for name, shape in dense.items():
                shapes |= {f"w{name}{layer}": shape, f"b{name}{layer}": shape[1:]}
        for norm in range(2 * self.layers + 1):
            shapes |= {f"scale{norm}": (width,), f"offset{norm}": (width,)}
        return shapes

    def forward(self, ops: Ops, operands: dict[str, Any]) -> Any:
        def dense(x: Any, name: str) -> Any:
            return ops.dense(x, operands["w" + name], operands["b" + name])

        def norm(x: Any, index: int) -> Any:
            return ops.norm(x, operands[f"scale{index}"], operands[f"offset{index}"])

        y = norm(operands["table"][operands["ids"]] + operands["positions"], 0) if self.vocabulary else operands["x"]
        for i in range(self.layers):
            qkv = [dense(y, f"{name}{i}").reshape(y.shape[0], y.shape[1], self.heads, -1) for name in "qkv"]
            y = norm(y + dense(ops.attention(*qkv).reshape(y.shape), f"o{i}"), 2 * i + 1)
            y = norm(y + dense(ops.gelu(dense(y, f"up{i}")), f"down{i}"), 2 * i + 2)
        return y

    def text(self, length: int | str, batch: int | str) -> str:
        def norm(x: str, index: int) -> str:
            return f"y = layer_norm({x}, scale{index}, offset{index}, epsilon={EPSILON})"

        head_width = self.width // self.heads
        split = f"[{batch}, {length}, {self.heads}, {head_width}]"
        lines = [norm("gather(table, ids) + positions", 0) if self.vocabulary else "y = x"]
        for i in range(self.layers):
            lines += [
                *(f"{x} = transpose(reshape(y @ w{x}{i} + b{x}{i}, {split}), [0, 2, 1, 3])" for x in "qkv"),
                f"h = softmax(q @ transpose(k, [0, 1, 3, 2]) * {head_width**-0.5}, axis=-1) @ v",
                f"h = reshape(transpose(h, [0, 2, 1, 3]), [{batch}, {length}, {self.width}])",
                norm(f"y + (h @ wo{i} + bo{i})", 2 * i + 1),
                norm(f"y + (gelu(y @ wup{i} + bup{i}) @ wdown{i} + bdown{i})", 2 * i + 2),
            ]
        return "\n".join(lines)

    def formula(self, length: int | str, batch: int | str = "batch") -> Formula:
        """Tengra's input must be declared as [batch, length], where either may be a symbol."""
        numpy_ops = Ops(affine, formulas.layer_norm, formulas.gelu, numpy_attention)
        return Formula(
            tengra=self.text(length, batch),
            onnx="",
            numpy=lambda **operands: self.forward(numpy_ops, operands),
            torch=lambda torch, **operands: self.forward(torch_ops(torch), operands),
            jax=lambda jax, **operands: self.forward(jax_ops(jax), operands),
        )


MINILM = Encoder(layers=6, width=384, heads=12, inner_width=1536, vocabulary=30522)
