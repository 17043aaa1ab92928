"""The ops of control flow see flat lists of tensors. These take nested structures apart for them, and back together."""

from collections.abc import Callable, Iterable
from typing import Any

from tengra import nest
from tengra._conversion import convert_to_tensor
from tengra._core import Operand, Tensor
from tengra._hooks import at_user_line
from tengra._tensor_array import TensorArray


def _converted(leaf: Any, like: Any) -> Any:
    if leaf is None or isinstance(leaf, Tensor | TensorArray):
        return leaf
    adapts = isinstance(like, Tensor) and not isinstance(leaf, Operand)
    return convert_to_tensor(leaf, like.dtype if adapts else None)


def as_tensors(structure: Any) -> Any:
    return nest.map_structure(lambda leaf: _converted(leaf, None), structure)


def _kind(leaf: Any) -> str:
    if isinstance(leaf, TensorArray):
        return "a TensorArray that grows" if leaf.dynamic_size else "a TensorArray"
    return "None" if leaf is None else "a tensor"


def conform(structure: Any, like: Any, what: str) -> Any:
    """The structure's leaves, as tensors, in the containers of `like`. Numbers take the dtypes that it has."""
    try:
        nest.assert_same_structure(like, structure, check_types=False)
    except ValueError as error:
        raise ValueError(at_user_line(f"{what}: {error}")) from None
    pairs = list(zip(nest.flatten(structure), nest.flatten(like), strict=True))
    for leaf, other in pairs:
        if _kind(leaf) != _kind(other):
            raise TypeError(at_user_line(f"{what}: {_kind(leaf)} is in the place of {_kind(other)}"))
    return nest.pack_sequence_as(like, [_converted(leaf, other) for leaf, other in pairs])


def parts_of(structure: Any) -> list[Tensor]:
    """The tensors of a structure that has been converted."""
    leaves = [leaf for leaf in nest.flatten(structure) if leaf is not None]
    return [part for leaf in leaves for part in (leaf._parts() if isinstance(leaf, TensorArray) else [leaf])]


def with_parts(structure: Any, parts: Iterable[Tensor]) -> Any:
    """The structure, made of other tensors. It takes no more of them than it needs."""
    rest = iter(parts)

    def rebuild(leaf: Any) -> Any:
        return leaf._with_parts(rest) if isinstance(leaf, TensorArray) else None if leaf is None else next(rest)

    return nest.map_structure(rebuild, structure)


def expect_callable(function: Any, what: str) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(at_user_line(f"{what} must be callable, not {type(function).__name__}"))
    return function


def refuse_stopped_gradient(op: str, back_prop: bool) -> None:
    if not back_prop:
        raise ValueError(at_user_line(f"{op}: back_prop=False is not supported; use stop_gradient on the results"))


class Results:
    """The structure that the bodies of one op give, which the first of them to be traced decides."""

    def __init__(self, op: str) -> None:
        self._op = op
        self._first: list[Any] = []

    def flatten(self, structure: Any) -> list[Tensor]:
        if not self._first:
            self._first.append(as_tensors(structure))
            return parts_of(self._first[0])
        return parts_of(conform(structure, self._first[0], f"{self._op}: the functions' results"))

    def branch(self, function: Callable[[], Any]) -> Callable[[], list[Tensor]]:
        return lambda: self.flatten(function())

    def pack(self, parts: Iterable[Tensor]) -> Any:
        return with_parts(self._first[0], parts)
