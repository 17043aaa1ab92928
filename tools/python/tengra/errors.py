"""tf.errors: what a failing op raises."""

from typing import Any


class OpError(Exception):
    """An op failed. Tengra has no nodes to show, so node_def and op are None unless the raiser gives them."""

    error_code = 2

    def __init__(self, node_def: Any, op: Any, message: str, *args: Any) -> None:
        super().__init__(node_def, op, message, *args)
        self.node_def = node_def
        self.op = op
        self.message = message

    def __str__(self) -> str:
        return self.message


class CancelledError(OpError):
    """The call was stopped."""

    error_code = 1


class UnknownError(OpError):
    """A failure of no other kind."""

    error_code = 2


class InvalidArgumentError(OpError):
    """A wrong shape, dtype, index or option, or an assertion that does not hold."""

    error_code = 3


class NotFoundError(OpError):
    """A file could not be read or written."""

    error_code = 5


class ResourceExhaustedError(OpError):
    """There is not enough memory."""

    error_code = 8


class FailedPreconditionError(OpError):
    """Something is not in the state that the op needs."""

    error_code = 9


class OutOfRangeError(OpError):
    """There is nothing more to read."""

    error_code = 11


class UnimplementedError(OpError):
    """The call is valid, but beyond what Tengra implements."""

    error_code = 12


class InternalError(OpError):
    """A bug in Tengra."""

    error_code = 13


class UnavailableError(OpError):
    """There is no such GPU or no driver, or the driver failed."""

    error_code = 14


class DataLossError(OpError):
    """A file is damaged or malformed."""

    error_code = 15


class TracingError(InvalidArgumentError, ValueError, TypeError):
    """A wrong argument, found while tracing. TensorFlow raises ValueError or TypeError there, so this is both."""


class ConversionError(InvalidArgumentError, ValueError, TypeError):
    """A Python value makes no tensor, or none of the dtype that is needed."""


class OperatorNotAllowedInGraphError(TypeError):
    """Python needs the value of a tensor that is being traced, and so has none."""


class MissingNameError(AttributeError):
    """TensorFlow has this name, and Tengra does not."""
