"""Times steps of transformers' Marian or M2M100 as its Trainer takes them, for compare.py."""

import json
import sys
import time

import torch
import transformers

from allocator import keep_freed_memory
from torch_model import configure_process
from worker import LEARNING_RATE, peak_mib


def main() -> None:
    keep_freed_memory()
    sizes = json.loads(sys.argv[1])
    threads, steps, rows, source_length, target_length = map(int, sys.argv[2:])
    configure_process(threads)
    stack = {
        "layers": sizes["layers"],
        "attention_heads": sizes["num_heads"],
        "ffn_dim": sizes["mlp_size"],
        "layerdrop": 0.0,
    }
    config = transformers.AutoConfig.for_model(
        sizes["variant"],
        vocab_size=sizes["vocab_size"],
        d_model=sizes["embed_size"],
        activation_function=sizes["activation"],
        attention_dropout=sizes["attention_dropout_rate"],
        scale_embedding=True,
        use_cache=False,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in stack.items()},
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)

    def step() -> float:
        start = time.perf_counter()
        inputs, labels = (
            torch.randint(3, sizes["vocab_size"] - 1, (rows, length))
            for length in (source_length, target_length)
        )
        model(input_ids=inputs, labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return time.perf_counter() - start

    # The first makes the optimiser's state, and the second settles the allocator.
    step()
    step()
    seconds = sum(step() for _ in range(steps)) / steps
    print(json.dumps({"seconds": seconds, "peak_mib": peak_mib()}))


if __name__ == "__main__":
    main()
