"""tf.nn.experimental."""

from tengra.ops.random import stateless_dropout as stateless_dropout
