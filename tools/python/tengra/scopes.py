"""Where ops go, and TensorFlow's scopes for naming and ordering them."""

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
def init_scope() -> Iterator[None]:
    """Within it ops run at once, even while a function is being traced."""
    _core.push_graph(None)
    try:
        yield
    finally:
        _core.pop_graph()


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
