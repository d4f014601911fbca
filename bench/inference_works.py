"""The decoding rows. Times include tokenising and, but for the last row, leave out loading."""

import json
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sentencepiece
from huggingface_hub import snapshot_download

from contenders import PENTAD, Contender, Conversation, Turn, output_of, peer_command
from training_works import Prepare, Prepared

PROMPT = "translate English to German: "
# Which of CTranslate2's matrix libraries is faster depends on the processor, so both are tried.
CT2_SETTINGS = [{}, {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}]

Translate = Callable[[Conversation, list[str]], list[str]]


def download(name: str) -> Path:
    patterns = ["*.json", "merges.txt", "spiece.model", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=patterns))


def converted(folder: Path, command: Callable[[str], list[str]]) -> Path:
    if not folder.exists():
        unfinished = folder.with_name(folder.name + ".unfinished")
        output_of(command(str(unfinished)))
        unfinished.rename(folder)
    return folder


def by_pentad(process: Conversation, lines: list[str]) -> list[str]:
    writer = threading.Thread(target=process.say, args=(lines,))  # A pipe holds only so much.
    writer.start()
    outputs = [process.hear() for _ in lines]
    writer.join()
    return outputs


def by_ctranslate2(process: Conversation, lines: list[str]) -> list[str]:
    outputs: list[str] = json.loads(process.ask(json.dumps(lines)))
    return outputs


def bytes_per_token(model: Path, int8: bool) -> float:
    """Of the weights that each step of the decoder reads."""
    config = json.loads((model / "config.json").read_text())
    matrices = 3 if config.get("feed_forward_proj", "").startswith("gated") else 2
    layer = 6 * config["num_heads"] * config["d_kv"] + matrices * config["d_ff"]
    weights: int = config["d_model"] * (config["num_layers"] * layer + config["vocab_size"])
    return weights * (1 if int8 else 4)


class Translator(Contender):
    """Takes `groups` of lines, each when the last is done, with the fastest of `settings`."""

    def __init__(
        self,
        name: str,
        settings: list[Callable[[], Conversation]],
        translate: Translate,
        groups: list[list[str]],
        count_tokens: Callable[[list[str]], int],
        sample: list[str],
        token_bytes: float = 0,
    ) -> None:
        super().__init__(name, lambda: self.timed(self.process, groups))
        self.settings, self.translate, self.token_bytes = settings, translate, token_bytes
        self.sample, self.count_tokens = [sample], count_tokens

    def timed(self, process: Conversation, groups: list[list[str]]) -> Turn:
        start = time.perf_counter()
        outputs = [output for lines in groups for output in self.translate(process, lines)]
        seconds = time.perf_counter() - start
        tokens = self.count_tokens(outputs)
        gigabytes = self.token_bytes * tokens / seconds / 1e9
        return Turn(seconds, tokens, process.peak_mib(), gigabytes=gigabytes)

    def warm_up(self) -> None:
        processes = [start() for start in self.settings]
        short = [[PROMPT + "Hello."]]
        for process in processes:
            self.timed(process, short)
        speeds = [self.timed(process, short).speed() for process in processes]
        if sum(speed > max(speeds) / 3 for speed in speeds) > 1:  # Close enough to try properly.
            speeds = [self.timed(process, self.sample).speed() for process in processes]
        print(f"  {self.name}'s settings: {[round(s) for s in speeds]} tokens/s", file=sys.stderr)
        self.process = processes.pop(speeds.index(max(speeds)))
        for process in processes:
            process.close()

    def close(self) -> None:
        self.process.close()


def newstest(args: Namespace, most: int) -> list[str]:
    """Its English lines, evenly spaced if not all."""
    lines = (args.data_dir / "wmt" / "newstest2014.eng").read_text().rstrip("\n").split("\n")
    count = min(len(lines), most)
    return [lines[(2 * i + 1) * len(lines) // (2 * count)] for i in range(count)]


def converted_for_both(
    args: Namespace, model: Path, short_name: str, int8: bool
) -> tuple[Path, Path, str]:
    """Pentad's folder, CTranslate2's, and its name for the precision."""
    precision = "int8" if int8 else "f32"
    ours = converted(
        args.cache / f"pentad-{short_name}-{precision}",
        lambda out: [
            str(args.pentad),
            "convert",
            str(model),
            out,
            "--to=pentad",
            *int8 * ["--quantize=int8"],
        ],
    )
    ct2_type = "int8" if int8 else "float32"
    theirs = converted(
        args.cache / f"ct2-{short_name}-{precision}",
        lambda out: [
            *(sys.executable, "-m", "ctranslate2.converters.transformers", f"--model={model}"),
            *(f"--output_dir={out}", f"--quantization={ct2_type}", "--force"),
        ],
    )
    return ours, theirs, ct2_type


def translation(name: str, batched: bool, int8: bool, args: Namespace, _: Path) -> Prepared:
    """Lines of newstest2014: at once with a beam, or greedily in turn."""
    lines = [
        PROMPT + line for line in newstest(args, args.lines or (sys.maxsize if batched else 20))
    ]
    groups = [lines] if batched else [[line] for line in lines]
    beam, max_length = (4, 256) if batched else (1, 64)
    model, short_name, precision = download(name), name.partition("/")[2], "int8" if int8 else "f32"
    ours, theirs, ct2_type = converted_for_both(args, model, short_name, int8)
    vocabulary = sentencepiece.SentencePieceProcessor(str(model / "spiece.model"))

    def count_tokens(outputs: list[str]) -> int:
        return sum(len(ids) + 1 for ids in vocabulary.encode(outputs))

    work = (groups, count_tokens, groups[0][:16], 0 if batched else bytes_per_token(model, int8))
    own_command = [str(args.pentad), "infer", f"--model={ours}", f"--threads={args.threads}"]
    own_command += [f"--beam={beam}", f"--max-length={max_length}", "--raw"]
    ct2_command = peer_command(
        "ct2_worker.py", theirs, model, ct2_type, args.threads, beam, max_length
    )
    ct2_settings: list[Callable[[], Conversation]] = [
        partial(Conversation, ct2_command, setting) for setting in CT2_SETTINGS
    ]
    manner = "at once, beam 4" if batched else "one at a time, greedy"
    return f"{short_name}, {len(lines):,} lines {manner}, {precision}", [
        Translator(PENTAD, [partial(Conversation, own_command)], by_pentad, *work),
        Translator("CTranslate2", ct2_settings, by_ctranslate2, *work),
    ]


def start_up(args: Namespace, _: Path) -> Prepared:
    """Both read the Hugging Face folder as it is."""

    def take_turn(command: list[str]) -> Turn:
        start = time.perf_counter()
        process = Conversation(command)
        process.ask(PROMPT + "The house is wonderful.")
        return Turn(time.perf_counter() - start, 0, process.close())

    model = download("google-t5/t5-small")
    ours = [str(args.pentad), "infer", f"--model={model}", "--beam=1", f"--threads={args.threads}"]
    commands = {PENTAD: ours, "transformers": peer_command("transformers_worker.py", model)}
    for command in commands.values():
        take_turn(command)  # Warms the caches of the disk and of Python.
    contenders = [Contender(name, partial(take_turn, c)) for name, c in commands.items()]
    return "t5-small, from start to first output", contenders


WORKS: dict[str, Prepare] = {
    f"{row}{'-int8' if int8 else ''}": partial(translation, name, row == "newstest", int8)
    for row, name in [
        ("newstest", "google-t5/t5-small"),
        ("flan-small", "google/flan-t5-small"),
        ("flan-base", "google/flan-t5-base"),
    ]
    for int8 in (False, True)
} | {"start": start_up}
