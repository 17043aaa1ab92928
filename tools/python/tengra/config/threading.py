"""tf.config.threading: how many threads an op may use."""

from tengra import _core

_MOST_THREADS = 4096


def get_intra_op_parallelism_threads() -> int:
    """0 stands for one per usable core."""
    return _core.settings()[0]


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets the threads for later ops, counting the caller. Results do not depend on it."""
    if not 0 <= num_threads <= _MOST_THREADS:
        raise ValueError(f"the number of threads must be from 0 to {_MOST_THREADS}, not {num_threads}")
    _, reference = _core.settings()
    _core.configure(num_threads, reference)


def get_inter_op_parallelism_threads() -> int:
    """A thread's ops run one after another."""
    return 1


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Any limit is met already, since a thread's ops run one after another."""
    if num_threads < 0:
        raise ValueError(f"the number of threads cannot be {num_threads}")
