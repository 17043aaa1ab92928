"""ONNX's standard backend interface, on NumPy arrays. Only run_node() needs the onnx package."""

import collections
import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tengra import _devices, config, errors
from tengra.onnx import Model
from tengra.onnx._sequences import as_list


def _as_array(tensor: Any) -> Any:
    """ONNX's strings are text."""
    array = np.asarray(tensor)
    return np.vectorize(bytes.decode, otypes=[object])(array) if array.dtype.kind == "O" else array


@functools.lru_cache(maxsize=64)
def _outputs_type(names: tuple[str, ...]) -> Any:
    def get(self: tuple[Any, ...], key: Any) -> Any:
        return tuple.__getitem__(self, names.index(key) if isinstance(key, str) else key)

    return type("Outputs", (collections.namedtuple("Outputs", names, rename=True),), {"__getitem__": get})


class _PreparedModel:
    """What prepare() gives."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict, or one array. The outputs can be indexed by position or name.
        A sequence is a list of arrays, and an optional with no value is None."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [*self._model.inputs, *self._model.inputs_with_defaults]
            if len(values) > len(names):
                raise TypeError(f"the model takes {names}, and is given {len(values)} inputs")
            inputs = dict(zip(names, values, strict=False))
        results = self._model(inputs)
        outputs = []
        for port in self._model._outputs:
            value = results[port.name]
            if value is not None:
                value = [_as_array(x) for x in as_list(value)] if port.is_sequence else _as_array(value)
            outputs.append(value)
        named: tuple[Any, ...] = _outputs_type(tuple(port.name for port in self._model._outputs))(*outputs)
        return named


def _device_name(device: str) -> str | None:
    """Tengra's name for "CPU", "CUDA" or "CUDA:1", if it is there."""
    match = re.fullmatch(r"(CPU|CUDA)(?::(\d+))?", device.upper())
    if not match:
        return None
    kind, ordinal = "CPU" if match[1] == "CPU" else "GPU", int(match[2] or 0)
    return f"{kind}:{ordinal}" if ordinal < len(config.list_physical_devices(kind)) else None


def supports_device(device: str) -> bool:
    """Whether "CPU", "CUDA" or "CUDA:1" can be used."""
    return _device_name(device) is not None


def prepare(model: Any, device: str = "CPU", **kwargs: Any) -> _PreparedModel:
    """Takes a ModelProto, its bytes, or a path. What is unsupported raises tf.errors.UnimplementedError."""
    name = _device_name(device)
    if name is None:
        raise ValueError(f"there is no device {device!r}")
    with _devices.device(name):
        return _PreparedModel(
            Model(model if isinstance(model, bytes | str | os.PathLike) else model.SerializeToString())
        )


def is_compatible(model: Any, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether prepare() takes it."""
    try:
        return supports_device(device) and prepare(model, device) is not None
    except errors.UnimplementedError:
        return False


def run_model(model: Any, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    """Prepares a model, and runs it once."""
    return prepare(model, device).run(inputs)


def run_node(
    node: Any, inputs: Sequence[Any], device: str = "CPU", outputs_info: Any = None, **kwargs: Any
) -> tuple[Any, ...]:
    """Runs a NodeProto on an array for each input that it names. `opset_version` defaults to onnx's newest."""
    from onnx import defs, helper

    arrays = {name: np.asarray(x) for name, x in zip(filter(None, node.input), inputs, strict=True)}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = helper.make_opsetid(
        node.domain, kwargs.get("opset_version", 1 if node.domain else defs.onnx_opset_version())
    )
    return run_model(
        helper.make_model(helper.make_graph([node], "node", declared, outputs), opset_imports=[opset]), arrays, device
    )
