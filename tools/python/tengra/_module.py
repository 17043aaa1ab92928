"""tf.Module: an object that finds the variables and modules in its attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tengra._tracking import continue_restore
from tengra._variables import Variable

_CONTAINERS = list, tuple, dict


def snake_case(name: str) -> str:
    """MaxPooling2D gives max_pooling2d."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name).lower().lstrip("_")


def members(owner: object, kinds: Any, in_order_made: bool = True) -> Iterator[Any]:
    """The attributes of these kinds, also within lists, tuples and dicts."""
    entered: set[int] = set()

    def within(values: Any) -> Iterator[Any]:
        entered.add(id(values))
        if isinstance(values, dict):
            values = values.values() if in_order_made else [values[key] for key in sorted(values, key=str)]
        for value in values:
            if isinstance(value, _CONTAINERS):
                if value and id(value) not in entered:
                    yield from within(value)
            elif isinstance(value, kinds):
                yield value

    return within(vars(owner))


def module_tree(root: Module, in_order_made: bool = True) -> list[Module]:
    """The root and each module below it once, parents first."""
    found: dict[int, Module] = {}
    pending = [root]
    while pending:
        module = pending.pop()
        if id(module) not in found:
            found[id(module)] = module
            pending += reversed(list(members(module, Module, in_order_made)))
    return list(found.values())


def distinct(objects: Iterable[Any]) -> list[Any]:
    """Each object once, by identity."""
    return list({id(item): item for item in objects}.values())


class Module:
    """A named holder of variables and other modules."""

    _restores_late = True

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not name.isidentifier():
            raise ValueError(f"{name!r} cannot name a module: it must be a Python identifier")
        self._name = name

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        continue_restore(self)

    @property
    def name(self) -> str:
        return getattr(self, "_name", None) or snake_case(type(self).__name__)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules that it holds, at any depth."""
        return tuple(module_tree(self, in_order_made=False)[1:])

    @property
    def variables(self) -> Any:
        """Its own variables, sorted by attribute, and then those of its submodules."""
        owners = (self, *self.submodules)
        return tuple(distinct(v for owner in owners for v in members(owner, Variable, in_order_made=False)))

    @property
    def trainable_variables(self) -> Any:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> Any:
        return tuple(variable for variable in self.variables if not variable.trainable)
