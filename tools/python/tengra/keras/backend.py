"""tf.keras.backend."""

from tengra.keras._common import EPSILON, name_counts


def clear_session() -> None:
    """Has the names of new layers count from the start again."""
    name_counts.clear()


def epsilon() -> float:
    """How near to 0 and 1 a loss lets a probability come."""
    return EPSILON


def floatx() -> str:
    """The default dtype of layers."""
    return "float32"
