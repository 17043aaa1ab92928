"""tf.random: random tensors."""

from tengra._generators import Generator as Generator
from tengra._generators import create_rng_state as create_rng_state
from tengra._generators import get_global_generator as get_global_generator
from tengra._generators import set_global_generator as set_global_generator
from tengra._ops.random import Algorithm as Algorithm
from tengra._ops.random import categorical as categorical
from tengra._ops.random import fold_in as fold_in
from tengra._ops.random import normal as normal
from tengra._ops.random import set_seed as set_seed
from tengra._ops.random import shuffle as shuffle
from tengra._ops.random import split as split
from tengra._ops.random import stateless_categorical as stateless_categorical
from tengra._ops.random import stateless_normal as stateless_normal
from tengra._ops.random import stateless_truncated_normal as stateless_truncated_normal
from tengra._ops.random import stateless_uniform as stateless_uniform
from tengra._ops.random import truncated_normal as truncated_normal
from tengra._ops.random import uniform as uniform
from tengra.random import experimental as experimental
