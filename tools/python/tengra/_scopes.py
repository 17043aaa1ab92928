"""Where ops go, and TensorFlow's scopes for naming and ordering them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from tengra import _core


def executing_eagerly() -> bool:
    """Whether ops run at once, as they do unless a function is being traced."""
    return _core.current_graph() is None


def inside_function() -> bool:
    """Whether a function is being traced."""
    return _core.current_graph() is not None


@contextlib.contextmanager
def building(graph: _core.Graph | None) -> Iterator[None]:
    """Sends this thread's ops to the graph, or with None runs them at once."""
    _core.push_graph(graph)
    try:
        yield
    finally:
        _core.pop_graph()


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Within it ops run at once, even while a function is being traced."""
    return building(None)


def name_scope(name: str) -> contextlib.AbstractContextManager[str]:
    """Has no effect, since an op is known by its line and not by a name."""
    return contextlib.nullcontext(name if not name or name.endswith("/") else name + "/")


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[None]:
    """Has no effect, since assignments and checks always happen in the order in which they are written."""
    return contextlib.nullcontext()


def group(*inputs: Any, name: str | None = None) -> None:
    """Has no effect, since its inputs have run already, or will when the traced function does."""


def no_op(name: str | None = None) -> None:
    """Does nothing."""
