"""One process for each contender, stopped between its turns so that its idle threads cannot spin in another's."""

import ctypes
import importlib
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import numpy as np

from contenders import CONTENDERS, Contender, Settings, Tengra, TengraFromPython
from formulas import Array
from workloads import OnnxModel, Workload, all_workloads

PR_SET_PDEATHSIG = 1
SAMPLE_SECONDS = 0.002  # short calls are timed in batches of this length
ENDING_SECONDS = 20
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


def sample(contender: Contender, batch_seconds: float, seconds: float) -> list[float]:
    """Times of one call, after a warm-up that also sizes the batches."""
    calls, warm_at = 1, time.perf_counter() + seconds / 3
    while (short := contender.seconds_of(calls) < batch_seconds) or time.perf_counter() < warm_at:
        calls *= 2 if short else 1
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        samples.append(contender.seconds_of(calls) / calls)
    return samples


def version_of(package: str, python: str) -> str:
    """A package may be published under a longer name, as tensorflow-cpu is."""
    script = f"import importlib.metadata as m; print(m.version(m.packages_distributions()[{package!r}][0]))"
    try:
        return subprocess.run([python, "-c", script], check=True, capture_output=True, text=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"{python} is not a Python that has {package}")


class Server:
    """The requests that a worker answers."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.contender = self.usual = CONTENDERS[name](settings)
        self.workloads = all_workloads(settings.quick)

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
        return sample(self.contender, SAMPLE_SECONDS, seconds)


def serve(descriptor: int, module: str) -> None:
    """The module has the class Server."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # a stopped process would otherwise outlive the benchmark
    connection = Connection(descriptor)
    name, settings = connection.recv()
    server = None
    while True:
        method, arguments = connection.recv()
        try:
            server = server or importlib.import_module(module).Server(name, settings)
            connection.send(getattr(server, method)(*arguments))
        except WorkerError as error:
            connection.send(error)
        except Exception as error:
            connection.send(WorkerError(f"{type(error).__name__}: {error}"))


class Worker:
    def __init__(self, name: str, settings: Settings, python: str = sys.executable, module: str = "worker") -> None:
        self.name, self.settings, self.python, self.module = name, settings, python, module
        self.pid: int | None = None

    def launch(self) -> int:
        self.connection, theirs = Pipe()
        command = [self.python, "-c", f"import worker; worker.serve({theirs.fileno()}, {self.module!r})"]
        modules = [str(Path(__file__).resolve().parent), str(self.settings.build / "python")]
        if self.python == sys.executable and (own := os.environ.get("PYTHONPATH")):
            modules.append(own)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(modules), "TF_CPP_MIN_LOG_LEVEL": "3"}
        try:
            with theirs:
                self.process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()])
                self.pid = self.process.pid
                self.connection.send((self.name, self.settings))
        except OSError as error:
            raise WorkerError(str(error)) from None
        return self.process.pid

    def close(self) -> None:
        if self.pid:
            self.process.kill()
            with suppress(subprocess.TimeoutExpired):  # the driver may hold on to one whose kernel hangs
                self.process.wait(ENDING_SECONDS)
            self.pid = None

    def ask(self, method: str, *arguments: Any, seconds: float | None = None) -> Any:
        """A crash, or no answer in that time, costs one workload: the next request starts a new process."""
        pid = self.pid or self.launch()
        try:
            os.kill(pid, signal.SIGCONT)
            self.connection.send((method, arguments))
            if not self.connection.poll(seconds):
                self.close()
                raise WorkerError(f"there was no answer to {method} in {seconds:g} s")
            answer = self.connection.recv()
            os.kill(pid, signal.SIGSTOP)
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
