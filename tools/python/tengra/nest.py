"""Nested lists, tuples and dicts, and the leaves in them. A dict's leaves come in the order of its sorted keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any


def is_nested(structure: Any) -> bool:
    """Whether it is a list, a tuple or a dict."""
    return isinstance(structure, (list, tuple, Mapping))


def _children(structure: Any) -> Iterable[Any]:
    return [structure[key] for key in sorted(structure)] if isinstance(structure, Mapping) else structure


def flatten(structure: Any) -> list[Any]:
    """The leaves, in order. What is not nested is its own leaf."""
    if not is_nested(structure):
        return [structure]
    return [leaf for child in _children(structure) for leaf in flatten(child)]


def _rebuild(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    children = [_rebuild(child, leaves) for child in _children(structure)]
    if isinstance(structure, Mapping):
        by_key = dict(zip(sorted(structure), children, strict=True))
        return {key: by_key[key] for key in structure}
    return type(structure)(*children) if hasattr(structure, "_fields") else type(structure)(children)


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    """The structure, with these leaves in place of its own."""
    leaves, wanted = list(flat_sequence), len(flatten(structure))
    if len(leaves) != wanted:
        raise ValueError(f"the structure has {wanted} leaves, but {len(leaves)} were given")
    return _rebuild(structure, iter(leaves))


def _outline(structure: Any, check_types: bool) -> Any:
    if not is_nested(structure):
        return "."
    children = [_outline(child, check_types) for child in _children(structure)]
    if isinstance(structure, Mapping):
        return dict(zip(sorted(structure), children, strict=True))
    return tuple(children) if check_types and isinstance(structure, tuple) else children


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """Raises ValueError if they are nested differently, and TypeError if only a list meets a tuple."""
    for strict, error in ((False, ValueError), (check_types, TypeError)):
        first, second = _outline(nest1, strict), _outline(nest2, strict)
        if first != second:
            raise error(f"the structures differ: {first} and {second}")


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    """The common structure, holding `func` of the leaves at each place."""
    if not structure:
        raise ValueError("map_structure needs a structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure), strict=True)])
