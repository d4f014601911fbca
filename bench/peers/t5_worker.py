"""Runs steps of T5 1.1 small with Adafactor, for compare.py."""

import sys
from collections.abc import Callable

import numpy as np

from allocator import keep_freed_memory
from worker import LEARNING_RATE, serve_turns

VOCAB_SIZE, WIDTH, HEADS, HEAD_SIZE, MLP_SIZE, LAYERS = 32128, 512, 6, 64, 1024, 8


def torch_step(source: object, target: object, threads: int, compiled: bool) -> Callable[[], float]:
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    from torch_model import configure_process

    configure_process(threads)
    config = T5Config(
        vocab_size=VOCAB_SIZE,
        d_model=WIDTH,
        num_heads=HEADS,
        d_kv=HEAD_SIZE,
        d_ff=MLP_SIZE,
        num_layers=LAYERS,
        feed_forward_proj="gated-gelu",
        dropout_rate=0.0,
        decoder_start_token_id=0,
        use_cache=False,
    )
    model = T5ForConditionalGeneration(config).train()
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())  # Untied.
    if compiled:  # The blocks share their code, which saves minutes of compiling.
        for block in [*model.encoder.block, *model.decoder.block]:
            block.compile(dynamic=False)
    optimizer = torch.optim.Adafactor(model.parameters(), lr=LEARNING_RATE)
    inputs, labels = torch.tensor(source).long(), torch.tensor(target).long()

    def step() -> float:
        loss = model(input_ids=inputs, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    return step


def jax_step(source: object, target: object) -> Callable[[], float]:
    import jax
    import optax

    from jax_t5 import T5, make_step, random_params

    model = T5(VOCAB_SIZE, WIDTH, HEADS, HEAD_SIZE, MLP_SIZE, LAYERS, LAYERS)
    batch = {
        "encoder_input_tokens": source,
        "encoder_segment_ids": np.ones_like(source),
        "decoder_input_tokens": target,
        "decoder_target_tokens": target,
        "decoder_segment_ids": np.ones_like(target),
        "decoder_loss_weights": np.ones_like(target, np.float32),
    }
    optimizer = optax.adafactor(LEARNING_RATE)
    params = jax.device_put(random_params(model))
    for name in params:
        if name.endswith("query/kernel"):  # As T5 starts, or its softmax fills with denormals.
            params[name] /= HEAD_SIZE**0.5
    state, compiled = optimizer.init(params), make_step(model, optimizer)

    def step() -> float:
        nonlocal params, state
        params, state, loss = jax.block_until_ready(compiled(params, state, batch))
        return float(loss)

    return step


def main() -> None:
    keep_freed_memory()
    peer = sys.argv[1]
    threads, steps, rows, *lengths = map(int, sys.argv[2:])
    random = np.random.default_rng(0)
    source, target = (random.integers(3, VOCAB_SIZE, (rows, n), dtype=np.int32) for n in lengths)
    if peer == "jax":
        serve_turns([jax_step(source, target)] * steps)
    else:
        serve_turns([torch_step(source, target, threads, peer == "torch-compile")] * steps)


if __name__ == "__main__":
    main()
