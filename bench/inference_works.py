"""The decoding rows. Times include tokenising and, but for the last row, leave out loading."""

import json
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sentencepiece

from contenders import PENTAD, Contender, Conversation, Turn, peer_command
from conversions import converted_for_ctranslate2, converted_for_pentad, download
from runtime_peers import T5Row, runtime_settings
from training_works import Prepare, Prepared
from translators import PROMPT, Texts, Translator, ctranslate2_settings, pentad_translator


def bytes_per_token(model: Path, int8: bool) -> float:
    """Of the weights that each step of the decoder reads."""
    config = json.loads((model / "config.json").read_text())
    matrices = 3 if config.get("feed_forward_proj", "").startswith("gated") else 2
    layer = 6 * config["num_heads"] * config["d_kv"] + matrices * config["d_ff"]
    weights: int = config["d_model"] * (config["num_layers"] * layer + config["vocab_size"])
    return weights * (1 if int8 else 4)


def newstest(args: Namespace, most: int) -> list[str]:
    """Its English lines, evenly spaced if not all."""
    lines = (args.data_dir / "wmt" / "newstest2014.eng").read_text().rstrip("\n").split("\n")
    count = min(len(lines), most)
    return [lines[(2 * i + 1) * len(lines) // (2 * count)] for i in range(count)]


def t5_token_counter(model: Path) -> Callable[[list[str]], int]:
    vocabulary = sentencepiece.SentencePieceProcessor(str(model / "spiece.model"))
    return lambda outputs: sum(len(ids) + 1 for ids in vocabulary.encode(outputs))


def translation(
    name: str, batched: bool, usual_lines: int, int8: bool, args: Namespace, _: Path
) -> Prepared:
    """Lines of newstest2014: at once with a beam, or greedily in turn."""
    lines = [PROMPT + line for line in newstest(args, args.lines or usual_lines)]
    beam, max_length = (4, 256) if batched else (1, 64)
    model, short_name = download(name), name.partition("/")[2]
    work = Texts(
        groups=[lines] if batched else [[line] for line in lines],
        sample=[lines[:16]] if batched else [[line] for line in lines[:2]],
        count_tokens=t5_token_counter(model),
        token_bytes=0 if batched else bytes_per_token(model, int8),
    )
    ours = converted_for_pentad(args, model, short_name, int8)
    theirs, ct2_type = converted_for_ctranslate2(args, model, short_name, int8)
    ct2 = peer_command("ct2_worker.py", theirs, model, ct2_type, args.threads, beam, max_length)
    peers = {"CTranslate2": ctranslate2_settings(ct2)}
    peers |= runtime_settings(T5Row(args, model, short_name, int8, beam, max_length))
    manner = "at once, beam 4" if batched else "one at a time, greedy"
    return f"{short_name}, {len(lines):,} lines {manner}, {'int8' if int8 else 'f32'}", [
        pentad_translator(args, ours, work, f"--beam={beam}", f"--max-length={max_length}"),
        *(Translator(peer, settings, work) for peer, settings in peers.items()),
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
    f"{row}{'-int8' if int8 else ''}": partial(translation, name, batched, usual_lines, int8)
    for row, name, batched, usual_lines in [
        ("newstest", "google-t5/t5-small", True, 200),
        ("newstest-single", "google-t5/t5-small", False, 20),
        ("flan-small", "google/flan-t5-small", False, 20),
        ("flan-base", "google/flan-t5-base", False, 20),
        ("flan-base-batched", "google/flan-t5-base", True, 48),
    ]
    for int8 in (False, True)
} | {"start": start_up}
