"""tf.random.experimental."""

from tengra.generators import Generator as Generator
from tengra.generators import create_rng_state as create_rng_state
from tengra.generators import get_global_generator as get_global_generator
from tengra.generators import set_global_generator as set_global_generator
from tengra.ops import random
from tengra.ops.random import Algorithm as Algorithm
from tengra.ops.random import stateless_shuffle as stateless_shuffle

stateless_split = random.split
stateless_fold_in = random.fold_in
