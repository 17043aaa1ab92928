"""tf.nn: the ops of neural networks."""

from tengra import _nn_experimental
from tengra._ops.convolution import atrous_conv2d as atrous_conv2d
from tengra._ops.convolution import avg_pool as avg_pool
from tengra._ops.convolution import avg_pool1d as avg_pool1d
from tengra._ops.convolution import avg_pool2d as avg_pool2d
from tengra._ops.convolution import avg_pool3d as avg_pool3d
from tengra._ops.convolution import conv1d as conv1d
from tengra._ops.convolution import conv1d_transpose as conv1d_transpose
from tengra._ops.convolution import conv2d as conv2d
from tengra._ops.convolution import conv2d_backprop_filter as conv2d_backprop_filter
from tengra._ops.convolution import conv2d_transpose as conv2d_transpose
from tengra._ops.convolution import conv3d as conv3d
from tengra._ops.convolution import conv3d_transpose as conv3d_transpose
from tengra._ops.convolution import conv_transpose as conv_transpose
from tengra._ops.convolution import convolution as convolution
from tengra._ops.convolution import depthwise_conv2d as depthwise_conv2d
from tengra._ops.convolution import max_pool as max_pool
from tengra._ops.convolution import max_pool1d as max_pool1d
from tengra._ops.convolution import max_pool2d as max_pool2d
from tengra._ops.convolution import max_pool3d as max_pool3d
from tengra._ops.convolution import pool as pool
from tengra._ops.convolution import separable_conv2d as separable_conv2d
from tengra._ops.elementwise import tanh as tanh
from tengra._ops.indexing import embedding_lookup as embedding_lookup
from tengra._ops.math import softplus as softplus
from tengra._ops.math import softsign as softsign
from tengra._ops.nn import batch_normalization as batch_normalization
from tengra._ops.nn import bias_add as bias_add
from tengra._ops.nn import crelu as crelu
from tengra._ops.nn import elu as elu
from tengra._ops.nn import gelu as gelu
from tengra._ops.nn import l2_loss as l2_loss
from tengra._ops.nn import l2_normalize as l2_normalize
from tengra._ops.nn import layer_norm as layer_norm
from tengra._ops.nn import leaky_relu as leaky_relu
from tengra._ops.nn import local_response_normalization as local_response_normalization
from tengra._ops.nn import log_poisson_loss as log_poisson_loss
from tengra._ops.nn import log_softmax as log_softmax
from tengra._ops.nn import moments as moments
from tengra._ops.nn import relu as relu
from tengra._ops.nn import relu6 as relu6
from tengra._ops.nn import selu as selu
from tengra._ops.nn import sigmoid as sigmoid
from tengra._ops.nn import sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits
from tengra._ops.nn import silu as silu
from tengra._ops.nn import softmax as softmax
from tengra._ops.nn import softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits
from tengra._ops.nn import sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits
from tengra._ops.nn import weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits
from tengra._ops.nn import weighted_moments as weighted_moments
from tengra._ops.ordered import in_top_k as in_top_k
from tengra._ops.ordered import top_k as top_k
from tengra._ops.random import dropout as dropout
from tengra._ops.reduction import zero_fraction as zero_fraction
from tengra._ops.shape import depth_to_space as depth_to_space
from tengra._ops.shape import space_to_batch as space_to_batch
from tengra._ops.shape import space_to_depth as space_to_depth
from tengra._ops.sparse import embedding_lookup_sparse as embedding_lookup_sparse
from tengra._ops.sparse import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse

lrn = local_response_normalization
swish = silu
experimental = _nn_experimental
