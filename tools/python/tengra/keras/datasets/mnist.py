"""MNIST's handwritten digits, by Yann LeCun, Corinna Cortes and Christopher Burges (CC BY-SA 3.0)."""

import numpy as np

from tengra.keras.datasets._files import Split, locate

_SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(path: str = "mnist.npz") -> tuple[Split, Split]:
    """(x_train, y_train), (x_test, y_test): uint8 images of 28 by 28, and their labels."""
    with np.load(locate(path, "mnist.npz", _SHA256)) as arrays:
        return (arrays["x_train"], arrays["y_train"]), (arrays["x_test"], arrays["y_test"])
