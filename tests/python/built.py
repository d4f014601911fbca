"""Where the things under test are. `./run test` puts the built package on PYTHONPATH."""

import subprocess
from pathlib import Path

import pytest

import pentad

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAM = (Path(pentad.__file__).parent / "bin" / "pentad").resolve()
NUMBERS = CHECKOUT / "tests" / "golden" / "model_format_1"  # It turns "uno dos" into "one two".
PLUGIN = next(CHECKOUT.glob(".venv-xla/lib/*/site-packages/xla_plugins/*/xla_cpu_pjrt.so"), None)

needs_plugin = pytest.mark.skipif(PLUGIN is None, reason="XLA's CPU plugin is absent")


def output_of(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def demo_pairs(count):
    lines = output_of(PROGRAM, "data", "demo", "--count", count).splitlines()
    return [tuple(line.split("\t")) for line in lines]
