"""As much of Tengra's public C API as the benchmark needs, through ctypes."""

import ctypes
from ctypes import POINTER, Structure, byref, c_bool, c_char, c_char_p, c_int, c_int64, c_size_t, c_void_p, sizeof
from pathlib import Path
from typing import Any

import numpy as np

from formulas import Array
from workloads import from_bf16_bits

DTYPE_NAMES = {"float32": b"f32", "int64": b"i64", "uint16": b"bf16"}  # bf16 travels as its bits
DEFAULT_STREAM = 1


class Error(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 2044))


class CompileOptions(Structure):
    """The first fields of tg_compile_options, whose size tag lets the rest be left out."""

    _fields_ = (
        ("size", c_size_t),
        ("eager", c_bool),
        ("verify", c_bool),
        ("disable", c_char_p),
        ("cpu", c_char_p),
        ("device", c_char_p),
        ("arch", c_char_p),
        ("tf32", c_bool),
        ("shapes", c_void_p),
        ("shape_count", c_int),
        ("no_cache", c_bool),
        ("on_pass", c_void_p),
        ("user", c_void_p),
        ("profile", c_void_p),
        ("check_numerics", c_bool),
        ("experimental", c_char_p),
    )


class ContextOptions(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("threads", c_int),
        ("allocator", c_void_p),
        ("stream", c_void_p),
        ("device_outputs", c_bool),
    )


class Port(Structure):
    _fields_ = (("name", c_char_p),)


SIGNATURES: dict[str, tuple[Any, ...]] = {
    "tg_dtype_from_name": (c_bool, c_char_p, c_void_p),
    "tg_dtype_name": (c_char_p, c_int),
    "tg_tensor_create": (c_void_p, c_int, c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "tg_tensor_release": (None, c_void_p),
    "tg_tensor_dtype": (c_int, c_void_p),
    "tg_tensor_rank": (c_int, c_void_p),
    "tg_tensor_dims": (POINTER(c_int64), c_void_p),
    "tg_tensor_size_bytes": (c_size_t, c_void_p),
    "tg_tensor_data": (c_void_p, c_void_p),
    "tg_tensor_to_device": (c_void_p, c_void_p, c_void_p, c_void_p),
    "tg_tensor_to_host": (c_void_p, c_void_p, c_void_p, c_void_p),
    "tg_tensor_copy": (c_int, c_void_p, c_void_p, c_void_p),
    "tg_graph_create": (c_void_p, c_void_p),
    "tg_graph_destroy": (None, c_void_p),
    "tg_graph_load": (c_int, c_void_p, c_char_p),
    "tg_graph_error": (c_char_p, c_void_p),
    "tg_compile": (c_void_p, c_void_p, c_void_p),
    "tg_program_release": (None, c_void_p),
    "tg_program_device": (c_void_p, c_void_p),
    "tg_program_output": (POINTER(Port), c_void_p, c_int),
    "tg_context_create": (c_void_p, c_void_p, c_void_p, c_void_p),
    "tg_context_destroy": (None, c_void_p),
    "tg_context_set_input": (c_int, c_void_p, c_char_p, c_void_p),
    "tg_context_output": (c_void_p, c_void_p, c_char_p),
    "tg_context_error": (c_char_p, c_void_p),
    "tg_measure_flops": (ctypes.c_double, c_int, c_void_p),
    "tg_measure_bandwidth": (ctypes.c_double, c_int, c_size_t, c_void_p),
    "repeat_run": (c_int, c_void_p, c_int64),
}


def load(build: Path) -> ctypes.CDLL:
    """The benchmark's own library, through which libtengra's functions are found too."""
    library = ctypes.CDLL(str(build / "lib" / "libtengra_bench_repeat.so"))
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Program:
    def __init__(
        self, library: ctypes.CDLL, path: str, eager: bool, device: str, tf32: bool, experimental: str | None = None
    ) -> None:
        self.library = library
        graph = library.tg_graph_create(None)
        library.tg_graph_load(graph, path.encode())
        options = CompileOptions(sizeof(CompileOptions), eager, device=device.encode(), tf32=tf32, no_cache=True)
        options.experimental = experimental and experimental.encode()
        self.handle = library.tg_compile(graph, byref(options))
        message = library.tg_graph_error(graph).decode()
        library.tg_graph_destroy(graph)
        if not self.handle:
            raise RuntimeError(message)

    def __del__(self) -> None:
        self.library.tg_program_release(self.handle)


class Context:
    def __init__(self, program: Program, threads: int, inputs: dict[str, Array]) -> None:
        self.library = program.library
        self.output_name = self.library.tg_program_output(program.handle, 0).contents.name
        options, error = ContextOptions(sizeof(ContextOptions), threads), Error()
        self.device = self.library.tg_program_device(program.handle)
        if self.device:
            options.stream, options.device_outputs = DEFAULT_STREAM, True
        self.handle = self.library.tg_context_create(program.handle, byref(options), byref(error))
        if not self.handle:
            raise RuntimeError(error.message.decode())
        for name, array in inputs.items():
            self.set_input(name, array)

    def __del__(self) -> None:
        self.library.tg_context_destroy(self.handle)

    def set_input(self, name: str, array: Array) -> None:
        dtype, dims, error = c_int(), (c_int64 * array.ndim)(*array.shape), Error()
        self.library.tg_dtype_from_name(DTYPE_NAMES[array.dtype.name], byref(dtype))
        tensor = self.library.tg_tensor_create(dtype, array.ndim, dims, array.ctypes.data, None, byref(error))
        if tensor and self.device:
            on_host, tensor = tensor, self.library.tg_tensor_to_device(tensor, self.device, byref(error))
            self.library.tg_tensor_release(on_host)
        if not tensor:
            raise RuntimeError(error.message.decode())
        self.library.tg_context_set_input(self.handle, name.encode(), tensor)
        self.library.tg_tensor_release(tensor)

    def run(self, calls: int) -> None:
        if self.library.repeat_run(self.handle, calls):
            raise RuntimeError(self.library.tg_context_error(self.handle).decode())

    def clear_output(self) -> None:
        """A context reuses it, so a run that wrote nothing would otherwise look right."""
        library, error = self.library, Error()
        output = library.tg_context_output(self.handle, self.output_name)
        form = library.tg_tensor_dtype(output), library.tg_tensor_rank(output), library.tg_tensor_dims(output)
        zeros = library.tg_tensor_create(*form, None, None, byref(error))
        failed = not zeros or library.tg_tensor_copy(output, zeros, byref(error))
        library.tg_tensor_release(zeros)
        if failed:
            raise RuntimeError(error.message.decode())

    def first_output(self) -> Array:
        library, error = self.library, Error()
        tensor = library.tg_tensor_to_host(library.tg_context_output(self.handle, self.output_name), None, byref(error))
        if not tensor:
            raise RuntimeError(error.message.decode())
        dtype = {ours: numpy for numpy, ours in DTYPE_NAMES.items()}[
            library.tg_dtype_name(library.tg_tensor_dtype(tensor))
        ]
        data = ctypes.string_at(library.tg_tensor_data(tensor), library.tg_tensor_size_bytes(tensor))
        array = np.frombuffer(data, dtype).reshape(library.tg_tensor_dims(tensor)[: library.tg_tensor_rank(tensor)])
        library.tg_tensor_release(tensor)
        return from_bf16_bits(array) if dtype == "uint16" else array
