"""Runs JAX's training steps for compare.py."""

import argparse
import itertools
from functools import partial
from pathlib import Path

from allocator import keep_freed_memory
from corpus import Batch
from jax_model import Arrays, Shape, Trainer, initial_params, to_arrays
from worker import LEARNING_RATE, read_workload, serve_turns

MAX_SHAPES = 6  # Each costs a compilation.


def padded_tokens(group: list[Batch]) -> int:
    shape = Shape.fitting(group)
    return len(group) * shape.examples * (shape.source_length + shape.target_length)


def pad_to_few_shapes(batches: list[Batch]) -> list[Arrays]:
    """Merges groups of batches, adding the least padding each time, until few enough are left."""
    groups = [[batch] for batch in batches]

    def added_padding(pair: tuple[int, int]) -> int:
        first, second = groups[pair[0]], groups[pair[1]]
        return padded_tokens(first + second) - padded_tokens(first) - padded_tokens(second)

    while len(groups) > MAX_SHAPES:
        kept, merged = min(itertools.combinations(range(len(groups)), 2), key=added_padding)
        groups[kept] += groups.pop(merged)
    return [to_arrays(batch, Shape.fitting(group)) for group in groups for batch in group]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", type=Path)
    args = parser.parse_args()

    keep_freed_memory()
    workload = read_workload(args.workload)
    trainer = Trainer(workload.config, initial_params(workload.config), LEARNING_RATE)
    batches = pad_to_few_shapes(workload.batches)
    serve_turns([partial(trainer.step, batch) for batch in batches])


if __name__ == "__main__":
    main()
