"""Checks real models against ONNX Runtime, each at several shapes from one compile, and then as a compiled library."""

import argparse
import os
import sys
from pathlib import Path

from catalogue import MODELS, fetch
from checks import CheckError, check

COLUMNS = ["weights", "compile", "peak", "cached", "limit", "error", "library"]
LEGEND = """peak, cached: resident memory while loading and compiling, with an empty cache and a filled one.
error, library: the largest difference from ONNX Runtime, as a share of the output's largest value."""


def print_row(name: str, cells: list[str]) -> None:
    print(name.ljust(max(map(len, MODELS))), *(cell.rjust(8) for cell in cells), sep="  ", flush=True)


def check_models(names: list[str], folder: Path, build: Path) -> list[str]:
    """Prints a table, and gives the problems."""
    paths, problems = {name: fetch(name, folder) for name in names}, []
    print_row("model", COLUMNS)
    for name, path in paths.items():
        try:
            r = check(MODELS[name], path, build / "bin" / "tengra")
        except CheckError as error:
            print_row(name, ["FAILED"])
            problems.append(f"{name}: {error}")
            continue
        weights, *memory = (f"{mb:.0f} MB" for mb in (r.weights_mb, r.peak_mb, r.cached_peak_mb, r.limit_mb))
        errors = (f"{max(each):.1e}" for each in (r.errors, r.library_errors))
        print_row(name, [weights, f"{r.compile_seconds:.2f} s", *memory, *errors])
        problems += [f"{name}: {problem}" for problem in r.problems(MODELS[name].tolerance)]
    print(f"\n{LEGEND}")
    return problems


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(MODELS)} (default: all)")
    add("--fetch", action="store_true", help="only download or export the models, and print their paths")
    add("--build", type=Path, default=Path("build"), help="Tengra's build folder (default: build)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in MODELS]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(MODELS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names, build = arguments.names or list(MODELS), arguments.build.resolve()
    folder = Path(os.environ.get("TENGRA_MODELS") or build / "models").resolve()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if arguments.fetch:
        print(*(fetch(name, folder) for name in names), sep="\n")
    elif problems := check_models(names, folder, build):
        sys.exit("\n".join(["", *problems]))


if __name__ == "__main__":
    main()
