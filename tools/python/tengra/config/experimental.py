"""tf.config.experimental."""

from typing import Any

from tengra import _core
from tengra._devices import parse_device


def get_device_details(device: Any) -> dict[str, Any]:
    """A GPU's device_name and compute_capability, and nothing for the CPU."""
    if (ordinal := parse_device(device.name)) < 0:
        return {}
    model, capability = _core.describe_gpu(ordinal)
    return {"device_name": model, "compute_capability": divmod(capability, 10)}


def set_memory_growth(device: Any, enable: bool) -> None:
    """A GPU's memory is always taken as it is needed."""
    if not enable:
        raise ValueError(f"Tengra always takes the memory of {device.name} as it needs it")


def enable_op_determinism() -> None:
    """Ops always give the same bits."""


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Lets later float32 matrix products and convolutions on a GPU round their operands to TF32. It starts off."""
    _core.configure_compiler(tf32=enabled)


def tensor_float_32_execution_enabled() -> bool:
    """What enable_tensor_float_32_execution() chose."""
    return _core.compiler_settings()["tf32"]


def set_gpu_experiments(names: str | None) -> None:
    """Has later ops on a GPU try "all", "none" or some experiments, separated by commas. None leaves the choice to
    $TENGRA_EXPERIMENTAL."""
    _core.configure_compiler(experimental=names)


def get_gpu_experiments() -> str | None:
    """What set_gpu_experiments() chose."""
    return _core.compiler_settings()["experimental"]
