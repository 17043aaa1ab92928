"""tf.autodiff."""

from tengra._autodiff import GradientTape as GradientTape
