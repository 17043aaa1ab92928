"""ONNX's backend suite: as it is given, with sizes made symbolic, and with inputs made constant. A test passes, or is
refused for the reason that onnx_refusals.txt gives. Each is evaluated and compiled, but outside a full run only a
sample of the last two forms is compiled."""

import os
import random
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from onnx_damage import assert_loads_or_explains, damage_a_field
from onnx_suite import CASES, FORMS, check, listed, model_of

import tengra as tf

HERE = Path(__file__).parent
IN_FULL = "TENGRA_TEST_FULL" in os.environ
COMPILED_ONE_IN = {"given": 1, "symbolic": 24, "constant": 24}


def check_as_listed(name, form):
    kind, reason = listed(name)
    is_refused = kind in ("refused", f"refused with {form} sizes")
    try:
        check(name, form)
    except tf.errors.OpError as error:
        if not (is_refused and re.search(reason, error.message)):
            raise
    except AssertionError:
        if kind != "disputed":
            raise
    else:
        # A narrow type that is only a constant can be widened at import.
        assert not is_refused or (form == "constant" and "element type" in reason), "it passes, so unlist it"


@pytest.mark.parametrize("name", sorted(CASES))
def test_suite(name):
    for form in FORMS:
        tf.config.use_reference_evaluator(True)
        try:
            check_as_listed(name, form)
        finally:
            tf.config.use_reference_evaluator(False)
        if IN_FULL or zlib.crc32(f"{form} {name}".encode()) % COMPILED_ONE_IN[form] == 0:
            check_as_listed(name, form)


def test_every_op_survives_damage():
    chance = random.Random(0)
    for name in sorted(CASES):
        for _ in range(0 if "expanded" in name else 30 if IN_FULL else 2):
            model = model_of(CASES[name])
            damage_a_field(model.graph, chance)
            assert_loads_or_explains(model.SerializeToString())


def test_the_manual_lists_the_ops():
    script = HERE.parents[1] / "tools/python/write_onnx_ops.py"
    subprocess.run([sys.executable, script, "--check"], check=True)
