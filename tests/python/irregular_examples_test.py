"""The Python examples on ragged values and strings, each of which checks its own answers."""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_time_series():
    subprocess.run([sys.executable, EXAMPLES / "python/time_series.py"], check=True)


def test_the_text_classifier_and_its_library(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "python/text_classifier.py", tmp_path / "classifier"], check=True)
    sources = [EXAMPLES / "text_classifier/main.c", tmp_path / "libclassifier.a"]
    subprocess.run(["cc", f"-I{tmp_path}", *sources, "-lm", "-pthread", "-o", tmp_path / "main"], check=True)
    subprocess.run([tmp_path / "main"], check=True)
