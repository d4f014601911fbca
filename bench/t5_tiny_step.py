"""T5X's tiny WMT example beside the same step in JAX: 128 packed rows of 256 + 256 tokens, f32.

Each side runs in a process of its own, in turn, on random tokens in sentences of 16.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROWS, LENGTH, SENTENCE, VOCAB_SIZE = 128, 256, 16, 32128
PEERS = Path(__file__).resolve().parent / "peers"


def time_jax(steps: int, micro_batches: int) -> None:
    sys.path.insert(0, str(PEERS))
    import jax
    import numpy as np
    import optax

    from jax_t5 import T5, make_step, random_params
    from worker import peak_mib

    model = T5(VOCAB_SIZE, 8, 4, 3, 16, 2, 2)
    shape = (ROWS // micro_batches, LENGTH)
    tokens = np.random.default_rng(0).integers(3, VOCAB_SIZE, shape, dtype=np.int32)
    segments = np.broadcast_to(np.arange(LENGTH, dtype=np.int32) // SENTENCE + 1, shape)
    batch = dict.fromkeys(
        ("encoder_input_tokens", "decoder_input_tokens", "decoder_target_tokens"), tokens
    )
    batch |= dict.fromkeys(("encoder_segment_ids", "decoder_segment_ids"), segments)
    batch["decoder_loss_weights"] = np.ones(shape, np.float32)
    optimizer = optax.MultiSteps(optax.adafactor(0.01), micro_batches, use_grad_mean=False)
    params = jax.device_put(random_params(model))
    state, step = optimizer.init(params), make_step(model, optimizer)
    seconds = []
    for _ in range(steps + 1):
        start = time.perf_counter()
        for _ in range(micro_batches):
            params, state, loss = step(params, state, batch)
        loss.block_until_ready()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"step_seconds": statistics.median(seconds[1:]), "peak_mib": peak_mib()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", default="build/pentad")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=3, help="in each round")
    parser.add_argument("--as-jax", type=int, metavar="MICRO_BATCHES", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_jax:
        time_jax(args.steps, args.as_jax)
        return

    steps = ["--steps", str(args.steps)]
    sentences = f"{ROWS * LENGTH // SENTENCE},{SENTENCE},{SENTENCE}"
    preset = ["--preset", "t5-1.1-tiny", "--gin.T5Model.dropout_rate=0", "--shape", sentences]
    commands = {
        "pentad": [args.pentad, "bench", "train", *preset, "--json", *steps],
        "jax": [sys.executable, __file__, "--as-jax", "1", *steps],
        "jax, 16 micro-batches": [sys.executable, __file__, "--as-jax", "16", *steps],
    }
    results: dict[str, list[dict[str, float]]] = {name: [] for name in commands}
    for _ in range(args.rounds):
        for name, command in commands.items():
            results[name].append(json.loads(subprocess.check_output(command)))
    print("| | Step (s) | Peak MiB |\n|---|--:|--:|")
    for name, rounds in results.items():
        seconds = statistics.median(result["step_seconds"] for result in rounds)
        print(f"| {name} | {seconds:.2f} | {max(result['peak_mib'] for result in rounds):,.0f} |")


if __name__ == "__main__":
    main()
