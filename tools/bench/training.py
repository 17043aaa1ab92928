"""The `training` group: whole Adam steps, called from Python. All contenders must reach the same losses."""

import math
import statistics
import sys
from contextlib import ExitStack

from contenders import Settings
from results import Results
from scripts import start_script
from worker import WorkerError

NAME = "training/mlp step, cnn step"
MODELS = {"mlp": "mlp 784-256-10, batch 128", "cnn": "cnn 16-32-10, batch 64"}
SAMPLE_SECONDS, QUICK_SAMPLE_SECONDS = 0.15, 0.001


def measure(settings: Settings, pythons: dict[str, str], model: str, rounds: int) -> dict[str, float]:
    """Each contender's median time."""
    seconds = QUICK_SAMPLE_SECONDS if settings.quick else SAMPLE_SECONDS
    with ExitStack() as stack:
        samplers, losses = {}, {}
        for name, python in pythons.items():
            samplers[name] = start_script(stack, settings, python, "python_training.py", name, model, str(seconds))
            losses[name] = samplers[name]()
            if not all(math.isclose(a, b, rel_tol=1e-3) for a, b in zip(losses[name], losses["tengra"], strict=True)):
                raise WorkerError(f"{model}: the first losses differ: {losses}")
        if not losses["tengra"][-1] < losses["tengra"][0]:
            raise WorkerError(f"{model}: the loss does not fall: {losses}")
        turns = [{name: sample() for name, sample in samplers.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in pythons}


def print_table(
    settings: Settings, peers: list[str], tensorflow_python: str | None, rounds: int, results: Results
) -> None:
    pythons = dict.fromkeys(
        ["tengra", *(peer for peer in peers if peer in ("torch", "torch.compile", "jax"))], sys.executable
    )
    if tensorflow_python:
        pythons |= dict.fromkeys(["tensorflow", "tensorflow.xla"], tensorflow_python)
    print(f"\n{'training':<28}{''.join(f'{name:>16}' for name in pythons)}{'lead':>9}")
    for model, title in MODELS.items():
        times = measure(settings, pythons, model, rounds)
        results.add(f"training/{title}", times)
        cells = "".join(f"{seconds * 1e3:>13.3g} ms" for seconds in times.values())
        ours = times.pop("tengra")
        print(f"{title:<28}{cells}{f'{min(times.values()) / ours:.2f}x' if times else '-':>9}", flush=True)
