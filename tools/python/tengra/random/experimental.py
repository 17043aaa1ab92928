"""tf.random.experimental."""

from tengra._generators import Generator as Generator
from tengra._generators import create_rng_state as create_rng_state
from tengra._generators import get_global_generator as get_global_generator
from tengra._generators import set_global_generator as set_global_generator
from tengra._ops import random
from tengra._ops.random import Algorithm as Algorithm
from tengra._ops.random import stateless_shuffle as stateless_shuffle

stateless_split = random.split
stateless_fold_in = random.fold_in
