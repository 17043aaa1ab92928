"""tf.data: pipelines of input."""

from tengra.data._dataset import AUTOTUNE as AUTOTUNE
from tengra.data._dataset import INFINITE_CARDINALITY as INFINITE_CARDINALITY
from tengra.data._dataset import UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY
from tengra.data._dataset import Dataset as Dataset
