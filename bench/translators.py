"""Times a program that stays loaded and answers texts with texts."""

import json
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from contenders import PENTAD, Contender, Conversation, Turn

PROMPT = "translate English to German: "
SENTENCEPIECE_UNKNOWN = " \u2047 "  # Where Pentad writes <unk>.

Settings = dict[str, Callable[[], Conversation]]  # Ways to start a program, by description.
Translate = Callable[[Conversation, list[str]], list[str]]


@dataclass(frozen=True)
class Texts:
    groups: list[list[str]]  # Each is given when the last is done.
    sample: list[list[str]]  # The groups that settings are tried on.
    count_tokens: Callable[[list[str]], int]
    token_bytes: float = 0


def by_lines(process: Conversation, lines: list[str]) -> list[str]:
    writer = threading.Thread(target=process.say, args=(lines,))  # A pipe holds only so much.
    writer.start()
    outputs = [process.hear() for _ in lines]
    writer.join()
    return outputs


def by_json(process: Conversation, lines: list[str]) -> list[str]:
    outputs: list[str] = json.loads(process.ask(json.dumps(lines)))
    return [output.replace(SENTENCEPIECE_UNKNOWN, "<unk>") for output in outputs]


class Translator(Contender):
    """Takes its turns with the fastest of `settings`."""

    def __init__(
        self, name: str, settings: Settings, texts: Texts, translate: Translate = by_json
    ) -> None:
        super().__init__(name, self.translate_all)
        self.settings, self.texts, self.translate = settings, texts, translate
        self.processes: dict[str, Conversation] = {}

    def timed(self, process: Conversation, groups: list[list[str]]) -> tuple[Turn, list[str]]:
        start = time.perf_counter()
        outputs = [output for lines in groups for output in self.translate(process, lines)]
        seconds = time.perf_counter() - start
        tokens = self.texts.count_tokens(outputs)
        gigabytes = self.texts.token_bytes * tokens / seconds / 1e9
        return Turn(seconds, tokens, process.peak_mib(), gigabytes=gigabytes), outputs

    def translate_all(self) -> Turn:
        (process,) = self.processes.values()
        turn, outputs = self.timed(process, self.texts.groups)
        self.outputs += outputs
        return turn

    def speeds(self, groups: list[list[str]]) -> dict[str, float]:
        return {name: self.timed(p, groups)[0].speed() for name, p in self.processes.items()}

    def keep(self, names: list[str]) -> None:
        for name in self.processes.keys() - set(names):
            self.processes.pop(name).close()

    def warm_up(self) -> None:
        self.processes = {name: start() for name, start in self.settings.items()}
        # A hopeless setting would take minutes over the sample. The first reading includes loading.
        readings = [self.speeds([[PROMPT + "Hello."]]) for _ in range(3)]
        speeds = {name: max(reading[name] for reading in readings) for name in self.processes}
        self.keep([name for name in speeds if speeds[name] > max(speeds.values()) / 4])
        if len(self.processes) > 1:
            speeds = self.speeds(self.texts.sample)
        ranking = sorted(speeds, key=lambda name: -speeds[name])
        self.keep(ranking[:1])
        if len(ranking) > 1:
            tried = "; ".join(f"{speeds[name]:.0f} with {name}" for name in ranking)
            print(f"  {self.name}'s tokens/s: {tried}", file=sys.stderr)

    def close(self) -> None:
        for process in self.processes.values():
            process.close()


def pentad_translator(
    args: Namespace, model: Path, texts: Texts, *flags: str, name: str = PENTAD
) -> Translator:
    command = [str(args.pentad), "infer", f"--model={model}", f"--threads={args.threads}", "--raw"]
    return Translator(name, {"": partial(Conversation, [*command, *flags])}, texts, by_lines)


def ctranslate2_settings(command: list[str]) -> Settings:
    """Which of its matrix libraries is faster depends on the processor."""
    packed_mkl = {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}
    return {
        "its default products": partial(Conversation, command),
        "packed MKL products": partial(Conversation, command, packed_mkl),
    }
