"""Runs the programs of examples/pretrained on real models, and checks what they print against Python's libraries."""

import importlib.util
import json
import os
import re
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from catalogue import MODELS, download, fetch
from checks import CheckError, execute, open_session

SOURCES = Path(__file__).parents[2] / "examples" / "pretrained"
PRINTED_TOLERANCE = 2e-4  # the programs print four decimals


def expect_ranking(printed: str, names: list[str], scores: list[NDArray[Any]], shown: int) -> None:
    """For each row of scores, the best names must be there in order, with those scores."""
    want = [(row[i], names[i]) for row in scores for i in np.argsort(-row)[:shown]]
    got = [(float(score), name) for score, name in re.findall(r"^ +(-?\d\.\d+)  (.*)$", printed, re.MULTILINE)]
    pairs = zip(got, want, strict=True)
    if len(got) != len(want) or any(a[1] != b[1] or abs(a[0] - b[0]) > PRINTED_TOLERANCE for a, b in pairs):
        raise CheckError(f"the answer should be {[f'{score:.4f} {name}' for score, name in want]}")


class Example(ABC):
    model: str

    def __init__(self, folder: Path, build: Path) -> None:
        self.programs, self.folder = build / "examples", folder / "examples"
        self.onnx, self.repository = fetch(self.model, folder), MODELS[self.model].repository
        self.folder.mkdir(exist_ok=True)

    @abstractmethod
    def command(self) -> list[Path]:
        """The program, with the arguments that come before a user's."""

    @abstractmethod
    def sample(self) -> list[str]:
        """The arguments where a user gives none."""

    @abstractmethod
    def verify(self, printed: str) -> None:
        """Raises CheckError unless this is the answer for the sample."""


class Search(Example):
    model = "minilm"

    def command(self) -> list[Path]:
        """The library takes some seconds to compile, so the program stays until Tengra or its sources change."""
        program, writer, source = self.folder / "search", self.programs / "write_encoder", SOURCES / "search.c"
        sources = [writer, source, self.programs.parent / "lib" / "libtengra.so"]
        if not program.exists() or any(file.stat().st_mtime > program.stat().st_mtime for file in sources):
            with tempfile.TemporaryDirectory(dir=self.folder) as out:
                execute(writer, self.onnx, download(self.repository, "tokenizer.json"), f"{out}/encoder")
                libraries = f"{out}/libencoder.a", "-lm", "-pthread"
                execute(os.environ.get("CC", "cc"), "-O2", f"-I{out}", source, *libraries, "-o", program)
        return [program]

    def sample(self) -> list[str]:
        return [str(SOURCES / "lines.txt"), "How do I make bread?", "my wifi is down", "Will I need an umbrella?"]

    def verify(self, printed: str) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(download(self.repository, "tokenizer.json")))
        tokenizer.no_padding()
        session = open_session(self.onnx)

        def embed(text: str) -> NDArray[Any]:
            ids = np.array([tokenizer.encode(text).ids])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            mean = session.run(None, inputs)[0][0].mean(0)
            return mean / np.linalg.norm(mean)

        file, *queries = self.sample()
        lines = Path(file).read_text().splitlines()
        vectors = np.stack([embed(line) for line in lines])
        expect_ranking(printed, lines, [vectors @ embed(query) for query in queries], shown=3)


class Generate(Example):
    model = "distilgpt2"

    def command(self) -> list[Path]:
        return [self.programs / "generate", self.onnx, download(self.repository, "tokenizer.json")]

    def sample(self) -> list[str]:
        return ["Once upon a time, there was a", "24"]

    def verify(self, printed: str) -> None:
        import torch
        from tokenizers import Tokenizer
        from transformers import AutoModelForCausalLM

        from exports import pretrained

        prompt, steps = self.sample()
        tokenizer = Tokenizer.from_file(str(download(self.repository, "tokenizer.json")))
        ids = torch.tensor([tokenizer.encode(prompt).ids])
        model = pretrained(AutoModelForCausalLM, self.repository)
        want = tokenizer.decode(model.generate(ids, max_new_tokens=int(steps), do_sample=False)[0].tolist())
        if printed != want + "\n":
            raise CheckError(f"the text should be {want!r}")


class Classify(Example):
    model = "resnet50"

    def labels(self) -> list[str]:
        names = json.loads(download(self.repository, "config.json").read_text())["id2label"]
        return [names[str(index)] for index in range(len(names))]

    def command(self) -> list[Path]:
        (self.folder / "labels.txt").write_text("\n".join(self.labels()) + "\n")
        return [self.programs / "classify", self.onnx, self.folder / "labels.txt"]

    def sample(self) -> list[str]:
        """Photos that come with scikit-image: in colour as PNG and JPEG, and grey."""
        package = importlib.util.find_spec("skimage")
        if not package or not package.origin:
            raise CheckError("the sample photos need scikit-image")
        return [
            str(Path(package.origin).parent / "data" / name)
            for name in ("chelsea.png", "coffee.png", "rocket.jpg", "camera.png")
        ]

    def verify(self, printed: str) -> None:
        from PIL import Image

        session = open_session(self.onnx)
        means, deviations = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]

        def probabilities(path: str) -> NDArray[Any]:
            planes = Image.open(path).convert("RGB").split()
            pixels = np.stack([plane.convert("F").resize((224, 224), Image.Resampling.BILINEAR) for plane in planes])
            powers = np.exp(session.run(None, {"pixel_values": (pixels[None] / 255 - means) / deviations})[0][0])
            return powers / powers.sum()

        expect_ranking(printed, self.labels(), [probabilities(path) for path in self.sample()], shown=5)


EXAMPLES: dict[str, type[Example]] = {"search": Search, "generate": Generate, "classify": Classify}
