"""tf.keras.regularizers: penalties that are added to the loss."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tengra as tf
from tengra.keras._common import by_name


class Regularizer:
    """A callable from a tensor to a scalar."""

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(x)")


class L1L2(Regularizer):
    """l1 * sum(|x|) + l2 * sum(x * x)."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        if not (0 <= l1 < math.inf and 0 <= l2 < math.inf):
            raise ValueError(f"a penalty's factors must be finite and not negative, and are {l1} and {l2}")
        self.l1, self.l2 = l1, l2

    def __call__(self, x: Any) -> Any:
        terms = [factor * tf.reduce_sum(of(x)) for factor, of in ((self.l1, tf.abs), (self.l2, tf.square)) if factor]
        return tf.add_n(terms) if terms else tf.zeros([], x.dtype)


class L1(L1L2):
    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2


def get(identifier: Any) -> Callable[[Any], Any] | None:
    """The regularizer of that name, or None."""
    return None if identifier is None else by_name("regularizer", identifier, {"l1": L1, "l2": L2, "l1_l2": L1L2})
