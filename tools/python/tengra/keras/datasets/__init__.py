"""tf.keras.datasets."""

from tengra.keras.datasets import fashion_mnist as fashion_mnist
from tengra.keras.datasets import mnist as mnist
