"""What the checks against live peers share. `./run parity` builds the program first."""

import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
SHARED = HERE.parents[2] / "shared" / "data"


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pentad(*words, **options):
    return run(BUILD / "pentad", *words, **options)


def lines_of(path):
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
