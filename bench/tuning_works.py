"""The rows that fine-tune flan-t5-small on Multi30k, with dropout, clipping and AdamW."""

import json
import os
import shutil
import subprocess
from argparse import Namespace
from functools import partial
from pathlib import Path

import sentencepiece

from contenders import PENTAD, Contender, TrainingPeer, Turn, peer_command
from conversions import download
from corpus import Batch, count_tokens, encode_pairs, read_pairs
from training_works import Prepare, Prepared, multi30k_file
from translators import PROMPT
from worker import LEARNING_RATE
from workload import representative_batches

BATCH_SIZE = 32
LORA_RANK = 8


def write_pairs(
    batches: list[Batch], vocabulary: sentencepiece.SentencePieceProcessor, path: Path
) -> None:
    rows = ("\t".join(vocabulary.decode(list(pair))) for batch in batches for pair in batch)
    path.write_text("".join(row + "\n" for row in rows))


def peak_mib_of(command: list[str]) -> float:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"`{' '.join(command)}` failed:\n{printed}")
    return usage.ru_maxrss / 2 ** (20 if os.uname().sysname == "Darwin" else 10)


def fine_tuning(lora: bool, args: Namespace, scratch: Path) -> Prepared:
    """Each program passes over the same batches, whose members have like lengths."""
    model = download("google/flan-t5-small")
    vocabulary = sentencepiece.SentencePieceProcessor(str(model / "spiece.model"))
    pairs = [(PROMPT + en, de) for en, de in read_pairs(multi30k_file(args, scratch))]
    # Pentad reads text, which an unknown piece would not come back from.
    examples = [
        e for e in encode_pairs(vocabulary, pairs) if vocabulary.unk_id() not in e[0] + e[1]
    ]
    batches = representative_batches(examples, BATCH_SIZE, args.steps or 6)
    tokens = [count_tokens(batch) for batch in batches]
    mean_tokens = sum(tokens) / len(tokens)

    # Pentad starts afresh for each turn, so it warms up on the longest batch.
    data, folder, ids = scratch / "pairs.tsv", scratch / "model", scratch / "batches.json"
    write_pairs([batches[-1], *batches], vocabulary, data)
    ids.write_text(json.dumps(batches))
    flags: dict[str, object] = {
        "--init": model,
        "--data": data,
        "--header": "no",
        "--quotes": "text",
        "--model-dir": folder,
        "--steps": 1 + len(batches),
        "--batch-size": BATCH_SIZE,
        "--learning-rate": LEARNING_RATE,
        "--log-every": 1,
        "--threads": args.threads,
        "--gin.PairData.order": "'files'",
        "--gin.PairData.validation_size": 0,
        "--gin.T5Model.dropout_rate": 0.1,
        "--gin.PieceVocabulary.add_missing": False,
    } | ({"--lora": LORA_RANK} if lora else {})
    command = [str(args.pentad), "train", *(f"{flag}={value}" for flag, value in flags.items())]

    def take_turn() -> Turn:
        peak_mib = peak_mib_of(command)
        log = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
        rates = [line["tokens_per_second"] for line in log][1:]
        shutil.rmtree(folder)
        seconds = sum(count / rate for count, rate in zip(tokens, rates, strict=True))
        return Turn(seconds / len(batches), mean_tokens, peak_mib)

    peer = peer_command("tuning_worker.py", model, ids, args.threads, LORA_RANK if lora else 0)
    return f"Fine-tune flan-t5-small on Multi30k{', LoRA' if lora else ''}", [
        Contender(PENTAD, take_turn),
        TrainingPeer("transformers", peer, mean_tokens),
    ]


WORKS: dict[str, Prepare] = {
    "tune-flan": partial(fine_tuning, False),
    "tune-flan-lora": partial(fine_tuning, True),
}
