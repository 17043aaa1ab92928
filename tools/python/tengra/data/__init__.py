"""tf.data: pipelines of input."""

from tengra.data.dataset import AUTOTUNE as AUTOTUNE
from tengra.data.dataset import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from tengra.data.dataset import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from tengra.data.dataset import Dataset as Dataset
