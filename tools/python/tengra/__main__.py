"""Starts the `tengra` command that the wheel holds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).parent / "bin" / "tengra"
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, ["tengra", *sys.argv[1:]])


if __name__ == "__main__":
    main()
