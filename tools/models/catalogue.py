"""The real models that Tengra is checked on: where each comes from, and the inputs that it is given."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Shape = tuple[int, ...]

TOLERANCE = 1e-4  # as a share of an output's largest value
# A last bit can tip an activation into the next of 256 steps, and later layers spread that. Few tokens seldom meet one.
QUANTISED_TOLERANCE = 2**-3


@dataclass(frozen=True)
class Model:
    repository: str  # on Hugging Face
    source: str  # an ONNX file of the repository, or the function in exports.py that loads it into PyTorch
    feed: Callable[..., Arrays]  # takes a random generator and the sizes of one case
    cases: list[Shape]
    dynamo: bool = False
    tolerance: float = TOLERANCE


def text(random: np.random.Generator, batch: int, length: int) -> Arrays:
    """Rows after the first end in padding."""
    lengths = np.linspace(length, 1, batch, dtype=np.int64)
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {"input_ids": random.integers(1000, 30000, (batch, length)) * mask, "attention_mask": mask}


def typed_text(random: np.random.Generator, batch: int, length: int) -> Arrays:
    return text(random, batch, length) | {"token_type_ids": np.zeros((batch, length), np.int64)}


def image(random: np.random.Generator, batch: int, height: int, width: int) -> Arrays:
    return {"pixel_values": random.standard_normal((batch, 3, height, width), np.float32)}


def cached_text(random: np.random.Generator, batch: int, past: int, length: int) -> Arrays:
    """For six layers of twelve heads. Row n has n places of padding before its text."""
    mask = (np.arange(past + length) >= np.arange(batch)[:, None]).astype(np.int64)
    names = [f"past.{layer}.{part}" for layer in range(6) for part in ("key", "value")]
    return {
        "input_ids": random.integers(50000, size=(batch, length)),
        "attention_mask": mask,
        "position_ids": mask.cumsum(1)[:, past:] - 1,
        **{name: random.standard_normal((batch, 12, past, 64), np.float32) for name in names},
    }


def spectrogram(random: np.random.Generator, batch: int) -> Arrays:
    return {"input_features": random.random((batch, 80, 3000), np.float32) - 0.5}


def transcript(random: np.random.Generator, batch: int, length: int, frames: int) -> Arrays:
    encoded = random.standard_normal((batch, frames, 384), np.float32)
    return {"input_ids": random.integers(50000, size=(batch, length)), "encoded": encoded}


TEXTS: list[Shape] = [(1, 1), (1, 16), (3, 37), (2, 128)]
IMAGES: list[Shape] = [(1, 224, 224), (3, 97, 130), (1, 32, 32)]
MINILM = Model("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", typed_text, TEXTS)
DISTILBERT = Model("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "text_classifier", text, TEXTS)
RESNET18 = Model("timm/resnet18.a1_in1k", "timm_resnet", image, IMAGES)
DISTILGPT2 = Model(
    "distilbert/distilgpt2", "language_model", cached_text, [(1, 0, 9), (1, 9, 1), (1, 0, 1), (3, 40, 5)]
)

MODELS = {
    "minilm": MINILM,
    "minilm-int8": replace(
        MINILM, source="onnx/model_quantized.onnx", cases=[(1, 1)] * 3 + TEXTS, tolerance=QUANTISED_TOLERANCE
    ),
    "distilbert": DISTILBERT,
    "distilbert-dynamo": replace(DISTILBERT, dynamo=True),
    "resnet18": RESNET18,
    "resnet18-dynamo": replace(RESNET18, dynamo=True),
    "resnet50": Model("microsoft/resnet-50", "image_classifier", image, IMAGES),
    "vit-dynamo": Model("google/vit-base-patch16-224", "image_classifier", image, [(1, 224, 224), (2, 224, 224)], True),
    "distilgpt2": DISTILGPT2,
    "distilgpt2-dynamo": replace(DISTILGPT2, dynamo=True),
    "whisper-encoder-dynamo": Model("openai/whisper-tiny", "speech_encoder", spectrogram, [(1,), (2,)], True),
    "whisper-decoder": Model(
        "openai/whisper-tiny", "speech_decoder", transcript, [(1, 1, 1500), (2, 11, 1500), (1, 4, 97)]
    ),
}


def download(repository: str, file: str) -> Path:
    """Its place in Hugging Face's cache."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file))


def fetch(name: str, folder: Path) -> Path:
    """The model's ONNX file, which is downloaded or exported if the folder lacks it."""
    model, path = MODELS[name], folder / name / "model.onnx"
    if path.exists():
        return path
    print(f"fetching {name} from {model.repository}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        made = Path(temporary, path.name)
        if model.source.endswith(".onnx"):
            made.symlink_to(download(model.repository, model.source))
        else:
            import exports

            exports.export(getattr(exports, model.source)(model.repository), model.dynamo, made)
        # The model goes last, since it counts as fetched once it is there.
        for file in sorted(Path(temporary).iterdir(), key=lambda file: file == made):
            file.replace(path.with_name(file.name))
    return path
