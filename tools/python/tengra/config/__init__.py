"""tf.config: devices, threads, and switches for debugging."""

from typing import Any, NamedTuple

from tengra import _core
from tengra._functions import functions_run_eagerly as functions_run_eagerly
from tengra._functions import run_functions_eagerly as run_functions_eagerly
from tengra._options import c_dtype_name
from tengra.config import experimental as experimental
from tengra.config import threading as threading
from tengra.dtypes import DType, as_dtype


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def _devices(device_type: str | None) -> list[tuple[str, int]]:
    cpus = [("CPU", 0)] if device_type in (None, "CPU") else []
    return cpus + [("GPU", i) for i in range(_core.gpu_count() if device_type in (None, "GPU") else 0)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU and the GPUs, or only those of the type "CPU" or "GPU"."""
    return [PhysicalDevice(f"/physical_device:{kind}:{i}", kind) for kind, i in _devices(device_type)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The same devices, by the names that tensors report."""
    return [LogicalDevice(f"/device:{kind}:{i}", kind) for kind, i in _devices(device_type)]


get_visible_devices = list_physical_devices


def use_reference_evaluator(enabled: bool) -> None:
    """Has ops on the CPU compile nothing, and go through the plain, slow evaluator at every size."""
    threads, _ = _core.settings()
    _core.configure(threads, enabled)


def reference_evaluator_used() -> bool:
    """What use_reference_evaluator() chose."""
    return _core.settings()[1]


def set_memory_limit(limit_bytes: int | None) -> None:
    """Caps what each thread's later ops hold on a device, in results and working memory. None lifts the cap."""
    if limit_bytes is not None and limit_bytes <= 0:
        raise ValueError(f"the memory limit must be a positive number of bytes or None, not {limit_bytes}")
    _core.set_memory_limit(limit_bytes or 0)


def get_memory_limit() -> int | None:
    """What set_memory_limit() chose."""
    return _core.memory_limit() or None


def set_matmul_dtype(dtype: Any) -> None:
    """With tf.bfloat16 or tf.float16, later float32 matrix products and convolutions round their operands to that, on
    any device, eagerly and in tf.function. Sums and results stay float32. tf.float32 or None ends it."""
    _core.configure_compiler(matmul_dtype="f32" if dtype is None else c_dtype_name(dtype))


def get_matmul_dtype() -> DType:
    """What set_matmul_dtype() chose."""
    return as_dtype(_core.compiler_settings()["matmul_dtype"])
