"""Trains the tutorial's Transformer in PyTorch for a fixed time and prints its BLEU as JSON.

Only training counts against --minutes: the vocabulary and the final decoding are free.
"""

import argparse
import dataclasses
import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import sacrebleu
import sentencepiece
import torch

from allocator import keep_freed_memory
from corpus import (
    Batch,
    Example,
    bucketed_epoch,
    count_tokens,
    encode_pairs,
    pad_rows,
    read_pairs,
    train_vocabulary,
)
from recipe import EOS_ID, MAX_POSITIONS, PAD_ID, PRESETS
from torch_model import Trainer, Transformer, configure_process, to_tensors

BATCH_SIZE = 128
PEAK_LEARNING_RATE = 0.003
WARMUP_FRACTION = 0.1


def learning_rate(progress: float) -> float:
    rising, falling = progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION)
    return PEAK_LEARNING_RATE * min(rising, falling)


def endless_batches(examples: list[Example]) -> Iterator[Batch]:
    rng = random.Random(0)
    while True:
        yield from bucketed_epoch(examples, BATCH_SIZE, rng)


def train(model: Transformer, examples: list[Example], seconds: float) -> dict[str, float]:
    trainer = Trainer(model)
    steps = examples_seen = tokens_seen = 0
    start = time.perf_counter()
    for batch in endless_batches(examples):
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            break
        loss = trainer.step(to_tensors(batch), learning_rate(elapsed / seconds))
        steps += 1
        examples_seen += len(batch)
        tokens_seen += count_tokens(batch)
        if steps % 100 == 0:
            print(f"step {steps}, {elapsed:.0f} s, loss {loss:.3f}", file=sys.stderr)
    return {
        "steps": steps,
        "epochs": examples_seen / len(examples),
        "tokens_per_second": tokens_seen / elapsed,
    }


def decode_greedily(model: Transformer, sources: list[list[int]]) -> list[list[int]]:
    source = torch.tensor(pad_rows(sources))
    encoded, source_mask = model.encode(source)
    outputs: list[list[int]] = [[] for _ in sources]
    rows = torch.arange(len(sources))
    previous = torch.full((len(sources), 1), PAD_ID)
    for _ in range(min(2 * source.shape[1] + 10, MAX_POSITIONS)):
        decoded = model.decode(previous, encoded[rows], source_mask[rows])
        chosen = model.logits(decoded[:, -1]).argmax(dim=-1)
        unfinished = chosen != EOS_ID
        if not unfinished.any():
            break
        rows = rows[unfinished]
        previous = torch.cat([previous, chosen[:, None]], dim=1)[unfinished]
        for row, token in zip(rows.tolist(), previous[:, -1].tolist(), strict=True):
            outputs[row].append(token)
    return outputs


def greedy_bleu(
    model: Transformer,
    vocabulary: sentencepiece.SentencePieceProcessor,
    pairs: list[tuple[str, str]],
) -> float:
    pairs = sorted(pairs, key=lambda pair: len(pair[0]))
    sources = [source for source, _ in encode_pairs(vocabulary, pairs)]
    hypotheses = []
    with torch.inference_mode():
        for start in range(0, len(sources), BATCH_SIZE):
            outputs = decode_greedily(model, sources[start : start + BATCH_SIZE])
            hypotheses += [vocabulary.decode(ids) for ids in outputs]
    return float(sacrebleu.corpus_bleu(hypotheses, [[target for _, target in pairs]]).score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="tab-separated training pairs")
    parser.add_argument("--valid", type=Path, help="pairs to score, as valid_bleu")
    parser.add_argument("--test", type=Path, help="pairs to score, as test_bleu")
    parser.add_argument("--minutes", type=float, default=10.0)
    parser.add_argument("--vocab-size", type=int, default=8000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    keep_freed_memory()
    configure_process(args.threads)
    pairs = read_pairs(args.data)
    scored = {"valid_bleu": args.valid, "test_bleu": args.test}
    held_out = {name: read_pairs(path) for name, path in scored.items() if path}
    vocabulary = sentencepiece.SentencePieceProcessor(
        model_proto=train_vocabulary(pairs, args.vocab_size)
    )
    # Minutes of training see too few epochs for dropout to repay its cost.
    model = Transformer(
        dataclasses.replace(
            PRESETS["transformer-tutorial"], vocab_size=args.vocab_size, dropout_rate=0.0
        )
    )

    result = train(model, encode_pairs(vocabulary, pairs), 60 * args.minutes)
    model.eval()
    result |= {name: greedy_bleu(model, vocabulary, split) for name, split in held_out.items()}
    settings = {"torch": torch.__version__, "minutes": args.minutes, "threads": args.threads}
    print(json.dumps(settings | result))


if __name__ == "__main__":
    main()
