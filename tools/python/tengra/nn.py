"""tf.nn: the ops of neural networks."""

from tengra.ops.elementwise import tanh as tanh
from tengra.ops.nn import gelu as gelu
from tengra.ops.nn import layer_norm as layer_norm
from tengra.ops.nn import log_softmax as log_softmax
from tengra.ops.nn import relu as relu
from tengra.ops.nn import sigmoid as sigmoid
from tengra.ops.nn import softmax as softmax
