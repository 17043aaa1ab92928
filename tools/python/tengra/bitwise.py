"""tf.bitwise: ops on the bits of integers."""

from tengra._ops.elementwise import bitwise_and as bitwise_and
from tengra._ops.elementwise import bitwise_or as bitwise_or
from tengra._ops.elementwise import bitwise_xor as bitwise_xor
from tengra._ops.elementwise import invert as invert
from tengra._ops.elementwise import left_shift as left_shift
from tengra._ops.elementwise import population_count as population_count
from tengra._ops.elementwise import right_shift as right_shift
