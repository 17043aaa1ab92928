"""A contender in a script of its own, which may need another Python. It answers each line with one of JSON."""

import json
import os
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from contenders import Settings
from worker import WorkerError


def start_script(
    stack: ExitStack, settings: Settings, python: str, script: str, name: str, *arguments: str
) -> Callable[..., Any]:
    """Gives the function that asks for an answer. In between the process is stopped, so no thread of it spins."""
    command = [python, str(Path(__file__).with_name(script)), name, *arguments]
    environment = os.environ | {"PYTHONPATH": str(settings.build / "python"), "TF_CPP_MIN_LOG_LEVEL": "3"}
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, bufsize=0)
    except OSError as error:
        raise WorkerError(f"{name}: {error}") from None
    stack.enter_context(process)
    stack.callback(process.send_signal, signal.SIGCONT)

    def ask(request: object = "") -> Any:
        assert process.stdin and process.stdout
        try:
            process.send_signal(signal.SIGCONT)
            process.stdin.write(f"{request}\n".encode())
            answer = json.loads(process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            raise WorkerError(f"{name} ended with status {process.wait()}") from None
        process.send_signal(signal.SIGSTOP)
        return answer

    return ask
