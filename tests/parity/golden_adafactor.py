"""Writes 20 training steps of tiny T5s in JAX, under Optax's Adafactor and Lion."""

import argparse
import dataclasses
import json
import os
import sys
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench" / "peers"))

import numpy as np  # noqa: E402
import optax  # noqa: E402
from safetensors.numpy import save_file  # noqa: E402

from jax_t5 import T5, make_step, random_params  # noqa: E402

# The default is 128. This factors some of these small matrices, both ways round, and not others.
MIN_DIM = 8
RATE, LENGTH = 0.01, 48
ADAFACTOR = optax.adafactor(RATE, min_dim_size_to_factor=MIN_DIM)
VARIANTS = {
    "encoder_decoder": (T5(37, 8, 2, 3, 12, 2, 2, label_smoothing=0.1), ADAFACTOR),
    "decoder_only": (T5(37, 8, 2, 4, 12, 0, 2), ADAFACTOR),
    "lion": (
        T5(37, 8, 2, 4, 12, 0, 1),
        optax.chain(optax.clip(1.0), optax.lion(RATE, weight_decay=0.1)),
    ),
}


def features(examples, joined):
    def padded(rows, dtype=np.int32):
        return np.array([row + [0] * (LENGTH - len(row)) for row in rows], dtype)

    inputs = [example["inputs"] for example in examples]
    prompts = inputs if joined else [[] for _ in examples]
    targets = [prompt + e["targets"] for prompt, e in zip(prompts, examples, strict=True)]
    weights = [
        [0] * len(p) + [1] * len(e["targets"]) for p, e in zip(prompts, examples, strict=True)
    ]
    batch = {
        "decoder_input_tokens": padded([[0, *row[:-1]] for row in targets]),
        "decoder_target_tokens": padded(targets),
        "decoder_segment_ids": padded([[1] * len(row) for row in targets]),
        "decoder_loss_weights": padded(weights, np.float32),
    }
    if joined:
        return batch | {
            "decoder_causal_attention": padded([[1] * (len(row) + 1) for row in inputs])
        }
    segments = padded([[1] * len(row) for row in inputs])
    return batch | {"encoder_input_tokens": padded(inputs), "encoder_segment_ids": segments}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "golden")
    out = parser.parse_args().out
    random = np.random.default_rng(1)

    def sentence():
        return [*random.integers(2, 37, random.integers(0, 23)).tolist(), 1]

    batches = [[{"inputs": sentence(), "targets": sentence()} for _ in range(3)] for _ in range(20)]
    golden, arrays = {"batches": batches, "learning_rate": RATE, "min_dim": MIN_DIM}, {}
    for name, (model, optimizer) in VARIANTS.items():
        params = random_params(model)
        arrays |= {f"{name}/before/{key}": value.copy() for key, value in params.items()}
        state, step, losses = optimizer.init(params), make_step(model, optimizer), []
        for examples in batches:
            params, state, loss = step(
                params, state, features(examples, model.num_encoder_layers == 0)
            )
            losses.append(float(loss))
        arrays |= {f"{name}/after/{key}": np.array(value) for key, value in params.items()}
        golden[name] = dataclasses.asdict(model) | {"losses": losses}
    (out / "t5_training.json").write_text(json.dumps(golden) + "\n")
    save_file(arrays, out / "t5_training.safetensors")


if __name__ == "__main__":
    main()
