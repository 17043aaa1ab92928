"""Finding the variables that an object holds, and restoring them: at once, or when they are made."""

from __future__ import annotations

import types
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from tengra import _core
from tengra._core import Tensor
from tengra._functions import Function
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._variables import Variable

_WAITING = "_waiting_restore"
_OPAQUE = (type, types.ModuleType, types.FunctionType, types.MethodType, _core.Operand, Function)


def attributes_of(owner: object, skipped: Container[str] = ()) -> dict[str, Any]:
    """The public ones first, so that a variable that has several names is saved under one of those."""
    names = sorted(vars(owner), key=lambda name: (name.startswith("_"), name))
    return {name: vars(owner)[name] for name in names if name != _WAITING and name not in skipped}


def _children(owner: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(owner, Mapping):
        return sorted(owner.items(), key=lambda item: str(item[0]))
    if isinstance(owner, list | tuple | deque):
        return enumerate(owner)
    if hasattr(type(owner), "_checkpointed"):
        return owner._checkpointed().items()
    return attributes_of(owner).items()


def can_hold_variables(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple | deque) or (
        hasattr(value, "__dict__") and not isinstance(value, _OPAQUE)
    )


def walk(root: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each holder once, and each variable by all its paths, such as "model/layers/0/kernel". Shorter ones first."""
    pending = deque([(path, root)])
    seen = {id(root): root}
    while pending:
        path, owner = pending.popleft()
        yield path, owner
        for key, value in _children(owner):
            name = str(key).replace("%", "%25").replace("/", "%2F")
            inner = f"{path}/{name}" if path else name
            if isinstance(value, Variable):
                yield inner, value
            elif can_hold_variables(value) and id(value) not in seen:
                seen[id(value)] = value
                pending.append((inner, value))


def named_variables(root: Any) -> dict[str, Variable]:
    """Each variable once, by its first path."""
    found: dict[int, tuple[str, Variable]] = {}
    for path, value in walk(root):
        if isinstance(value, Variable):
            found.setdefault(id(value), (path, value))
    return dict(found.values())


class Restore:
    """Saved tensors on their way into variables."""

    def __init__(self, file: str, tensors: dict[str, Tensor]) -> None:
        self.file = file
        self.unused = tensors
        self.restored: dict[int, Variable] = {}

    def match(self, root: Any, path: str = "") -> list[tuple[str, Variable]]:
        """The variables that have a saved tensor. Raises unless each has that tensor's type."""
        matches = [(name, v) for name, v in walk(root, path) if name in self.unused and isinstance(v, Variable)]
        for name, variable in matches:
            saved = self.unused[name]
            if saved.dtype != variable.dtype or saved.shape != variable.shape:
                both = f"{saved.dtype.name} {saved.shape}, and its variable is {variable.dtype.name} {variable.shape}"
                raise ValueError(at_user_line(f"{self.file}: {name!r} is {both}"))
        return matches

    def fill(self, root: Any, path: str = "") -> None:
        """Assigns to all that match, or to none. What remains waits in the objects that call continue_restore()."""
        with init_scope():
            for name, variable in self.match(root, path):
                self.restored[id(variable)] = variable.assign(self.unused.pop(name))
        for name, owner in walk(root, path):
            if getattr(type(owner), "_restores_late", False):
                vars(owner).pop(_WAITING, None)
                if any(not name or key.startswith(f"{name}/") for key in self.unused):
                    vars(owner)[_WAITING] = self, name


def continue_restore(owner: object) -> None:
    """Called by an object whose class has `_restores_late`, when it may hold new variables."""
    if waiting := vars(owner).get(_WAITING):
        restore, path = waiting
        restore.fill(owner, path)
