"""T5 1.1 and T5X's decoder-only model in JAX, on packed batches, under T5X's parameter names."""

import math
import zlib
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax._src.cudnn import fused_attention_stablehlo as cudnn

Array = Any
Arrays = dict[str, Array]
BUCKETS, MAX_DISTANCE = 32, 128


@dataclass(frozen=True)
class T5:
    vocab_size: int
    embed_size: int
    num_heads: int
    head_size: int
    mlp_size: int
    num_encoder_layers: int  # 0 for a decoder-only model, whose logits are tied.
    num_decoder_layers: int
    label_smoothing: float = 0.0
    z_loss: float = 1e-4
    cudnn: bool = False  # Whether attention is cuDNN's fused kernel.
    dropout_rate: float = 0.0  # Above 0, the batch needs a "dropout_key".
    packed: bool = True
    f32_logits: bool = False  # As in T5X, whatever the type of the rest.

    def shapes(self) -> dict[str, tuple[int, ...]]:
        width, joined = self.embed_size, self.num_heads * self.head_size
        shapes: dict[str, tuple[int, ...]] = {self.embedding(): (self.vocab_size, width)}
        if self.num_encoder_layers:
            shapes["decoder/logits_dense/kernel"] = (width, self.vocab_size)
        for stack in ["encoder", "decoder"] if self.num_encoder_layers else ["decoder"]:
            shapes[f"{stack}/{stack}_norm/scale"] = (width,)
            shapes[f"{stack}/relpos_bias/rel_embedding"] = (self.num_heads, BUCKETS)
            for layer in self.layers(stack):
                for name, norm in self.attentions(stack):
                    shapes[f"{layer}/pre_{norm}_layer_norm/scale"] = (width,)
                    for part in ("query", "key", "value"):
                        shapes[f"{layer}/{name}/{part}/kernel"] = (width, joined)
                    shapes[f"{layer}/{name}/out/kernel"] = (joined, width)
                shapes[f"{layer}/pre_mlp_layer_norm/scale"] = (width,)
                shapes[f"{layer}/mlp/wi_0/kernel"] = (width, self.mlp_size)
                shapes[f"{layer}/mlp/wi_1/kernel"] = (width, self.mlp_size)
                shapes[f"{layer}/mlp/wo/kernel"] = (self.mlp_size, width)
        return shapes

    def embedding(self) -> str:
        return ("" if self.num_encoder_layers else "decoder/") + "token_embedder/embedding"

    def layers(self, stack: str) -> list[str]:
        count = self.num_encoder_layers if stack == "encoder" else self.num_decoder_layers
        return [f"{stack}/layers_{index}" for index in range(count)]

    def attentions(self, stack: str) -> list[tuple[str, str]]:
        if stack == "encoder":
            return [("attention", "attention")]
        cross = [("encoder_decoder_attention", "cross_attention")]
        return [("self_attention", "self_attention"), *(cross if self.num_encoder_layers else [])]


def random_params(model: T5, seed: int = 0) -> Arrays:
    random = np.random.default_rng(seed)
    params = {}
    for name, shape in model.shapes().items():
        noise = random.standard_normal(shape)
        scale = 1.0 if name == model.embedding() else shape[0] ** -0.5
        params[name] = np.float32(1 + 0.1 * noise if len(shape) == 1 else noise * scale)
    return params


def buckets(length: int, bidirectional: bool) -> Array:
    behind = np.arange(length)[:, None] - np.arange(length)[None, :]
    count = BUCKETS // 2 if bidirectional else BUCKETS
    gap = np.abs(behind) if bidirectional else np.maximum(behind, 0)
    exact = count // 2
    wide = exact + np.log(gap / exact + 2.0**-23) / math.log(MAX_DISTANCE / exact) * exact
    bucket = np.where(gap < exact, gap, np.minimum(wide.astype(np.int64), count - 1))
    return bucket + (count * (behind < 0) if bidirectional else 0)


def norm(x: Array, scale: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6) * scale


def dropped(model: T5, batch: Arrays, name: str, x: Array) -> Array:
    """As in T5X, one mask serves a whole row."""
    if not model.dropout_rate:
        return x
    key = jax.random.fold_in(batch["dropout_key"], zlib.crc32(name.encode()) >> 1)
    kept = jax.random.bernoulli(key, 1 - model.dropout_rate, (*x.shape[:-2], 1, x.shape[-1]))
    return jnp.where(kept, x / (1 - model.dropout_rate), 0)


def attend(
    model: T5, params: Arrays, batch: Arrays, name: str, x: Array, memory: Array, bias: Array
) -> Array:
    query, key, value = (
        (source @ params[f"{name}/{part}/kernel"]).reshape(*source.shape[:2], model.num_heads, -1)
        for part, source in (("query", x), ("key", memory), ("value", memory))
    )
    if model.cudnn:
        # The public function has no dropout.
        mixed = cudnn.dot_product_attention(
            query, key, value, bias.astype(query.dtype), dropout_rate=model.dropout_rate
        )
    else:
        weights = jax.nn.softmax(jnp.einsum("bqhd,bkhd->bhqk", query, key) + bias)
        mixed = jnp.einsum(
            "bhqk,bkhd->bqhd", dropped(model, batch, f"{name}/weights", weights), value
        )
    return dropped(
        model, batch, name, mixed.reshape(*x.shape[:2], -1) @ params[f"{name}/out/kernel"]
    )


def run_stack(model: T5, params: Arrays, stack: str, batch: Arrays, memory: Array) -> Array:
    segments = batch[f"{stack}_segment_ids"]
    length = segments.shape[1]
    # Without packing, only padding is hidden, and from every query alike.
    visible = (segments[:, :, None] if model.packed else 1) == segments[:, None, :]
    if stack == "decoder":
        prefix = batch.get("decoder_causal_attention", jnp.zeros_like(segments)) > 0
        visible &= np.tri(length, dtype=bool) | (prefix[:, :, None] & prefix[:, None, :])
    table = params[f"{stack}/relpos_bias/rel_embedding"]
    # A product, as in T5X: the gradient of a gather is slow on an accelerator.
    one_hot = jax.nn.one_hot(buckets(length, stack == "encoder"), BUCKETS, dtype=table.dtype)
    by_distance = jnp.einsum("hb,qkb->hqk", table, one_hot)
    biases = [by_distance + jnp.where(visible, 0.0, -1e10)[:, None]]
    if memory is not None:
        queries = segments[:, :, None] if model.packed else jnp.ones_like(segments)[:, :, None]
        paired = queries == batch["encoder_segment_ids"][:, None, :]
        biases.append(jnp.where(paired, 0.0, -1e10)[:, None])

    x = dropped(model, batch, stack, params[model.embedding()][batch[f"{stack}_input_tokens"]])
    for layer in model.layers(stack):
        for (name, norm_name), bias in zip(model.attentions(stack), biases, strict=True):
            y = norm(x, params[f"{layer}/pre_{norm_name}_layer_norm/scale"])
            x += attend(
                model,
                params,
                batch,
                f"{layer}/{name}",
                y,
                memory if "cross" in norm_name else y,
                bias,
            )
        y = norm(x, params[f"{layer}/pre_mlp_layer_norm/scale"])
        gate, up = (y @ params[f"{layer}/mlp/wi_{index}/kernel"] for index in (0, 1))
        hidden = dropped(model, batch, f"{layer}/hidden", jax.nn.gelu(gate) * up)
        x += dropped(model, batch, f"{layer}/mlp", hidden @ params[f"{layer}/mlp/wo/kernel"])
    return dropped(model, batch, f"{stack}/output", norm(x, params[f"{stack}/{stack}_norm/scale"]))


def summed_loss(model: T5, params: Arrays, batch: Arrays) -> Array:
    if model.num_encoder_layers:
        y = run_stack(
            model, params, "decoder", batch, run_stack(model, params, "encoder", batch, None)
        )
        kind = jnp.float32 if model.f32_logits else None
        logits = jnp.dot(y, params["decoder/logits_dense/kernel"], preferred_element_type=kind)
    else:
        y = run_stack(model, params, "decoder", batch, None)
        logits = y @ params[model.embedding()].T / math.sqrt(model.embed_size)
    log_z = jax.nn.logsumexp(logits, -1)
    right = jnp.take_along_axis(logits, batch["decoder_target_tokens"][..., None], -1)[..., 0]
    losses = log_z - right + model.z_loss * log_z**2
    if spread := model.label_smoothing:
        other = spread / (model.vocab_size - 1)
        entropy = -(1 - spread) * math.log(1 - spread) - spread * math.log(other)
        losses += spread * right - other * (logits.sum(-1) - right) - entropy
    return jnp.sum(losses * batch["decoder_loss_weights"])


def make_step(model: T5, optimizer: Any) -> Any:
    """A compiled function from (params, state, batch) to the same two and the mean loss."""

    def step(params: Arrays, state: Any, batch: Arrays) -> tuple[Arrays, Any, Array]:
        loss, gradients = jax.value_and_grad(lambda p: summed_loss(model, p, batch))(params)
        updates, state = optimizer.update(gradients, state, params)
        mean = loss / batch["decoder_loss_weights"].sum()
        return optax.apply_updates(params, updates), state, mean

    return jax.jit(step, donate_argnums=(0, 1))
