"""Data-parallel work among the ranks that `mpirun -n N` starts. Any other process is rank 0 of 1."""

from collections.abc import Iterable
from typing import Literal

from tengra import _core
from tengra._core import Tensor, apply
from tengra._typing import TensorLike
from tengra._variables import Variable


def rank() -> int:
    """This process's number, from 0. Like every function here, it starts MPI if it has to."""
    return _core.join_ranks()[0]


def size() -> int:
    """How many ranks there are."""
    return _core.join_ranks()[1]


def broadcast(variables: Iterable[Variable], root: int = 0) -> None:
    """Gives each variable the value that it has on one rank: at once, even while a function is traced."""
    _core.broadcast_variables(tuple(variables), root)


def all_reduce(
    x: TensorLike, reduction: Literal["sum", "mean", "min", "max"] = "sum", name: str | None = None
) -> Tensor:
    """Combines a tensor elementwise over the ranks, all of which must make the same calls in the same order."""
    _core.join_ranks()
    return apply("all_reduce", x, reduction)
