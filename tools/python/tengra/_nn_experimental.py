"""tf.nn.experimental."""

from tengra._ops.random import stateless_dropout as stateless_dropout
