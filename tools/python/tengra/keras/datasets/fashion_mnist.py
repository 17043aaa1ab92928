"""Fashion-MNIST's pictures of clothes, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando (MIT licence)."""

import gzip
import zlib
from typing import Any

import numpy as np

from tengra.keras.datasets._files import Split, locate

_SHA256 = {
    "train-images-idx3-ubyte.gz": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1-ubyte.gz": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3-ubyte.gz": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1-ubyte.gz": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}


def _read_idx(name: str) -> np.ndarray[Any, Any]:
    path = locate(f"fashion-mnist/{name}", name, _SHA256[name])
    try:
        content = gzip.decompress(path.read_bytes())
        if not content.startswith(b"\0\0\x08"):
            raise ValueError("it does not start as one")
        shape = np.frombuffer(content, ">u4", content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape).copy()
    except (gzip.BadGzipFile, zlib.error, EOFError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is not a gzipped IDX file of bytes: {error}") from None


def load_data() -> tuple[Split, Split]:
    """(x_train, y_train), (x_test, y_test): uint8 images of 28 by 28, and their labels."""
    x_train, y_train, x_test, y_test = map(_read_idx, _SHA256)
    return (x_train, y_train), (x_test, y_test)
