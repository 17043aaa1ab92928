"""tf.debugging: assertions about tensors, and the search for a NaN."""

from tengra import _core
from tengra._ops.debugging import Assert as Assert
from tengra._ops.debugging import assert_all_finite as assert_all_finite
from tengra._ops.debugging import assert_equal as assert_equal
from tengra._ops.debugging import assert_greater as assert_greater
from tengra._ops.debugging import assert_greater_equal as assert_greater_equal
from tengra._ops.debugging import assert_less as assert_less
from tengra._ops.debugging import assert_less_equal as assert_less_equal
from tengra._ops.debugging import assert_near as assert_near
from tengra._ops.debugging import assert_negative as assert_negative
from tengra._ops.debugging import assert_non_negative as assert_non_negative
from tengra._ops.debugging import assert_non_positive as assert_non_positive
from tengra._ops.debugging import assert_none_equal as assert_none_equal
from tengra._ops.debugging import assert_positive as assert_positive
from tengra._ops.debugging import assert_rank as assert_rank
from tengra._ops.debugging import check_numerics as check_numerics


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """Has the first op that makes a NaN or an infinity raise InvalidArgumentError, eagerly and within tf.function.

    It holds for all threads, and for functions that are traced already. The message names one line, so the two limits
    change nothing."""
    _core.set_check_numerics(True)


def disable_check_numerics() -> None:
    """Undoes enable_check_numerics()."""
    _core.set_check_numerics(False)
