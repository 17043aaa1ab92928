"""Writes docs/coverage.md, or with --check says whether it is current. Run it with build/python on PYTHONPATH."""

import sys
import textwrap
from pathlib import Path

sys.path.remove(str(Path(__file__).resolve().parent))  # whose tengra/ has no extension

import tengra
from tengra._missing import tensorflow_names

PAGE = Path(__file__).resolve().parents[2] / "docs" / "coverage.md"
OPENING = """# Coverage of TensorFlow's names

Which of TensorFlow 2.19's public names `import tengra as tf` has. [tensorflow.md](tensorflow.md) lists where they
differ. `PYTHONPATH=build/python python tools/python/write_coverage.py` writes this page.

| namespace | has | of |
|---|---|---|
"""


def paragraph(label: str, names: list[str]) -> str:
    return "\n" + textwrap.fill(f"**{label}:** " + ", ".join(f"`{n}`" for n in names), 120) + "\n" if names else ""


def page() -> str:
    table, sections = OPENING, ""
    for namespace, names in tensorflow_names().items():
        module = tengra if namespace == "tf" else getattr(tengra, namespace.removeprefix("tf."), None)
        present = [name for name in names if hasattr(module, name)]
        table += f"| [`{namespace}`](#{namespace.replace('.', '')}) | {len(present)} | {len(names)} |\n"
        sections += f"\n## {namespace}\n" + paragraph("Has", present)
        sections += paragraph("Lacks", [name for name in names if name not in present])
    return table + sections


if __name__ == "__main__":
    if sys.argv[1:] == []:
        PAGE.write_text(page())
    elif sys.argv[1:] != ["--check"]:
        sys.exit(f"usage: {sys.argv[0]} [--check]")
    elif PAGE.read_text() != page():
        sys.exit(f"{PAGE} is out of date: run {sys.argv[0]}")
