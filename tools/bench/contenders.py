"""Tengra and its peers behind one interface. Each imports its library only in the process that runs it."""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import libtengra
from formulas import Array, Formula
from workloads import TextEncoder, Workload

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Settings:
    threads: int
    build: Path
    quick: bool
    eager: bool


class Contender(ABC):
    needs: str  # the module that must be installed
    reads_onnx = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        """Gets ready to run a workload, in place of the last one."""

    @abstractmethod
    def run(self, calls: int) -> None: ...

    @abstractmethod
    def result(self) -> Array: ...


class Tengra(Contender):
    reads_onnx = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.library = libtengra.load(settings.build)
        self.source: Formula | TextEncoder | None = None
        self.compile_seconds = 0.0

    def compile(self, path: str) -> None:
        start = time.perf_counter()
        self.program = libtengra.Program(self.library, path, self.settings.eager)
        self.compile_seconds = time.perf_counter() - start

    def compile_formula(self, workload: Workload, formula: Formula, constants: Arrays) -> None:
        with tempfile.TemporaryDirectory() as folder:
            lines = [
                f"input {name}: f32[{workload.symbols.get(name, ', '.join(map(str, shape)))}]"
                for name, shape in workload.inputs.items()
            ]
            for name, array in constants.items():
                np.save(Path(folder, name), array)
                lines.append(f'const {name} = load("{name}.npy")')
            path = Path(folder, "workload.tg")
            path.write_text("\n".join([*lines, formula.tengra, "output y\n"]))
            self.compile(str(path))

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        if isinstance(workload.source, Formula):
            self.compile_formula(workload, workload.source, constants)
        elif workload.source != self.source:  # one compile serves a model's every size
            self.compile(workload.source.path)
        self.source, self.inputs = workload.source, inputs
        self.context = libtengra.Context(self.program, self.settings.threads, inputs)

    def run(self, calls: int) -> None:
        self.context.run(calls)

    def result(self) -> Array:
        return self.context.first_output()

    def bits_on(self, threads: int) -> bytes:
        context = libtengra.Context(self.program, threads, self.inputs)
        context.run(1)
        return context.first_output().tobytes()


class Peer(Contender):
    call: Callable[[], Any]

    def run(self, calls: int) -> None:
        call = self.call
        for _ in range(calls):
            call()

    def result(self) -> Array:
        return np.asarray(self.call())


class OnnxRuntime(Peer):
    needs = "onnxruntime"
    reads_onnx = True

    def __init__(self, settings: Settings) -> None:
        import onnx
        import onnxruntime

        super().__init__(settings)
        self.onnx, self.runtime = onnx, onnxruntime
        self.source: Formula | TextEncoder | None = None

    def serialise(self, formula: Formula, inputs: Arrays, constants: Arrays) -> bytes:
        header = '<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>'
        parameters = ", ".join(f"float{list(array.shape)} {name}" for name, array in inputs.items())
        model = self.onnx.parser.parse_model(f"{header} workload ({parameters}) => (y) {{ {formula.onnx} }}")
        model.graph.initializer.extend(self.onnx.numpy_helper.from_array(a, name) for name, a in constants.items())
        return model.SerializeToString()

    def open(self, model: str | bytes) -> None:
        options = self.runtime.SessionOptions()
        options.intra_op_num_threads = self.settings.threads
        self.session = self.runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        if isinstance(workload.source, Formula):
            self.open(self.serialise(workload.source, inputs, constants))
        elif workload.source != self.source:
            self.open(workload.source.path)
        self.source = workload.source
        names = [self.session.get_outputs()[0].name]
        self.call = lambda: self.session.run(names, inputs)[0]


class Torch(Peer):
    needs = "torch"

    def __init__(self, settings: Settings) -> None:
        os.environ["TORCHINDUCTOR_FREEZING"] = "1"  # parameters are constants, and may be packed
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no subprocess that could run out of turn
        import torch

        super().__init__(settings)
        self.torch = torch
        torch.set_num_threads(settings.threads)
        torch.set_grad_enabled(False)

    def bind(self, formula: Formula, inputs: dict[str, Any], constants: dict[str, Any]) -> Callable[[], Any]:
        operands = inputs | constants
        return lambda: formula.torch(self.torch, **operands)

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        assert isinstance(workload.source, Formula)
        tensors = [{name: self.torch.tensor(array) for name, array in group.items()} for group in (inputs, constants)]
        self.call = self.bind(workload.source, *tensors)


class TorchCompile(Torch):
    def bind(self, formula: Formula, inputs: dict[str, Any], constants: dict[str, Any]) -> Callable[[], Any]:
        torch = self.torch
        torch.compiler.reset()
        parameters = {name: torch.nn.Parameter(tensor, requires_grad=False) for name, tensor in constants.items()}
        compiled = torch.compile(
            lambda given: formula.torch(torch, **given, **parameters), dynamic=False, fullgraph=True
        )
        return lambda: compiled(inputs)


class Jax(Peer):
    needs = "jax"

    def __init__(self, settings: Settings) -> None:
        import jax

        super().__init__(settings)
        self.jax = jax
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        jax.devices()

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        formula = workload.source
        assert isinstance(formula, Formula)
        compiled = self.jax.jit(lambda given: formula.jax(self.jax, **given, **constants))
        on_device = self.jax.device_put(inputs)
        self.call = lambda: compiled(on_device).block_until_ready()


PEERS: dict[str, type[Peer]] = {"onnxruntime": OnnxRuntime, "torch": Torch, "torch.compile": TorchCompile, "jax": Jax}
CONTENDERS: dict[str, type[Contender]] = {"tengra": Tengra, **PEERS}
