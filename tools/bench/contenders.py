"""Tengra and its peers behind one interface. Each imports its library only in the process that runs it."""

import importlib
import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import libtengra
from formulas import Array, Formula
from gpu import Gpu
from workloads import OnnxModel, Workload, bf16_bits

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Settings:
    threads: int
    build: Path
    quick: bool
    eager: bool
    gpu: int | None  # its ordinal

    @property
    def on_gpu(self) -> bool:
        return self.gpu is not None

    @property
    def device(self) -> str:
        return f"cuda:{self.gpu}" if self.on_gpu else "cpu"


class Contender(ABC):
    needs = "tengra"  # the module that must be installed
    reads_onnx = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.gpu = None if settings.gpu is None else Gpu(settings.gpu)

    @classmethod
    def can_spell(cls, workload: Workload) -> bool:
        return isinstance(workload.source, Formula) or cls.reads_onnx

    @abstractmethod
    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        """Gets ready to run a workload, in place of the last one."""

    @abstractmethod
    def run(self, calls: int) -> None: ...

    @abstractmethod
    def result(self) -> Array: ...

    def seconds_of(self, calls: int) -> float:
        if self.gpu:
            return self.gpu.seconds_of(lambda: self.run(calls))
        start = time.perf_counter()
        self.run(calls)
        return time.perf_counter() - start


class Tengra(Contender):
    reads_onnx = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.library = libtengra.load(settings.build)
        self.source: Formula | OnnxModel | None = None
        self.compile_seconds = 0.0

    def compile(self, path: str, tf32: bool = False) -> None:
        start = time.perf_counter()
        self.program = libtengra.Program(self.library, path, self.settings.eager, self.settings.device, tf32)
        self.compile_seconds = time.perf_counter() - start

    def compile_formula(self, workload: Workload, formula: Formula, inputs: Arrays, constants: Arrays) -> None:
        with tempfile.TemporaryDirectory() as folder:
            lines = [
                f"input {name}: {libtengra.DTYPE_NAMES[array.dtype.name].decode()}"
                f"[{workload.symbols.get(name, ', '.join(map(str, array.shape)))}]"
                for name, array in inputs.items()
            ]
            for name, array in constants.items():
                np.save(Path(folder, name), array)
                lines.append(f'const {name} = load("{name}.npy")')
            path = Path(folder, "workload.tg")
            path.write_text("\n".join([*lines, formula.tengra, "output y\n"]))
            self.compile(str(path), workload.precision == "tf32")

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        if workload.precision == "bf16":
            inputs = {name: bf16_bits(array) for name, array in inputs.items()}
        if isinstance(workload.source, Formula):
            self.compile_formula(workload, workload.source, inputs, constants)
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
        if settings.on_gpu:
            raise RuntimeError("it is a peer on the CPU only")
        import onnx
        import onnxruntime

        super().__init__(settings)
        self.onnx, self.runtime = onnx, onnxruntime
        self.source: Formula | OnnxModel | None = None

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
        names = [output.name for output in self.session.get_outputs()]
        self.call = lambda: self.session.run(names, inputs)[0]


class Torch(Peer):
    needs = "torch"

    def __init__(self, settings: Settings) -> None:
        os.environ["TORCHINDUCTOR_FREEZING"] = "1"  # parameters are constants, and may be packed
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no subprocess that could run out of turn
        import torch

        super().__init__(settings)
        if settings.on_gpu:
            if not torch.cuda.is_available():
                raise RuntimeError("this PyTorch cannot use a GPU")
            torch.cuda.set_device(settings.device)
        self.torch = torch
        torch.set_num_threads(settings.threads)
        torch.set_grad_enabled(False)

    def bind(self, formula: Formula, inputs: dict[str, Any], constants: dict[str, Any]) -> Callable[[], Any]:
        operands = inputs | constants
        return lambda: formula.torch(self.torch, **operands)

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        assert isinstance(workload.source, Formula)
        torch = self.torch
        torch.set_float32_matmul_precision("high" if workload.precision == "tf32" else "highest")
        place = partial(
            torch.tensor, dtype=torch.bfloat16 if workload.precision == "bf16" else None, device=self.settings.device
        )
        tensors = [{name: place(array) for name, array in group.items()} for group in (inputs, constants)]
        self.call = self.bind(workload.source, *tensors)

    def result(self) -> Array:
        result = self.call().cpu()
        return np.asarray(result.float() if result.is_floating_point() else result)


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
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the other contenders need GPU memory too
        import jax

        super().__init__(settings)
        self.jax = jax
        jax.config.update("jax_platforms", "cuda" if settings.on_gpu else "cpu")
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        try:
            device = jax.devices()[settings.gpu or 0]
        except (AssertionError, RuntimeError) as error:
            raise RuntimeError(f"this JAX cannot use {settings.device}. {error}") from error
        jax.config.update("jax_default_device", device)

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        formula = workload.source
        assert isinstance(formula, Formula)
        if self.gpu:
            precision = {"f32": "highest", "tf32": "tensorfloat32", "bf16": None}[workload.precision]
            self.jax.config.update("jax_default_matmul_precision", precision)
            constants = self.jax.device_put(constants)
        if workload.precision == "bf16":
            inputs = {name: array.astype(self.jax.numpy.bfloat16) for name, array in inputs.items()}
        compiled = self.jax.jit(lambda given: formula.jax(self.jax, **given, **constants))
        on_device = self.jax.device_put(inputs)
        self.queue: Callable[[], Any] = lambda: compiled(on_device)
        self.call = lambda: compiled(on_device).block_until_ready()

    def result(self) -> Array:
        result = super().result()
        return result if result.dtype.kind == "i" else result.astype(np.float32)

    def seconds_of(self, calls: int) -> float:
        """XLA has GPU streams of its own, which no event of ours can join: the host's clock times a queued batch."""
        if not self.gpu:
            return super().seconds_of(calls)
        start = time.perf_counter()
        for _ in range(calls - 1):
            self.queue()
        self.call()
        return time.perf_counter() - start


class TensorFlow(Peer):
    """tf.function with its defaults, and so without XLA. It needs a Python of its own."""

    needs = "tensorflow"

    def __init__(self, settings: Settings) -> None:
        if settings.on_gpu:
            raise RuntimeError("it is a peer on the CPU only")
        super().__init__(settings)
        self.tf = importlib.import_module(self.needs)
        self.tf.config.threading.set_intra_op_parallelism_threads(settings.threads)

    @classmethod
    def can_spell(cls, workload: Workload) -> bool:
        return isinstance(workload.source, Formula) and workload.source.tensorflow is not None

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        assert isinstance(workload.source, Formula) and workload.source.tensorflow
        tf, spelling = self.tf, workload.source.tensorflow
        weights = {name: tf.constant(array) for name, array in constants.items()}
        traced = tf.function(lambda *given: spelling(tf, **dict(zip(inputs, given, strict=True)), **weights))
        self.call = partial(traced, *map(tf.constant, inputs.values()))


class TengraFromPython(TensorFlow):
    needs = "tengra"


PEERS: dict[str, type[Peer]] = {"onnxruntime": OnnxRuntime, "torch": Torch, "torch.compile": TorchCompile, "jax": Jax}
CONTENDERS: dict[str, type[Contender]] = {"tengra": Tengra, **PEERS, "tensorflow": TensorFlow}
