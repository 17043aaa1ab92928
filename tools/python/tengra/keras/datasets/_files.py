"""Finding a data set's files, or downloading them to Keras's cache."""

from __future__ import annotations

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Split: TypeAlias = tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
SYSTEM_FOLDER = Path("/usr/share/datasets")
_TIMEOUT_SECONDS = 60


def _download(url: str, target: Path, sha256: str) -> None:
    from http.client import HTTPException  # these are slow to import, and rarely needed
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise OSError(f"cannot download {url}: {error}. Put the file at {target}, or set TENGRA_DATASETS.") from error
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise OSError(f"{url} has the SHA-256 {found}, where {sha256} was expected")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        whole = Path(folder, target.name)
        whole.write_bytes(content)
        whole.replace(target)


def locate(relative: str, remote_name: str, sha256: str) -> Path:
    """The file in $TENGRA_DATASETS if that is set. Otherwise in the cache or the system's folder, or downloaded."""
    if folder := os.environ.get("TENGRA_DATASETS"):
        if not (path := Path(folder, relative)).is_file():
            raise FileNotFoundError(f"TENGRA_DATASETS is set, and there is no {path}")
        return path
    cached = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras", "datasets", relative)
    for path in (cached, SYSTEM_FOLDER / relative):
        if path.is_file():
            return path
    _download(ORIGIN + remote_name, cached, sha256)
    return cached
