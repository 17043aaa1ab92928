"""A GPU's own clock, and its copy bandwidth, straight from the CUDA driver. All of it is on the default stream."""

import ctypes
import statistics
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p


class Gpu:
    def __init__(self, ordinal: int) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        device, context, name = c_int(), c_void_p(), ctypes.create_string_buffer(256)
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), ordinal)
        self.call("cuDeviceGetName", name, len(name), device)
        self.call("cuDevicePrimaryCtxRetain", byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)
        self.name = name.value.decode()
        self.start, self.end = c_void_p(), c_void_p()
        for event in self.start, self.end:
            self.call("cuEventCreate", byref(event), 0)

    def call(self, function: str, *arguments: object) -> None:
        if code := getattr(self.driver, function)(*arguments):
            raise OSError(f"{function} failed with CUDA error {code}")

    def seconds_of(self, queue_work: Callable[[], None]) -> float:
        milliseconds = c_float()
        self.call("cuEventRecord", self.start, None)
        queue_work()
        self.call("cuEventRecord", self.end, None)
        self.call("cuEventSynchronize", self.end)
        self.call("cuEventElapsedTime", byref(milliseconds), self.start, self.end)
        return milliseconds.value / 1e3

    def bandwidth(self, moved_bytes: int) -> float:
        """Bytes read and written per second, by a copy that moves this many."""
        copies, rounds = 10, 7
        size, source, target = c_size_t(moved_bytes // 2), c_uint64(), c_uint64()

        def copy() -> None:
            for _ in range(copies):
                self.call("cuMemcpyDtoDAsync_v2", target, source, size, None)

        for address in source, target:
            self.call("cuMemAlloc_v2", byref(address), size)
        seconds = statistics.median(self.seconds_of(copy) for _ in range(rounds))
        for address in source, target:
            self.call("cuMemFree_v2", address)
        return moved_bytes * copies / seconds
