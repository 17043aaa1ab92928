"""Checks real models against ONNX Runtime, each at several shapes from one compile, and then as a compiled library.
Then runs the C examples that use them, and checks their answers."""

import argparse
import os
import sys
from pathlib import Path

from catalogue import MODELS, fetch
from checks import CheckError, check, execute, rounding_errors
from examples import EXAMPLES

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


def print_rounding_errors(names: list[str], folder: Path, build: Path) -> None:
    dtypes = ["f32", "f16", "bf16"]
    print_row("model", dtypes)
    for name in names:
        errors = rounding_errors(MODELS[name], fetch(name, folder), build / "bin" / "tengra", dtypes)
        print_row(name, [f"{error:.1e}" for error in errors])


def check_example(name: str, folder: Path, build: Path) -> list[str]:
    """Prints its answer for its sample, and gives the problems."""
    try:
        example = EXAMPLES[name](folder, build)
        printed = execute(*example.command(), *example.sample()).stdout
        print(f"\nexample {name}:\n{printed}", end="", flush=True)
        example.verify(printed)
    except CheckError as error:
        return [f"{name}: {error}"]
    return []


def run_example(name: str, arguments: list[str], folder: Path, build: Path) -> None:
    example = EXAMPLES[name](folder, build)
    command = [*map(str, example.command()), *(arguments or example.sample())]
    os.execv(command[0], command)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev models", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join([*MODELS, *EXAMPLES])} (default: all)")
    add("--fetch", action="store_true", help="only download or export the models, and print their paths")
    add("--rounding", action="store_true", help="only print each model's error with every --matmul-dtype")
    add("--build", type=Path, default=Path("build"), help="Tengra's build folder (default: build)")
    add("--example", nargs=argparse.REMAINDER, help="only run this example, with the arguments that follow")
    arguments = parser.parse_args()
    if arguments.example is not None and not EXAMPLES.keys() & arguments.example[:1]:
        parser.error(f"the examples are {', '.join(EXAMPLES)}")
    known = [*MODELS] if arguments.fetch or arguments.rounding else [*MODELS, *EXAMPLES]
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"{unknown[0]!r} is not one of {', '.join(known)}")
    arguments.names = arguments.names or known
    return arguments


def main() -> None:
    arguments = parse_arguments()
    names, build = arguments.names, arguments.build.resolve()
    folder = Path(os.environ.get("TENGRA_MODELS") or build / "models").resolve()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if arguments.example:
        run_example(arguments.example[0], arguments.example[1:], folder, build)
    elif arguments.fetch:
        print(*(fetch(name, folder) for name in names), sep="\n")
    elif arguments.rounding:
        print_rounding_errors(names, folder, build)
    else:
        models = [name for name in names if name in MODELS]
        problems = check_models(models, folder, build) if models else []
        problems += [problem for name in names if name in EXAMPLES for problem in check_example(name, folder, build)]
        if problems:
            sys.exit("\n".join(["", *problems]))


if __name__ == "__main__":
    try:
        main()
    except CheckError as error:
        sys.exit(str(error))
