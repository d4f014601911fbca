"""Runs PyTorch's training steps for compare.py."""

import argparse
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from allocator import keep_freed_memory
from torch_model import Trainer, Transformer, configure_process, to_tensors
from worker import LEARNING_RATE, read_workload, serve_turns


def compile_loss(model: Transformer, batches: list[tuple[Tensor, Tensor, Tensor]]) -> nn.Module:
    """Compiles one program for all batches: only the sizes that vary among them are dynamic."""
    for tensors in zip(*batches, strict=True):
        for axis in range(tensors[0].ndim):
            if len({tensor.shape[axis] for tensor in tensors}) > 1:
                for tensor in tensors:
                    torch._dynamo.maybe_mark_dynamic(tensor, axis)
    # Eager's dropout masks beat Inductor's own: 0.19 against 0.20 s for a step of 1+1 layers on a
    # 2-core Ice Lake.
    return torch.compile(model, fullgraph=True, options={"fallback_random": True})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("workload", type=Path)
    args = parser.parse_args()

    keep_freed_memory()
    workload = read_workload(args.workload)
    configure_process(workload.threads)
    model = Transformer(workload.config)
    batches = [to_tensors(batch) for batch in workload.batches]
    trainer = Trainer(model, compile_loss(model, batches) if args.compile else None)
    serve_turns([partial(trainer.step, b, LEARNING_RATE) for b in batches])


if __name__ == "__main__":
    main()
