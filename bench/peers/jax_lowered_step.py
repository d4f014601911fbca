"""Writes the StableHLO of T5 1.1 base's step in JAX, for a GPU that need not be here."""

import argparse
import math
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax._src.cudnn import fused_attention_stablehlo as cudnn

from jax_t5 import T5, summed_loss
from t5_step import SIZES, VOCAB_SIZE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("shape", type=int, nargs=4, help="layers, rows, source and target length")
    parser.add_argument("--dropout", type=float, default=0)
    parser.add_argument("--cudnn", action="store_true")
    parser.add_argument("--unpacked", action="store_true")
    args = parser.parse_args()
    layers, rows, source, target = args.shape
    # JAX asks the machine for these. They are an H100's, with cuDNN 9.10.
    cudnn.check_cudnn_version = lambda: 91000
    cudnn.check_compute_capability = lambda least: float(least) <= 9
    cudnn.is_cuda_compute_capability_equal = lambda same: float(same) == 9

    width, heads, head_size, mlp, _ = SIZES["base"]
    model = T5(
        VOCAB_SIZE,
        width,
        heads,
        head_size,
        mlp,
        layers,
        layers,
        cudnn=args.cudnn,
        dropout_rate=args.dropout,
        packed=not args.unpacked,
        f32_logits=True,
    )
    params = {
        name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in model.shapes().items()
    }
    batch = {
        "decoder_loss_weights": jax.ShapeDtypeStruct((rows, target), jnp.float32),
        "dropout_key": jax.random.PRNGKey(0),
    }
    for stack, length in (("encoder", source), ("decoder", target)):
        for feature in ("input_tokens", "segment_ids"):
            batch[f"{stack}_{feature}"] = jax.ShapeDtypeStruct((rows, length), jnp.int32)
    batch["decoder_target_tokens"] = batch["decoder_input_tokens"]
    optimizer = optax.adafactor(1e-4)
    state = jax.eval_shape(optimizer.init, params)

    def step(params: Any, state: Any, batch: Any) -> Any:
        loss, gradients = jax.value_and_grad(
            lambda p: summed_loss(model, jax.tree.map(lambda x: x.astype(jnp.bfloat16), p), batch)
        )(params)
        updates, state = optimizer.update(gradients, state, params)
        return optax.apply_updates(params, updates), state, loss

    traced = jax.jit(step, donate_argnums=(0, 1)).trace(params, state, batch)
    args.output.write_text(traced.lower(lowering_platforms=("cuda",)).as_text())
    # The bytes of the weights and the optimiser's state.
    print(sum(4 * math.prod(x.shape) for x in jax.tree.leaves((params, state))))


if __name__ == "__main__":
    main()
