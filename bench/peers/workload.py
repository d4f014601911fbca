"""The batches that the peers are timed on."""

import random
from dataclasses import dataclass

from corpus import Batch, Example, bucketed_epoch, count_tokens
from recipe import EOS_ID, UNKNOWN_ID, ModelConfig


@dataclass(frozen=True)
class Workload:
    config: ModelConfig
    batches: list[Batch]  # One for each step of a turn.
    threads: int

    def tokens_per_step(self) -> float:
        return sum(map(count_tokens, self.batches)) / len(self.batches)


def random_batches(shape: tuple[int, int, int], vocab_size: int, count: int) -> list[Batch]:
    """Batches without padding, of `shape` (examples, source length, target length)."""
    rng = random.Random(0)
    batch_size, source_length, target_length = shape

    def sentence(length: int) -> list[int]:
        return [*rng.choices(range(UNKNOWN_ID + 1, vocab_size), k=length - 1), EOS_ID]

    return [
        [(sentence(source_length), sentence(target_length)) for _ in range(batch_size)]
        for _ in range(count)
    ]


def representative_batches(examples: list[Example], batch_size: int, count: int) -> list[Batch]:
    """Length-bucketed batches at even quantiles of an epoch, so that a few stand for all of it."""
    epoch = sorted(bucketed_epoch(examples, batch_size, random.Random(0)), key=count_tokens)
    return [epoch[(2 * i + 1) * len(epoch) // (2 * count)] for i in range(count)]
