"""The programs that train_step.py times, each behind one method: take_turn."""

import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from workload import Workload

PEERS_DIRECTORY = Path(__file__).resolve().parent / "peers"
PEER_COMMANDS = {
    "torch": ["torch_worker.py"],
    "torch-compile": ["torch_worker.py", "--compile"],
    "jax": ["jax_worker.py"],
}


@dataclass(frozen=True)
class Turn:
    step_seconds: float
    tokens_per_second: float  # Source and target, without padding.
    gflops: float
    peak_mib: float


def output_of(command: list[str]) -> str:
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        raise SystemExit(f"`{' '.join(command)}` failed with status {process.returncode}.")
    return process.stdout


def torch_peak_gflops(threads: int) -> float:
    script = PEERS_DIRECTORY / "torch_matmul.py"
    return float(output_of([sys.executable, str(script), "--threads", str(threads)]))


class Pentad:
    """Starts afresh for each turn: it has nothing to compile."""

    name = "pentad"

    def __init__(self, program: Path, arguments: list[str]) -> None:
        self.command = [str(program.resolve()), "bench", "train", *arguments, "--json"]
        self.peak_gflops = 0.0

    def take_turn(self) -> Turn:
        result = json.loads(output_of(self.command))
        self.peak_gflops = max(self.peak_gflops, result["peak_gflops"])
        return Turn(
            step_seconds=result["step_seconds"],
            tokens_per_second=result["tokens_per_second"],
            gflops=result["gflops"],
            peak_mib=result["peak_mib"],
        )


class Peer:
    """A process that compiles during its first turn and sleeps between turns."""

    def __init__(self, name: str, workload: Workload, workload_file: Path) -> None:
        self.name = name
        self.version = ""
        self.workload = workload
        script, *flags = PEER_COMMANDS[name]
        threads = str(workload.threads)
        self.process = subprocess.Popen(
            [sys.executable, PEERS_DIRECTORY / script, *flags, workload_file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"JAX_PLATFORMS": "cpu", "NPROC": threads, "OMP_NUM_THREADS": threads},
        )

    def take_turn(self) -> Turn:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):  # The missing reply reports it.
            self.process.stdin.write(b"\n")
        reply = self.process.stdout.readline()
        if not reply:
            raise SystemExit(f"The {self.name} peer failed with status {self.process.wait()}.")
        result = json.loads(reply)
        if not math.isfinite(result["loss"]):
            raise SystemExit(f"The {self.name} peer's loss is {result['loss']}.")
        self.version = result["version"]
        # A median would drop the long batches of real data, which take much of an epoch's time.
        average = statistics.median if self.workload.is_uniform() else statistics.mean
        seconds = average(result["seconds"])
        return Turn(
            step_seconds=seconds,
            tokens_per_second=self.workload.tokens_per_step() / seconds,
            gflops=self.workload.flops_per_step() / seconds / 1e9,
            peak_mib=result["peak_mib"],
        )

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()
