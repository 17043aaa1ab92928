"""One process for each contender, stopped between its turns so that its idle threads cannot spin in another's."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import numpy as np

from contenders import CONTENDERS, Settings, Tengra, TengraFromPython
from formulas import Array
from workloads import OnnxModel, Workload, all_workloads

PR_SET_PDEATHSIG = 1
SAMPLE_SECONDS, GPU_SAMPLE_SECONDS = 0.002, 0.02  # short calls are timed in batches of this length
COMPARED_THREAD_COUNTS = (1, 2, 7)
# The error that rounding to fewer bits may cause, as a share of the largest result.
NARROW_TOLERANCES = {"tf32": 2**-9, "bf16": 2**-6, "int8": 2**-3}


class WorkerError(Exception):
    pass


def check(got: Array, want: Array, workload: Workload) -> None:
    if got.shape != want.shape:
        raise WorkerError(f"the result has shape {got.shape}, and not {want.shape}")
    largest = np.abs(want).max()
    share = NARROW_TOLERANCES.get(workload.precision)
    tolerance = share * workload.error_gain * largest if share else 1e-4 * min(1.0, largest)
    if not np.allclose(got, want, rtol=1e-5, atol=tolerance):
        raise WorkerError(f"the result is wrong by up to {np.abs(got - want).max():.3g}")


@dataclass
class FirstCall:
    result: Array
    seconds: float  # loading and compiling included
    compile_seconds: float | None = None  # these two are Tengra's only
    same_bits: bool | None = None


class Server:
    """The requests that a worker answers."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.contender = self.usual = CONTENDERS[name](settings)
        self.workloads = all_workloads(settings.quick, settings.on_gpu)
        self.sample_seconds = GPU_SAMPLE_SECONDS if settings.on_gpu and not settings.quick else SAMPLE_SECONDS

    def greet(self) -> None:
        """Fails, as any first request would, if the contender cannot start."""

    def start(self, index: int) -> FirstCall:
        contender, workload = self.usual, self.workloads[index]
        if workload.from_python and isinstance(contender, Tengra):
            contender = TengraFromPython(contender.settings)
        self.contender = contender
        inputs, constants = workload.data()
        if isinstance(workload.source, OnnxModel):
            _ = workload.source.path  # downloads before the clock starts
        start = time.perf_counter()
        contender.prepare(workload, inputs, constants)
        contender.seconds_of(1)
        first = FirstCall(seconds=time.perf_counter() - start, result=contender.result())
        if isinstance(contender, Tengra):
            first.compile_seconds = contender.compile_seconds
            first.same_bits = all(contender.bits_on(n) == first.result.tobytes() for n in COMPARED_THREAD_COUNTS)
        return first

    def sample(self, seconds: float) -> list[float]:
        """Times of one call, after a warm-up that also sizes the batches."""
        calls, warm_at = 1, time.perf_counter() + seconds / 3
        while (short := self.contender.seconds_of(calls) < self.sample_seconds) or time.perf_counter() < warm_at:
            calls *= 2 if short else 1
        samples: list[float] = []
        end = time.perf_counter() + seconds
        while not samples or time.perf_counter() < end:
            samples.append(self.contender.seconds_of(calls) / calls)
        return samples


def serve(descriptor: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # a stopped process would otherwise outlive the benchmark
    connection = Connection(descriptor)
    name, settings = connection.recv()
    server = None
    while True:
        method, arguments = connection.recv()
        try:
            server = server or Server(name, settings)
            connection.send(getattr(server, method)(*arguments))
        except Exception as error:
            connection.send(WorkerError(f"{type(error).__name__}: {error}"))


class Worker:
    def __init__(self, name: str, settings: Settings, python: str = sys.executable) -> None:
        self.name, self.settings, self.python = name, settings, python
        self.pid: int | None = None

    def launch(self) -> int:
        self.connection, theirs = Pipe()
        command = [self.python, "-c", f"import worker; worker.serve({theirs.fileno()})"]
        modules = f"{Path(__file__).resolve().parent}{os.pathsep}{self.settings.build / 'python'}"
        environment = os.environ | {"PYTHONPATH": modules, "TF_CPP_MIN_LOG_LEVEL": "3"}
        try:
            with theirs:
                self.process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])
                self.connection.send((self.name, self.settings))
        except OSError as error:
            raise WorkerError(str(error)) from None
        return self.process.pid

    def close(self) -> None:
        if self.pid:
            self.process.kill()
            self.process.wait()
            self.pid = None

    def ask(self, method: str, *arguments: Any) -> Any:
        """A crash costs one workload: the next request starts a new process."""
        self.pid = self.pid or self.launch()
        try:
            os.kill(self.pid, signal.SIGCONT)
            self.connection.send((method, arguments))
            answer = self.connection.recv()
            os.kill(self.pid, signal.SIGSTOP)
        except (EOFError, ConnectionError):
            self.close()
            raise WorkerError(f"the process died with status {self.process.returncode}") from None
        if isinstance(answer, WorkerError):
            raise answer
        return answer

    def start(self, index: int) -> FirstCall:
        return self.ask("start", index)

    def sample(self, seconds: float) -> list[float]:
        return self.ask("sample", seconds)
