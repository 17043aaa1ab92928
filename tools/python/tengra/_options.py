"""The compiler's options, as the tools that inspect or export a function take them."""

from typing import Any, TypedDict

from tengra import _core
from tengra._devices import c_device_name
from tengra.dtypes import as_dtype


class CompileOptions(TypedDict, total=False):
    """As the fields of tg_compile_options. The last three default to what tf.config has chosen."""

    device: str | None
    cpu: str | None
    arch: str | None
    disable: str | None
    tf32: bool | None
    experimental: str | None
    matmul_dtype: Any


def c_dtype_name(dtype: Any) -> str:
    return as_dtype(dtype)._short_name


def configured(options: CompileOptions) -> tuple[bool, str | None, str]:
    """The options tf32, experimental and matmul_dtype. Of tf.config's, the first two are only for a GPU."""
    device, chosen = c_device_name(options.get("device")), _core.compiler_settings()
    if device == "cpu" or not (device or options.get("arch")):
        chosen |= {"tf32": False, "experimental": None}
    chosen |= {name: value for name, value in options.items() if value is not None}
    return chosen["tf32"], chosen["experimental"], c_dtype_name(chosen["matmul_dtype"])


def pack_options(options: CompileOptions) -> tuple[str | bool | None, ...]:
    if unknown := options.keys() - CompileOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    target = c_device_name(options.get("device")), options.get("cpu"), options.get("arch")
    return *target, options.get("disable"), *configured(options)
