"""Writes the table of ops in docs/onnx.md from the importer's own tables. With --check, fails if it is out of date."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMPORTER = ROOT / "engine/onnx"
PAGE = ROOT / "docs/onnx.md"


def table() -> str:
    sources = "".join(path.read_text() for path in IMPORTER.glob("*.c"))
    rows = {}
    for name, title in re.findall(r'^TG_ONNX_FAMILY\((\w+), "(.*)"\)', (IMPORTER / "families.def").read_text(), re.M):
        entries = sources.split(f"const tg_onnx_op tg_onnx_{name}_ops[] = ")[1].split("};")[0]
        rows[title] = " ".join(f"`{op}`" for op in sorted(re.findall(r'\{"([\w.]+)",', entries)))
    return "| family | ops |\n|---|---|\n" + "".join(f"| {title} | {ops} |\n" for title, ops in sorted(rows.items()))


def main() -> None:
    page = PAGE.read_text()
    written = re.sub(r"\| family \| ops \|\n(\|.*\n)+", table(), page)
    if "--check" not in sys.argv:
        PAGE.write_text(written)
    elif written != page:
        sys.exit("docs/onnx.md is out of date: run tools/python/write_onnx_ops.py")


if __name__ == "__main__":
    main()
