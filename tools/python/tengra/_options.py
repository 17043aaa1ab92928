"""The compiler's options, as the tools that inspect a function take them."""

from typing import TypedDict

from tengra._devices import c_device_name


class CompileOptions(TypedDict, total=False):
    """As the fields of tg_compile_options."""

    device: str | None
    cpu: str | None
    arch: str | None
    tf32: bool
    disable: str | None
    experimental: str | None


def pack_options(options: CompileOptions) -> tuple[str | bool | None, ...]:
    if unknown := options.keys() - CompileOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    device = c_device_name(options.get("device"))
    target = device, options.get("cpu"), options.get("arch"), options.get("tf32", False)
    return *target, options.get("disable"), options.get("experimental")
