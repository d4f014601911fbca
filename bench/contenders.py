"""The kinds of program that compare.py times."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PENTAD = "Pentad"
PEERS = {  # By their names in --peers.
    "torch": "PyTorch",
    "torch-compile": "torch.compile",
    "jax": "JAX",
    "transformers": "transformers",
    "ctranslate2": "CTranslate2",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "llama.cpp": "llama.cpp",
}


@dataclass(frozen=True)
class Turn:
    seconds: float
    tokens: float  # Made or trained on in that time, without padding. 0 if only the time counts.
    peak_mib: float
    # The rate at which it uses whichever of the machine's limits binds it, if that is known.
    gflops: float = 0
    gigabytes: float = 0

    def speed(self) -> float:
        return (self.tokens or 1) / self.seconds


def peer_command(script: str, *arguments: object, python: object = sys.executable) -> list[str]:
    path = Path(__file__).resolve().parent / "peers" / script
    return [str(python), str(path), *map(str, arguments)]


def output_of(command: list[str]) -> str:
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != 0:
        raise SystemExit(f"`{' '.join(command)}` failed with status {process.returncode}.")
    return process.stdout


class Contender:
    """A program that starts afresh for each turn."""

    def __init__(self, name: str, take_turn: Callable[[], Turn]) -> None:
        self.name = name
        self.take_turn = take_turn
        self.outputs: list[str] = []  # Of every turn, if it writes text.
        self.must_agree = False  # With Pentad's outputs.

    def warm_up(self) -> None:
        pass

    def close(self) -> None:
        pass


class Conversation:
    """A process that answers each line with a line, and sleeps in between."""

    def __init__(self, command: list[str], environment: dict[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | (environment or {}),
        )

    def say(self, lines: list[str]) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # The missing reply reports it.
            self.process.stdin.write("".join(line + "\n" for line in lines))
            self.process.stdin.flush()

    def hear(self) -> str:
        assert self.process.stdout
        reply = self.process.stdout.readline()
        if not reply:
            raise SystemExit(f"{self.process.args!r} failed with status {self.process.wait()}.")
        return reply.rstrip("\n")

    def ask(self, line: str) -> str:
        self.say([line])
        return self.hear()

    def close(self) -> float:
        """Returns the most MiB that the process held."""
        peak = self.peak_mib()
        self.process.kill()
        self.process.communicate()
        return peak

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status")
        fields = status.read_text().partition("VmHWM:")[2].split() if status.exists() else []
        return int(fields[0]) / 2**10 if fields else float("nan")


class TrainingPeer(Contender):
    """A worker that compiles while it warms up."""

    def __init__(self, name: str, command: list[str], tokens_per_step: float) -> None:
        super().__init__(name, self.train)
        self.command = command
        self.tokens_per_step = tokens_per_step

    def warm_up(self) -> None:
        print(f"  warming up {self.name}", file=sys.stderr)
        self.worker = Conversation(self.command)
        self.train()

    def train(self) -> Turn:
        result = json.loads(self.worker.ask(""))
        seconds = sum(result["seconds"]) / len(result["seconds"])
        return Turn(seconds, self.tokens_per_step, result["peak_mib"])

    def close(self) -> None:
        self.worker.close()
