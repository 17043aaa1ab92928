"""tf.keras.optimizers. The formulas are ops: these classes keep the variables that those update."""

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

from tengra import distribute, dtypes
from tengra._core import Tensor, apply, apply_many
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._tracking import continue_restore
from tengra._typing import TensorLike
from tengra._variables import IndexedSlices, Variable

_LearningRate: TypeAlias = "TensorLike | Callable[[], TensorLike] | Callable[[Variable], TensorLike]"
_Gradient: TypeAlias = "TensorLike | IndexedSlices | None"

_UNSUPPORTED = {
    "use_ema": False,
    "ema_momentum": 0.99,
    "ema_overwrite_frequency": None,
    "loss_scale_factor": None,
    "gradient_accumulation_steps": None,
}
_SLOT_PARAMETERS = {
    "momentum": "momentums",
    "velocity": "velocities",
    "velocity_hat": "velocity_hats",
    "average_gradient": "average_gradients",
}


def _fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(at_user_line(f"`{name}` is {value}, and must be in [0, 1]"))
    return float(value)


def _takes_step(schedule: Callable[..., Any]) -> bool:
    return any(parameter.default is parameter.empty for parameter in inspect.signature(schedule).parameters.values())


def _dense(gradient: _Gradient, variable: Variable) -> Tensor:
    if isinstance(gradient, IndexedSlices):
        return apply("unsorted_segment_sum", gradient.values, gradient.indices, variable.shape[0])
    return apply("convert_to_tensor", gradient)


class Optimizer:
    """What the optimizers share. With several MPI ranks it averages their gradients, unless it is told not to."""

    _op: ClassVar[str]
    _restores_late = True
    _settings: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        learning_rate: _LearningRate,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        *,
        name: str | None = None,
        average_across_ranks: bool = True,
        **kwargs: Any,
    ) -> None:
        for key, value in kwargs.items():
            if key not in _UNSUPPORTED:
                raise ValueError(at_user_line(f"{type(self).__name__} has no argument `{key}`"))
            if value != _UNSUPPORTED[key]:
                raise NotImplementedError(at_user_line(f"Tengra's optimizers do not support `{key}`"))
        if sum(limit is not None for limit in (clipnorm, clipvalue, global_clipnorm)) > 1:
            raise ValueError(at_user_line("only one of `clipnorm`, `clipvalue` and `global_clipnorm` can be set"))
        self.name = name or type(self).__name__.lower()
        self.weight_decay = weight_decay
        self.clipnorm = clipnorm
        self.clipvalue = clipvalue
        self.global_clipnorm = global_clipnorm
        self.average_across_ranks = average_across_ranks
        self.built = False
        self.iterations = Variable(0, trainable=False, name="iteration", dtype=dtypes.int64)
        self._learning_rate: Any = learning_rate
        if not callable(learning_rate) and not isinstance(learning_rate, Variable):
            self._learning_rate = Variable(learning_rate, trainable=False, name="learning_rate", dtype=dtypes.float32)
        self._slots: list[tuple[Variable, dict[str, Variable]]] = []
        self._undecayed: list[Variable] = []
        self._undecayed_names: list[str] = []

    @property
    def learning_rate(self) -> Any:
        """A variable, or what the schedule gives now. Setting a number compiles nothing."""
        rate = self._learning_rate
        if not callable(rate):
            return rate
        return rate(self.iterations) if _takes_step(rate) else rate()

    @learning_rate.setter
    def learning_rate(self, value: _LearningRate) -> None:
        if callable(value):
            self._learning_rate = value
        elif callable(self._learning_rate):
            raise TypeError(
                at_user_line("this optimizer's learning rate is a schedule, so it cannot be set to a number")
            )
        else:
            self._learning_rate.assign(apply("cast", value, self._learning_rate.dtype))

    @property
    def variables(self) -> list[Variable]:
        """The count of steps, the learning rate unless it is a schedule, and then each weight's slots."""
        rate = [] if callable(self._learning_rate) else [self._learning_rate]
        return [self.iterations, *rate, *(slot for _, slots in self._slots for slot in slots.values())]

    def exclude_from_weight_decay(
        self, var_list: Iterable[Variable] | None = None, var_names: Iterable[str] | None = None
    ) -> None:
        """Spares these variables, and those in whose names one of the patterns is found."""
        if self.built:
            raise ValueError(at_user_line("exclude_from_weight_decay() must be called before the optimizer is built"))
        self._undecayed = list(var_list or ())
        self._undecayed_names = list(var_names or ())

    def build(self, variables: Iterable[Variable]) -> None:
        """Makes the slots for all that it will update. The first step does this if need be."""
        if self.built:
            return
        with init_scope():
            self._slots = [(weight, self._make_slots(weight)) for weight in variables]
        self.built = True
        continue_restore(self)

    def apply_gradients(self, grads_and_vars: Iterable[tuple[_Gradient, Variable]]) -> Variable:
        """Takes one step, and returns `iterations`."""
        pairs = list(grads_and_vars)
        self.apply([gradient for gradient, _ in pairs], [variable for _, variable in pairs])
        return self.iterations

    def apply(self, grads: Sequence[_Gradient], trainable_variables: Iterable[Variable] | None = None) -> None:
        """Takes one step, by default for the variables that it was built with."""
        if len(grads) == 0:
            return
        if trainable_variables is None and not self.built:
            raise ValueError(at_user_line("pass the variables too, or call build() with them first"))
        weights = [weight for weight, _ in self._slots] if trainable_variables is None else list(trainable_variables)
        self.build(weights)
        gradients, weights = self._present(grads, weights)
        slots = self._slots_of(weights)
        if self.average_across_ranks and distribute.size() > 1:
            gradients = [distribute.all_reduce(_dense(*pair), "mean") for pair in zip(gradients, weights, strict=True)]
        rate = apply("convert_to_tensor", self.learning_rate)
        for gradient, weight, own in zip(self._clipped(gradients), weights, slots, strict=True):
            self._update(gradient, weight, own, rate)
        self.iterations.assign_add(1)

    def get_config(self) -> dict[str, Any]:
        """The arguments that would make one like it."""
        rate = self._learning_rate
        shared = ("name", "weight_decay", "clipnorm", "clipvalue", "global_clipnorm", "average_across_ranks")
        own = [key for key in inspect.signature(type(self)).parameters if key not in ("learning_rate", "kwargs")]
        config = {key: getattr(self, key) for key in (*shared, *own)}
        return {"learning_rate": rate if callable(rate) else float(rate._snapshot()), **config}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """One with the arguments that get_config() gave."""
        return cls(**config)

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "update_step"):
            raise NotImplementedError(at_user_line("Tengra's optimizers update with ops, and never call update_step()"))

    def _checkpointed(self) -> dict[str, Any]:
        slots = [slots for _, slots in self._slots]
        return {"iterations": self.iterations, "learning_rate": self._learning_rate, "slots": slots}

    def _slot_names(self) -> list[str]:
        raise NotImplementedError(
            at_user_line("Tengra cannot run a subclass of Optimizer. Use SGD, Adam, AdamW or RMSprop.")
        )

    def _make_slots(self, weight: Variable) -> dict[str, Variable]:
        if not isinstance(weight, Variable):
            raise TypeError(at_user_line(f"an optimizer updates variables, not {type(weight).__name__}"))
        return {
            slot: Variable(apply("zeros", weight.shape, weight.dtype), trainable=False, name=f"{weight._name}_{slot}")
            for slot in self._slot_names()
        }

    def _slots_of(self, weights: list[Variable]) -> list[dict[str, Variable]]:
        known = {id(weight): slots for weight, slots in self._slots}
        for weight in weights:
            if id(weight) not in known:
                message = f"Unknown variable: {weight.name}. Call build() with all variables before the first step."
                raise ValueError(at_user_line(message))
        return [known[id(weight)] for weight in weights]

    @staticmethod
    def _present(grads: Sequence[_Gradient], weights: list[Variable]) -> tuple[list[_Gradient], list[Variable]]:
        if len(grads) != len(weights):
            raise ValueError(at_user_line(f"there are {len(grads)} gradients for {len(weights)} variables"))
        pairs = list(zip(grads, weights, strict=True))
        missing = [weight.name for gradient, weight in pairs if gradient is None]
        if len(missing) == len(weights):
            raise ValueError(at_user_line("No gradients provided for any variable."))
        if missing:
            warnings.warn(f"Gradients do not exist for variables {missing}, which stay as they are.", stacklevel=4)
        return [g for g in grads if g is not None], [weight for gradient, weight in pairs if gradient is not None]

    def _clipped(self, gradients: list[_Gradient]) -> list[_Gradient]:
        if not (self.clipvalue or self.clipnorm or self.global_clipnorm):
            return gradients
        parts: list[Any] = [
            apply_many("merge_rows", g.values, g.indices)
            if isinstance(g, IndexedSlices)
            else (apply("convert_to_tensor", g), None)
            for g in gradients
        ]
        limits = self.clipvalue, self.clipnorm, self.global_clipnorm
        clipped = apply_many("clip_gradients", [values for values, _ in parts], *limits)
        return [
            g if indices is None else IndexedSlices(g, indices) for g, (_, indices) in zip(clipped, parts, strict=True)
        ]

    def _decays(self, weight: Variable) -> bool:
        is_listed = any(weight is other for other in self._undecayed)
        return not is_listed and not any(re.search(pattern, weight.name) for pattern in self._undecayed_names)

    def _update(self, gradient: _Gradient, weight: Variable, slots: dict[str, Variable], rate: Tensor) -> None:
        values, indices = (
            (gradient.values, gradient.indices) if isinstance(gradient, IndexedSlices) else (gradient, None)
        )
        decay = self.weight_decay if self.weight_decay and self._decays(weight) else None
        settings = {key: getattr(self, key) for key in self._settings}
        apply_many(
            self._op,
            weight,
            values,
            rate,
            indices,
            decay,
            **{_SLOT_PARAMETERS[k]: v for k, v in slots.items()},
            **settings,
        )
        if weight.constraint is not None:
            weight.assign(weight.constraint(weight.read_value()))


class SGD(Optimizer):
    """Gradient descent, with momentum if that is not 0."""

    _op = "apply_sgd"
    _settings = ("momentum", "nesterov")

    def __init__(
        self,
        learning_rate: _LearningRate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm, clipvalue, global_clipnorm, **kwargs)
        self.momentum = _fraction("momentum", momentum)
        self.nesterov = bool(nesterov)

    def _slot_names(self) -> list[str]:
        return ["momentum"] if self.momentum else []


class Adam(Optimizer):
    """Steps by the average gradient over the root of its average square."""

    _op = "apply_adam"
    _settings = ("iterations", "beta_1", "beta_2", "epsilon")

    def __init__(
        self,
        learning_rate: _LearningRate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm, clipvalue, global_clipnorm, **kwargs)
        self.beta_1 = _fraction("beta_1", beta_1)
        self.beta_2 = _fraction("beta_2", beta_2)
        self.epsilon = epsilon
        self.amsgrad = amsgrad

    def _slot_names(self) -> list[str]:
        return ["momentum", "velocity"] + ["velocity_hat"] * bool(self.amsgrad)


class AdamW(Adam):
    """Adam, with weight decay by default."""

    def __init__(
        self,
        learning_rate: _LearningRate = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        amsgrad: bool = False,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        **kwargs: Any,
    ) -> None:
        if weight_decay is None:
            raise ValueError(at_user_line("AdamW's `weight_decay` must be a number"))
        super().__init__(
            learning_rate,
            beta_1,
            beta_2,
            epsilon,
            amsgrad,
            weight_decay,
            clipnorm,
            clipvalue,
            global_clipnorm,
            **kwargs,
        )


class RMSprop(Optimizer):
    """Steps by the gradient over the root of its average square, or with `centered` of its variance."""

    _op = "apply_rmsprop"
    _settings = ("rho", "momentum", "epsilon")

    def __init__(
        self,
        learning_rate: _LearningRate = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        weight_decay: float | None = None,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, weight_decay, clipnorm, clipvalue, global_clipnorm, **kwargs)
        self.rho = _fraction("rho", rho)
        self.momentum = _fraction("momentum", momentum)
        self.epsilon = epsilon
        self.centered = centered

    def _slot_names(self) -> list[str]:
        return ["velocity"] + ["momentum"] * bool(self.momentum) + ["average_gradient"] * bool(self.centered)


def get(identifier: str | Mapping[str, Any] | Optimizer) -> Optimizer:
    """An optimizer, from its name in any case, from {"class_name": ..., "config": ...}, or as it is."""
    if isinstance(identifier, Optimizer):
        return identifier
    described: Mapping[str, Any] = identifier if isinstance(identifier, Mapping) else {"class_name": identifier}
    for kind in (SGD, Adam, AdamW, RMSprop):
        if kind.__name__.lower() == str(described.get("class_name")).lower():
            return kind.from_config(described.get("config", {}))
    raise ValueError(at_user_line(f"{identifier!r} is no optimizer that Tengra has: SGD, Adam, AdamW or RMSprop"))
