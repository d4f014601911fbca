"""Sentence pairs, their joint vocabulary and length-bucketed batches."""

import io
import random
from collections.abc import Sequence
from pathlib import Path

import sentencepiece

from recipe import EOS_ID, PAD_ID, UNKNOWN_ID

Example = tuple[list[int], list[int]]  # Source and target ids, each ending in EOS.
Batch = list[Example]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    pairs = []
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            columns = line.rstrip("\n").split("\t")
            if len(columns) < 2:
                raise SystemExit(f"{path}:{number}: expected a source, a tab and a target")
            pairs.append((columns[0], columns[1]))
    return pairs


def train_vocabulary(pairs: Sequence[tuple[str, str]], size: int) -> bytes:
    """Returns a serialised SentencePiece model of both languages."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(sentence for pair in pairs for sentence in pair),
        model_writer=model,
        vocab_size=size,
        character_coverage=1.0,
        pad_id=PAD_ID,
        eos_id=EOS_ID,
        unk_id=UNKNOWN_ID,
        bos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()


def encode_pairs(
    vocabulary: sentencepiece.SentencePieceProcessor, pairs: Sequence[tuple[str, str]]
) -> list[Example]:
    sources = vocabulary.encode([source for source, _ in pairs], add_eos=True)
    targets = vocabulary.encode([target for _, target in pairs], add_eos=True)
    return list(zip(sources, targets, strict=True))


def bucketed_epoch(examples: Sequence[Example], batch_size: int, rng: random.Random) -> list[Batch]:
    """One pass over the examples, in shuffled batches whose members have similar lengths."""
    # Sorting within pools, not the whole corpus, keeps some variety in each batch.
    pool_size = 100 * batch_size
    shuffled = rng.sample(examples, len(examples))
    batches = []
    for start in range(0, len(shuffled), pool_size):
        pool = sorted(
            shuffled[start : start + pool_size],
            key=lambda example: (max(map(len, example)), len(example[1]), len(example[0])),
        )
        batches += [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
    rng.shuffle(batches)
    return batches


def count_tokens(batch: Batch) -> int:
    return sum(len(source) + len(target) for source, target in batch)


def pad_rows(rows: Sequence[list[int]], length: int | None = None) -> list[list[int]]:
    """Pads to `length`, or else to the longest row."""
    length = length or max(map(len, rows))
    return [row + [PAD_ID] * (length - len(row)) for row in rows]
