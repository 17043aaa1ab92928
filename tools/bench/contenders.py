"""Tengra and its peers behind one interface. Each imports its library only in the process that runs it."""

import importlib
import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import libtengra
from formulas import Array, Formula
from gpu import Gpu
from irregular_workloads import Spelling
from workloads import OnnxModel, Workload, bf16_bits

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Settings:
    threads: int
    build: Path
    quick: bool
    eager: bool
    gpu: int | None  # its ordinal
    rehearsal: bool = False  # the peers run the GPU's workloads on the CPU
    experimental: str | None = None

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
        self.placing_seconds = 0.0

    @classmethod
    def can_spell(cls, workload: Workload) -> bool:
        return isinstance(workload.source, Formula) or cls.reads_onnx

    @abstractmethod
    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        """Gets ready to run a workload, in place of the last one."""

    def prepare_script(self, spelling: Spelling, operands: Arrays) -> None:
        raise NotImplementedError

    @contextmanager
    def placing(self) -> Iterator[None]:
        """Around the work of putting inputs in place, which on a GPU is no part of a first call."""
        start = time.perf_counter()
        yield
        self.placing_seconds += time.perf_counter() - start

    @abstractmethod
    def run(self, calls: int) -> None: ...

    @abstractmethod
    def result(self) -> Array: ...

    def last_result(self) -> Array:
        """That of the last run, with no further call."""
        return self.result()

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
        start, settings = time.perf_counter(), self.settings
        self.program = libtengra.Program(
            self.library, path, settings.eager, settings.device, tf32, settings.experimental
        )
        self.compile_seconds = time.perf_counter() - start

    def compile_formula(self, workload: Workload, formula: Formula, inputs: Arrays, constants: Arrays) -> None:
        with tempfile.TemporaryDirectory() as folder:
            lines = [
                f"input {name}: {libtengra.DTYPE_NAMES[array.dtype.name].decode()}"
                f"[{workload.symbols.get(name, ', '.join(map(str, array.shape)))}]"
                for name, array in inputs.items()
            ]
            for name, array in constants.items():
                with self.placing():
                    np.save(Path(folder, name), array)
                lines.append(f'const {name} = load("{name}.npy")')
                if workload.precision == "bf16":
                    lines.append(f"{name} = cast({name}, bf16)")
            path = Path(folder, "workload.tg")
            path.write_text("\n".join([*lines, formula.tengra, "output y\n"]))
            self.compile(str(path), workload.precision == "tf32")

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        if workload.precision == "bf16":
            with self.placing():
                inputs = {name: bf16_bits(array) for name, array in inputs.items()}
        if isinstance(workload.source, Formula):
            self.compile_formula(workload, workload.source, inputs, constants)
        elif workload.source != self.source:  # one compile serves a model's every size
            self.compile(workload.source.path)
        self.source, self.inputs = workload.source, inputs
        with self.placing():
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
    last: Any

    def run(self, calls: int) -> None:
        call, self.last = self.call, None
        for _ in range(calls - 1):
            call()
        self.last = call()

    def result(self) -> Array:
        self.run(1)
        return self.last_result()

    def last_result(self) -> Array:
        return np.asarray(self.last)


class OnnxRuntime(Peer):
    needs = "onnxruntime"
    reads_onnx = True

    def __init__(self, settings: Settings) -> None:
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
        if not settings.on_gpu:
            os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # no subprocess that could run out of turn
        import torch

        super().__init__(settings)
        if settings.on_gpu:
            if not torch.cuda.is_available():
                raise RuntimeError("this PyTorch cannot use a GPU")
            torch.cuda.set_device(settings.device)
            torch.backends.cudnn.benchmark = True
        self.torch = torch
        torch.set_num_threads(settings.threads)
        torch.set_grad_enabled(False)

    def bind(self, formula: Formula, inputs: dict[str, Any], constants: dict[str, Any]) -> Callable[[], Any]:
        operands = inputs | constants
        return lambda: formula.torch(self.torch, **operands)

    def choose_precision(self, precision: str) -> None:
        self.torch.set_grad_enabled(False)  # a training step has enabled it
        self.torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
        self.torch.backends.cudnn.allow_tf32 = precision == "tf32"

    def place(self, arrays: Arrays, dtype: Any, are_filters: bool = False) -> dict[str, Any]:
        def placed(array: Array) -> Any:
            tensor = self.torch.tensor(array, device=self.settings.device)
            if are_filters and array.ndim == 4:
                tensor = (
                    tensor.permute(3, 0, 1, 2).clone(memory_format=self.torch.contiguous_format).permute(0, 3, 1, 2)
                )
            return tensor.to(dtype) if tensor.is_floating_point() else tensor

        return {name: placed(array) for name, array in arrays.items()}

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        formula, dtype = workload.source, self.torch.bfloat16 if workload.precision == "bf16" else self.torch.float32
        assert isinstance(formula, Formula)
        self.choose_precision(workload.precision)
        with self.placing():
            tensors = self.place(inputs, dtype)
        self.call = self.bind(formula, tensors, self.place(constants, dtype, formula.has_torch_filters))

    def prepare_script(self, spelling: Spelling, operands: Arrays) -> None:
        self.choose_precision("f32")
        with self.torch.device(self.settings.device):
            self.call = spelling(self.torch, **operands)

    def last_result(self) -> Array:
        result = self.last.cpu()
        return np.asarray(result.float() if result.is_floating_point() else result)

    def in_float64(self, workload: Workload, inputs: Arrays, constants: Arrays) -> Array:
        """Rounded to float32 at the end."""
        formula, torch = workload.source, self.torch
        assert isinstance(formula, Formula)
        operands = self.place(inputs, torch.float64) | self.place(constants, torch.float64, formula.has_torch_filters)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=False):
            result = np.asarray(formula.torch(torch, **operands).float().cpu())
        torch.cuda.empty_cache()
        return result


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

    @staticmethod
    def spelling(formula: Formula) -> Callable[..., Any] | None:
        return formula.jax

    @classmethod
    def can_spell(cls, workload: Workload) -> bool:
        return isinstance(workload.source, Formula) and cls.spelling(workload.source) is not None

    def choose_precision(self, precision: str) -> None:
        if self.gpu:
            chosen = {"f32": "highest", "tf32": "tensorfloat32", "bf16": None}[precision]
            self.jax.config.update("jax_default_matmul_precision", chosen)

    def prepare(self, workload: Workload, inputs: Arrays, constants: Arrays) -> None:
        jax, spelling = self.jax, self.spelling(workload.source) if isinstance(workload.source, Formula) else None
        assert spelling
        self.choose_precision(workload.precision)
        with self.placing():
            if workload.precision == "bf16":
                inputs, constants = jax.tree.map(lambda array: array.astype(jax.numpy.bfloat16), (inputs, constants))
            on_device = jax.block_until_ready(jax.device_put(inputs))
        if self.gpu or self.settings.rehearsal:
            constants = jax.device_put(constants)
        compiled = jax.jit(lambda given: spelling(jax, **given, **constants))
        self.call = partial(compiled, on_device) if self.gpu else lambda: compiled(on_device).block_until_ready()

    def prepare_script(self, spelling: Spelling, operands: Arrays) -> None:
        self.choose_precision("f32")
        self.call = spelling(self.jax, **operands)

    def last_result(self) -> Array:
        result = super().last_result()
        return result if result.dtype.kind == "i" else result.astype(np.float32)

    def seconds_of(self, calls: int) -> float:
        """XLA has GPU streams of its own, which no event of ours can join: the host's clock times a queued batch."""
        start = time.perf_counter()
        self.run(calls)
        self.last.block_until_ready()
        return time.perf_counter() - start


class PlainJax(Jax):
    """XLA alone, where JAX would call a library's fused kernel."""

    @staticmethod
    def spelling(formula: Formula) -> Callable[..., Any] | None:
        return formula.plain_jax


class TensorFlow(Peer):
    """tf.function with its defaults, and so without XLA. It needs a Python of its own."""

    needs = "tensorflow"

    def __init__(self, settings: Settings) -> None:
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


class TengraScript(TengraFromPython):
    def uploaded(self, x: Any) -> Any:
        tf = self.tf
        if isinstance(x, tf.RaggedTensor):
            return tf.RaggedTensor.from_row_splits(tf.identity(x.values), tf.identity(x.row_splits))
        if isinstance(x, tf.SparseTensor):
            return tf.SparseTensor(tf.identity(x.indices), tf.identity(x.values), x.dense_shape)
        return tf.identity(x)

    def prepare_script(self, spelling: Spelling, operands: Arrays) -> None:
        self.tf.config.experimental.set_gpu_experiments(self.settings.experimental)
        with self.tf.device(self.settings.device):
            call = spelling(self.tf, **operands)
            assert isinstance(call, partial)
            self.call = partial(call.func, *map(self.uploaded, call.args))

    def run(self, calls: int) -> None:
        with self.tf.device(self.settings.device):
            super().run(calls)


PEERS: dict[str, type[Peer]] = {"onnxruntime": OnnxRuntime, "torch": Torch, "torch.compile": TorchCompile, "jax": Jax}
CONTENDERS: dict[str, type[Contender]] = {"tengra": Tengra, **PEERS, "jax.plain": PlainJax, "tensorflow": TensorFlow}


def contender_class(name: str) -> type[Contender]:
    """Tengra's experiments follow a "+"."""
    return CONTENDERS[name.partition("+")[0]]
