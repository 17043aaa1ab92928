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
