"""The training rows. A step is the forward and backward passes and the optimiser, in f32."""

import dataclasses
import gzip
import json
import pickle
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import sentencepiece

from contenders import PEERS, PENTAD, Contender, TrainingPeer, Turn, output_of, peer_command
from corpus import encode_pairs, read_pairs, train_vocabulary
from recipe import PRESETS
from workload import Workload, random_batches, representative_batches

Prepared = tuple[str, list[Contender]]  # A title, and who takes part.
Prepare = Callable[[Namespace, Path], Prepared]

DATA_BATCH_SIZE = 128


def pentad_training(args: Namespace, flags: dict[str, object]) -> Contender:
    words = [f"{flag}={value}" for flag, value in (flags | {"--threads": args.threads}).items()]

    def take_turn() -> Turn:
        result = json.loads(output_of([str(args.pentad), "bench", "train", *words, "--json"]))
        seconds = result["step_seconds"]
        tokens = result["tokens_per_second"] * seconds
        return Turn(seconds, tokens, result["peak_mib"], gflops=result["gflops"])

    return Contender(PENTAD, take_turn)


def transformer(args: Namespace, scratch: Path, data: Path | None) -> Prepared:
    """With dropout, clipping and AdamW."""
    preset, vocab_size = args.preset or "transformer-tutorial", args.vocab_size or 8000
    steps = args.steps or (16 if data else 5)  # Enough to span the range of lengths.
    flags: dict[str, object] = {"--preset": preset, "--steps": steps}
    if data:
        pairs = read_pairs(data)
        model = scratch / "vocabulary.model"
        model.write_bytes(train_vocabulary(pairs, vocab_size))
        examples = encode_pairs(sentencepiece.SentencePieceProcessor(model_file=str(model)), pairs)
        batches = representative_batches(examples, DATA_BATCH_SIZE, steps)
        flags |= {"--data": data, "--batch-size": DATA_BATCH_SIZE, "--vocab": model}
        title = f"Train {preset} on {data.stem}"
    else:
        shape = args.shape or (128, 16, 16)
        batches = random_batches(shape, vocab_size, steps)
        flags |= {"--shape": ",".join(map(str, shape)), "--vocab-size": vocab_size}
        title = f"Train {preset}, {' x '.join(map(str, shape))}"
    config = dataclasses.replace(PRESETS[preset], vocab_size=vocab_size)
    workload = Workload(config, batches, args.threads)
    file = scratch / "workload.pickle"
    file.write_bytes(pickle.dumps(workload))
    commands = {
        "torch": peer_command("torch_worker.py", file),
        "torch-compile": peer_command("torch_worker.py", "--compile", file),
        "jax": peer_command("jax_worker.py", file),
    }
    peers = [TrainingPeer(PEERS[p], c, workload.tokens_per_step()) for p, c in commands.items()]
    return title, [pentad_training(args, flags), *peers]


def custom(args: Namespace, scratch: Path) -> Prepared:
    return transformer(args, scratch, args.data)


def multi30k_file(args: Namespace, scratch: Path) -> Path:
    sides = []
    for language in ("en", "de"):
        text = gzip.decompress((args.data_dir / "multi30k" / f"train.{language}.gz").read_bytes())
        sides.append(text.replace(b"\t", b" ").splitlines())
    pairs = scratch / "Multi30k.tsv"
    pairs.write_bytes(b"".join(b"%s\t%s\n" % pair for pair in zip(*sides, strict=True)))
    return pairs


def multi30k(args: Namespace, scratch: Path) -> Prepared:
    return transformer(args, scratch, multi30k_file(args, scratch))


def t5(shape: tuple[int, int, int], usual_steps: int) -> Prepare:
    """T5 1.1 small with Adafactor and, as in its pretraining, no dropout."""

    def prepare(args: Namespace, _: Path) -> Prepared:
        steps = args.steps or usual_steps
        flags: dict[str, object] = {
            "--preset": "t5-1.1-small",
            "--gin.T5Model.dropout_rate": 0,
            "--shape": ",".join(map(str, shape)),
            "--steps": steps,
        }
        tokens = shape[0] * (shape[1] + shape[2])
        peers = [
            TrainingPeer(
                PEERS[p], peer_command("t5_worker.py", p, args.threads, steps, *shape), tokens
            )
            for p in ("torch", "torch-compile", "jax")
        ]
        title = f"Train T5 1.1 small, {' x '.join(map(str, shape))}"
        return title, [pentad_training(args, flags), *peers]

    return prepare


WORKS: dict[str, Prepare] = {
    "tutorial": custom,
    "t5": t5((8, 128, 32), usual_steps=3),
    "multi30k": multi30k,
    "t5-long": t5((1, 2048, 128), usual_steps=1),
}
