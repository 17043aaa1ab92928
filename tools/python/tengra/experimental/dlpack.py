"""tf.experimental.dlpack: sharing tensors with NumPy, PyTorch, JAX and others, with no copy."""

from typing import Any

from tengra import _core
from tengra._core import Operand, Tensor

_CUDA, _CUDA_MANAGED = 2, 13
_DEFAULT_STREAM = 1


def to_dlpack(tf_tensor: Operand) -> Any:
    """A capsule of the legacy kind, which every library takes. Nothing may write to the memory."""
    return tf_tensor.__dlpack__()


def _capsule_of(source: Any) -> Any:
    on_gpu = source.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)
    stream = _DEFAULT_STREAM if on_gpu else None
    try:
        return source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a library from before DLPack 1.0
        return source.__dlpack__(stream=stream)


def from_dlpack(dlcapsule: Any) -> Tensor:
    """A tensor over the memory of a capsule, or of an array that has __dlpack__. That memory must not change."""
    return _core.from_dlpack(_capsule_of(dlcapsule) if hasattr(dlcapsule, "__dlpack__") else dlcapsule)
