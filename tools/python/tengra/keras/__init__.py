"""The part of Keras that tensor tutorials use."""

from tengra.keras import optimizers as optimizers
