"""The Transformer and its training step in JAX. Parameters are named as in torch_model.py."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import numpy as np
import optax
from jax import Array
from jax import numpy as jnp

from corpus import Batch, pad_rows
from recipe import (
    ADAM_BETAS,
    ADAM_EPSILON,
    CLIP_NORM,
    LAYER_NORM_EPSILON,
    PAD_ID,
    WEIGHT_DECAY,
    ModelConfig,
)

# On a 2-core Ice Lake, a step of 1+1 layers took 0.19 to 0.20 s with this generator, 0.22 s with
# the default (threefry2x32) and 0.25 s with rbg or unsafe_rbg.
PRNG_IMPLEMENTATION = "philox4x32"

Params = dict[str, Any]


class Shape(NamedTuple):
    """The capacities that a batch is padded to. Each distinct shape is compiled separately."""

    examples: int
    source_length: int
    target_length: int
    target_tokens: int

    @staticmethod
    def fitting(batches: list[Batch]) -> "Shape":
        return Shape(
            max(len(batch) for batch in batches),
            max(len(source) for batch in batches for source, _ in batch),
            max(len(target) for batch in batches for _, target in batch),
            max(sum(len(target) for _, target in batch) for batch in batches),
        )


class Arrays(NamedTuple):
    source: Array
    target: Array
    real: Array  # The flat indices of the real target tokens, then of as much padding as fits.


def to_arrays(batch: Batch, shape: Shape) -> Arrays:
    batch = batch + [([], [])] * (shape.examples - len(batch))
    source = np.array(pad_rows([source for source, _ in batch], shape.source_length))
    target = np.array(pad_rows([target for _, target in batch], shape.target_length))
    real = np.argsort(target.ravel() == PAD_ID, kind="stable")[: shape.target_tokens]
    return Arrays(jnp.asarray(source), jnp.asarray(target), jnp.asarray(real))


def initial_params(config: ModelConfig) -> Params:
    rng = np.random.default_rng(0)
    size = config.embed_size

    def dense(inputs: int, outputs: int) -> Params:
        limit = math.sqrt(6 / (inputs + outputs))
        return {"weight": rng.uniform(-limit, limit, (inputs, outputs)), "bias": np.zeros(outputs)}

    def norm() -> Params:
        return {"weight": np.ones(size), "bias": np.zeros(size)}

    def residual(**sublayer: Params) -> Params:
        return {"sublayer": sublayer, "norm": norm()}

    def encoder_layer() -> Params:
        return {
            "self_attention": residual(
                query_key_value=dense(size, 3 * size), out=dense(size, size)
            ),
            "mlp": residual(wi=dense(size, config.mlp_size), wo=dense(config.mlp_size, size)),
        }

    def decoder_layer() -> Params:
        cross_attention = residual(
            query=dense(size, size), key_value=dense(size, 2 * size), out=dense(size, size)
        )
        return encoder_layer() | {"cross_attention": cross_attention}

    params: Params = {
        "embedding": rng.normal(0, 1 / math.sqrt(size), (config.vocab_size, size)),
        "encoder": [encoder_layer() for _ in range(config.num_layers)],
        "decoder": [decoder_layer() for _ in range(config.num_layers)],
    }
    if config.pre_norm:
        params |= {"encoder_norm": norm(), "decoder_norm": norm()}
    return cast(Params, jax.tree.map(partial(jnp.asarray, dtype=jnp.float32), params))


def linear(params: Params, x: Array) -> Array:
    return x @ params["weight"] + params["bias"]


def layer_norm(params: Params, x: Array) -> Array:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = jnp.square(centred).mean(axis=-1, keepdims=True)
    return (
        centred * jax.lax.rsqrt(variance + LAYER_NORM_EPSILON) * params["weight"] + params["bias"]
    )


def sinusoidal_positions(length: int, size: int) -> Array:
    angles = np.arange(length)[:, None] * 10000.0 ** (-np.arange(0, size, 2) / size)
    table = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(length, size)
    return jnp.asarray(table, jnp.float32)


class ForwardPass:
    """Activations are [examples * length, features], so every projection is one matrix product."""

    def __init__(self, config: ModelConfig, key: Array) -> None:
        self.config = config
        self.keys = (jax.random.fold_in(key, site) for site in itertools.count())

    def dropout(self, x: Array) -> Array:
        keep = 1 - self.config.dropout_rate
        return jnp.where(jax.random.bernoulli(next(self.keys), keep, x.shape), x / keep, 0)

    def embed(self, table: Array, ids: Array) -> Array:
        size = self.config.embed_size
        x = table[ids] * math.sqrt(size) + sinusoidal_positions(ids.shape[1], size)
        return self.dropout(x.reshape(-1, size))

    def attend(self, query: Array, key: Array, value: Array, mask: Array) -> Array:
        """`mask` broadcasts to [examples, heads, queries, keys] and has its first axis in full."""
        head_size = self.config.embed_size // self.config.num_heads
        heads = (mask.shape[0], -1, self.config.num_heads, head_size)
        scores = jnp.einsum("bqhd,bkhd->bhqk", query.reshape(heads), key.reshape(heads))
        weights = jax.nn.softmax(jnp.where(mask, scores / math.sqrt(head_size), -1e30))
        mixed = jnp.einsum("bhqk,bkhd->bqhd", self.dropout(weights), value.reshape(heads))
        return mixed.reshape(query.shape)

    def self_attention(self, params: Params, x: Array, mask: Array) -> Array:
        query, key, value = jnp.split(linear(params["query_key_value"], x), 3, axis=-1)
        return linear(params["out"], self.attend(query, key, value, mask))

    def cross_attention(self, params: Params, x: Array, encoded: Array, mask: Array) -> Array:
        key, value = jnp.split(linear(params["key_value"], encoded), 2, axis=-1)
        return linear(params["out"], self.attend(linear(params["query"], x), key, value, mask))

    def mlp(self, params: Params, x: Array) -> Array:
        return linear(params["wo"], self.dropout(jax.nn.relu(linear(params["wi"], x))))

    def residual(
        self, sublayer: Callable[..., Array], params: Params, x: Array, *context: Array
    ) -> Array:
        if self.config.pre_norm:
            normed = layer_norm(params["norm"], x)
            return x + self.dropout(sublayer(params["sublayer"], normed, *context))
        update = self.dropout(sublayer(params["sublayer"], x, *context))
        return layer_norm(params["norm"], x + update)

    def encode(self, params: Params, source: Array, source_mask: Array) -> Array:
        x = self.embed(params["embedding"], source)
        for layer in params["encoder"]:
            x = self.residual(self.self_attention, layer["self_attention"], x, source_mask)
            x = self.residual(self.mlp, layer["mlp"], x)
        return layer_norm(params["encoder_norm"], x) if self.config.pre_norm else x

    def decode(self, params: Params, previous: Array, encoded: Array, source_mask: Array) -> Array:
        examples, length = previous.shape
        causal = jnp.broadcast_to(jnp.tri(length, dtype=bool), (examples, 1, length, length))
        x = self.embed(params["embedding"], previous)
        for layer in params["decoder"]:
            x = self.residual(self.self_attention, layer["self_attention"], x, causal)
            x = self.residual(
                self.cross_attention, layer["cross_attention"], x, encoded, source_mask
            )
            x = self.residual(self.mlp, layer["mlp"], x)
        return layer_norm(params["decoder_norm"], x) if self.config.pre_norm else x

    def loss(self, params: Params, batch: Arrays) -> Array:
        source_mask = (batch.source != PAD_ID)[:, None, None, :]
        previous = jnp.pad(batch.target[:, :-1], ((0, 0), (1, 0)), constant_values=PAD_ID)
        encoded = self.encode(params, batch.source, source_mask)
        decoded = self.decode(params, previous, encoded, source_mask)[batch.real]
        labels = batch.target.ravel()[batch.real]

        # The smoothed label's score is linear in the table, so it needs no pass over the logits.
        table, smoothing = params["embedding"], self.config.label_smoothing
        wanted = (1 - smoothing) * table[labels] + smoothing * table.mean(axis=0)
        losses = jax.nn.logsumexp(decoded @ table.T, axis=-1) - (decoded * wanted).sum(axis=-1)
        return losses.mean(where=labels != PAD_ID)


class Trainer:
    def __init__(self, config: ModelConfig, params: Params, learning_rate: float) -> None:
        decayed = jax.tree.map(lambda array: array.ndim > 1, params)
        self.config = config
        self.optimizer = optax.chain(
            optax.clip_by_global_norm(CLIP_NORM),
            optax.adamw(
                learning_rate, *ADAM_BETAS, ADAM_EPSILON, weight_decay=WEIGHT_DECAY, mask=decayed
            ),
        )
        key = jax.random.key(0, impl=PRNG_IMPLEMENTATION)
        self.state = (params, self.optimizer.init(params), key)
        self.compiled_update = jax.jit(self.update, donate_argnums=0)

    def update(self, state: tuple[Params, Any, Array], batch: Arrays) -> tuple[Any, Array]:
        params, moments, key = state
        key, dropout_key = jax.random.split(key)
        forward = ForwardPass(self.config, dropout_key)
        loss, gradients = jax.value_and_grad(forward.loss)(params, batch)
        updates, moments = self.optimizer.update(gradients, moments, params)
        return (optax.apply_updates(params, updates), moments, key), loss

    def step(self, batch: Arrays) -> float:
        """Updates the weights and returns the loss from before the update."""
        self.state, loss = jax.block_until_ready(self.compiled_update(self.state, batch))
        return float(loss)
