"""Fuzzes Tengra's parsers with libFuzzer, one at a time, and stops each at its first fault."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from seeds import ROOT, TARGETS, dictionary, write_seeds

LONGEST_INPUT_BYTES = 16 << 10
# A count and not a time, so that a slow machine tests as much.
BRIEF_MUTATIONS = {"text": 1000, "onnx": 2000, "tokenizer": 3000}
BRIEF_MUTATIONS_OF_OTHERS = 8000
# Compared values include addresses, how often a loop runs can depend on them, and reloading goes by the clock.
REPEATABLE = ["-seed=1", "-use_cmp=0", "-use_memmem=0", "-use_counters=0", "-reload=0"]


def seeds_of(folder, name):
    return sorted((folder / "seeds" / name).iterdir()) + sorted(ROOT.glob(f"tests/fuzz/found/{name}/*"))


def fuzz(build, folder, name, options):
    """Gives whether it found nothing."""
    home = folder / name
    shutil.rmtree(home / "scratch", ignore_errors=True)
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    (home / "dictionary").write_text(dictionary(name))
    # As a list, since the order of a folder depends on the file system.
    (home / "seeds").write_text(",".join(map(str, seeds_of(folder, name))))
    command = [build / "tests/fuzzer", f"--target={name}", f"-max_len={LONGEST_INPUT_BYTES}", "-dict=dictionary"]
    command += [
        "-print_final_stats=1",
        "-print_funcs=0",
        f"-artifact_prefix={home}/",
        *options,
        "-seed_inputs=@seeds",
        "corpus",
    ]
    with (home / "log").open("w") as log:
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": "quarantine_size_mb=16", **os.environ}
        failed = subprocess.run(command, cwd=home, stdout=log, stderr=log, env=environment, check=False).returncode
    said = (home / "log").read_text(errors="replace")
    if failed:
        print(
            f"{name} failed:",
            re.split(r"^(?:#\d+\t|INFO: ).*\n", said, flags=re.MULTILINE)[-1][-12000:],
            f"{home}/log has the rest.",
            sep="\n",
        )
    else:
        runs, seconds = re.findall(r"Done (\d+) runs in (\d+) second", said)[-1]
        edges = re.findall(r" cov: (\d+)", said)[-1]
        print(f"{name}: no fault in {runs} executions and {seconds} seconds, which reached {edges} edges", flush=True)
    return not failed


def main():
    parser = argparse.ArgumentParser(prog="tools/dev fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS, help="by default, each in turn")
    parser.add_argument("--seconds", type=int, default=300, help="for each target (default: %(default)s)")
    parser.add_argument("--briefly", action="store_true", help="as the tests do: a few mutations of the seeds alone")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    build, names = arguments.build.resolve(), [arguments.target] if arguments.target else list(TARGETS)
    folder = build / ("fuzz-briefly" if arguments.briefly else "fuzz")
    shutil.rmtree(folder if arguments.briefly else folder / "seeds", ignore_errors=True)
    write_seeds(build, folder / "seeds", names)

    def options(name):
        if not arguments.briefly:
            return [f"-max_total_time={arguments.seconds}", "-timeout=20"]
        runs = len(seeds_of(folder, name)) + BRIEF_MUTATIONS.get(name, BRIEF_MUTATIONS_OF_OTHERS)
        return [f"-runs={runs}", "-timeout=300", *REPEATABLE]

    passed = [fuzz(build, folder, name, options(name)) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
