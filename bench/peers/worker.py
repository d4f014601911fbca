"""The peer's side of compare.py: compile once, then take timed turns on request."""

import json
import math
import pickle
import resource
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from workload import Workload

LEARNING_RATE = 1e-4


def read_workload(path: Path) -> Workload:
    workload: Workload = pickle.loads(path.read_bytes())
    return workload


def peak_mib() -> float:
    status = Path("/proc/self/status")
    if not status.exists():  # macOS, which counts in bytes.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10


def serve_turns(steps: Sequence[Callable[[], float]]) -> None:
    """Answers each line of standard input by running the steps, each of which returns its loss."""
    for _ in sys.stdin:
        seconds = []
        for step in steps:
            start = time.perf_counter()
            loss = step()
            seconds.append(time.perf_counter() - start)
        if not math.isfinite(loss):
            raise SystemExit(f"The loss is {loss}.")
        print(json.dumps({"seconds": seconds, "peak_mib": peak_mib()}), flush=True)
