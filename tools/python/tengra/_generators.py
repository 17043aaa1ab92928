"""tf.random.Generator: a stream of random numbers whose state is a variable."""

from __future__ import annotations

from typing import Any, Self

from tengra import _core, dtypes
from tengra._core import Tensor, apply
from tengra._hooks import at_user_line
from tengra._ops.random import AlgorithmLike, check_algorithm
from tengra._scopes import init_scope
from tengra._typing import DTypeLike, IntLike, ShapeLike, TensorLike
from tengra._variables import Variable

_STATE_SIZE = 3


def _signed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_signed(item) for item in value]
    return value - (1 << 64) if isinstance(value, int) and value >= 1 << 63 else value


def _words(value: TensorLike) -> Tensor:
    return apply("cast", _signed(value), dtypes.int64)


def _checked_state(state: Tensor | Variable) -> Any:
    if state.shape != [_STATE_SIZE]:
        raise ValueError(at_user_line(f"a generator's state has shape (3,), not {state.shape}"))
    return state


def _joined(key: TensorLike, counter: TensorLike) -> Tensor:
    return apply("concat", [_words(counter), apply("reshape", _words(key), [1])], 0)


def create_rng_state(seed: TensorLike, alg: AlgorithmLike) -> Tensor:
    """The state for an integer of up to 192 bits, or for up to three integers, the last of which is the key."""
    check_algorithm(alg)
    if isinstance(seed, int):
        seed = [seed >> (64 * i) & (1 << 64) - 1 for i in range(_STATE_SIZE)]
    return apply("create_rng_state", _signed(seed))


class Generator:
    """Each call gives new numbers, also within a tf.function."""

    def __init__(
        self, copy_from: Generator | None = None, state: TensorLike | None = None, alg: AlgorithmLike = None
    ) -> None:
        if copy_from is not None and state is None and alg is None:
            state, alg = copy_from.state.read_value(), copy_from.algorithm
        elif copy_from is not None or state is None or alg is None:
            raise ValueError(at_user_line("a Generator takes either copy_from, or state and alg. See from_seed()."))
        self.algorithm: int = check_algorithm(alg)
        if not isinstance(state, Variable):
            state = Variable(_words(state), trainable=False, name="StateVar")
        self.state: Variable = _checked_state(state)

    @classmethod
    def from_seed(cls, seed: TensorLike, alg: AlgorithmLike = None) -> Self:
        """One that starts from create_rng_state(seed)."""
        return cls(state=create_rng_state(seed, alg), alg=check_algorithm(alg))

    @classmethod
    def from_state(cls, state: TensorLike, alg: AlgorithmLike) -> Self:
        """One that starts from the state, or that shares it if it is a variable."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_key_counter(cls, key: TensorLike, counter: TensorLike, alg: AlgorithmLike) -> Self:
        """One that starts from a key and the two halves of a counter."""
        return cls(state=_joined(key, counter), alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: AlgorithmLike = None) -> Self:
        """One that starts from the system's entropy."""
        return cls(state=_core.unseeded_state()._snapshot(), alg=check_algorithm(alg))

    @property
    def key(self) -> Tensor:
        return apply("read_variable", self.state)[-1]

    def reset(self, state: TensorLike) -> None:
        """Starts again, as from_state() would."""
        self.state.assign(_words(state))

    def reset_from_seed(self, seed: TensorLike) -> None:
        """Starts again, as from_seed() would."""
        self.state.assign(create_rng_state(seed, self.algorithm))

    def reset_from_key_counter(self, key: TensorLike, counter: TensorLike) -> None:
        """Starts again, as from_key_counter() would."""
        self.state.assign(_joined(key, counter))

    def skip(self, delta: IntLike) -> Tensor:
        """Moves on as drawing that many elements would, and returns the state from before."""
        return apply("rng_skip", self.state, delta)

    def uniform(
        self,
        shape: ShapeLike,
        minval: TensorLike | None = 0,
        maxval: TensorLike | None = None,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Numbers in [minval, maxval). For floats, maxval is 1 by default. Integers with neither take any value."""
        return apply("random_uniform", shape, self.state, minval, maxval, dtype)

    def uniform_full_int(self, shape: ShapeLike, dtype: DTypeLike = dtypes.uint64, name: str | None = None) -> Tensor:
        """Integers of any value."""
        if not dtypes.as_dtype(dtype).is_integer:
            raise TypeError(at_user_line(f"uniform_full_int gives integers, not {dtypes.as_dtype(dtype).name}"))
        return self.uniform(shape, None, None, dtype)

    def normal(
        self,
        shape: ShapeLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Numbers from a normal distribution."""
        return apply("random_normal", shape, self.state, mean, stddev, dtype)

    def truncated_normal(
        self,
        shape: ShapeLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Numbers from a normal distribution that are within two deviations of its mean."""
        return apply("random_truncated_normal", shape, self.state, mean, stddev, dtype)

    def make_seeds(self, count: IntLike = 1) -> Tensor:
        """Seeds for the stateless ops, as the columns of [2, count]."""
        keys = self.uniform_full_int([count], dtypes.int64)
        return apply("stack", [keys, apply("zeros_like", keys)])

    def split(self, count: int = 1) -> list[Generator]:
        """That many generators, independent of this one and of each other."""
        keys = self.uniform_full_int([count], dtypes.int64)
        return [Generator(state=[0, 0, key], alg=self.algorithm) for key in keys]


_global_generator: Generator | None = None


def get_global_generator() -> Generator:
    """The process's own, which starts from the system's entropy. tf.random.set_seed() does not affect it."""
    global _global_generator
    if _global_generator is None:
        with init_scope():
            _global_generator = Generator.from_non_deterministic_state()
    return _global_generator


def set_global_generator(generator: Generator) -> None:
    """Replaces it. Functions that were traced before keep the old one."""
    global _global_generator
    _global_generator = generator
