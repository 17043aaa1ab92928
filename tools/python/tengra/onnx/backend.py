"""ONNX's standard backend interface."""

import tempfile
from typing import Any

import numpy as np

from tengra.onnx import Model


class Prepared:
    def __init__(self, model: Any) -> None:
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            file.write(model.SerializeToString())
            file.flush()
            self.model = Model(file.name)

    def run(self, inputs: Any) -> list[Any]:
        outputs = [
            np.asarray(x.numpy()) for x in self.model(dict(zip(self.model.inputs, inputs, strict=True))).values()
        ]
        return [np.vectorize(bytes.decode, otypes=[object])(x) if x.dtype.kind in "OS" else x for x in outputs]


def prepare(model: Any, device: str = "CPU") -> Prepared:
    return Prepared(model)
