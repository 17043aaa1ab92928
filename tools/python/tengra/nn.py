"""tf.nn: the ops of neural networks."""

from tengra.ops.elementwise import tanh as tanh
from tengra.ops.indexing import embedding_lookup as embedding_lookup
from tengra.ops.math import softplus as softplus
from tengra.ops.math import softsign as softsign
from tengra.ops.nn import gelu as gelu
from tengra.ops.nn import layer_norm as layer_norm
from tengra.ops.nn import log_softmax as log_softmax
from tengra.ops.nn import relu as relu
from tengra.ops.nn import sigmoid as sigmoid
from tengra.ops.nn import softmax as softmax
from tengra.ops.ordered import in_top_k as in_top_k
from tengra.ops.ordered import top_k as top_k
from tengra.ops.reduction import zero_fraction as zero_fraction
from tengra.ops.shape import depth_to_space as depth_to_space
from tengra.ops.shape import space_to_batch as space_to_batch
from tengra.ops.shape import space_to_depth as space_to_depth
