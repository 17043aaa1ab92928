"""Running ONNX models."""

import os
from collections.abc import Mapping

from tengra import _core, errors
from tengra._core import Tensor
from tengra._hooks import at_user_line
from tengra.conversion import convert_to_tensor
from tengra.tensor_spec import TensorSpec
from tengra.typing import TensorLike


class Model:
    """A compiled model, which serves every size of its inputs. Threads may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        gpu = _core.current_device()
        device = "cpu" if gpu is None or gpu < 0 else f"cuda:{gpu}"
        _, reference = _core.settings()
        self._program = _core.Program(os.fsencode(path), device, reference and device == "cpu")
        self.inputs, self.outputs = (
            {name: TensorSpec(dims, dtype, name) for name, (dims, dtype) in ports.items()}
            for ports in self._program.ports()
        )

    def __call__(self, inputs: Mapping[str, TensorLike] | None = None, /, **named: TensorLike) -> dict[str, Tensor]:
        """Takes the inputs by name, as keywords or in a dict, and gives the outputs by name."""
        if _core.current_graph():
            raise errors.UnimplementedError(None, None, at_user_line("a model cannot be called within tf.function"))
        if not isinstance(inputs, Mapping | None):
            raise TypeError(at_user_line(f"the model takes its inputs by name: {list(self.inputs)}"))
        given = {**(inputs or {}), **named}
        if given.keys() != self.inputs.keys():
            raise TypeError(at_user_line(f"the model takes {list(self.inputs)}, and is given {list(given)}"))
        return self._program.run(*(convert_to_tensor(given[name], spec.dtype) for name, spec in self.inputs.items()))


def load(path: str | os.PathLike[str]) -> Model:
    """Compiles an .onnx file, or a .tg one, for the device that tf.device() has chosen."""
    return Model(path)
