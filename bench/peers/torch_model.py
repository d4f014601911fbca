"""The Transformer and its training step in PyTorch.

The layers compute what torch.nn.TransformerEncoderLayer and TransformerDecoderLayer do, without
their transposes to and from sequence-first order.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from corpus import Batch, pad_rows
from recipe import (
    ADAM_BETAS,
    ADAM_EPSILON,
    CLIP_NORM,
    LAYER_NORM_EPSILON,
    MAX_POSITIONS,
    PAD_ID,
    WEIGHT_DECAY,
    ModelConfig,
)


def sinusoidal_positions(length: int, size: int) -> Tensor:
    frequencies = 10000.0 ** (-torch.arange(0, size, 2, dtype=torch.float64) / size)
    angles = torch.arange(length, dtype=torch.float64)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1).float()


def layer_norm(config: ModelConfig) -> nn.Module:
    return nn.LayerNorm(config.embed_size, eps=LAYER_NORM_EPSILON)


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.num_heads = config.num_heads
        self.dropout_rate = config.dropout_rate
        self.out = nn.Linear(config.embed_size, config.embed_size)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        """Attends to the keys that `mask` allows, or causally when there is no mask."""
        heads = (x.unflatten(-1, (self.num_heads, -1)).transpose(1, 2) for x in (query, key, value))
        mixed = functional.scaled_dot_product_attention(
            *heads,
            attn_mask=mask,
            is_causal=mask is None,
            dropout_p=self.dropout_rate if self.training else 0.0,
        )
        return self.out(mixed.transpose(1, 2).flatten(2))


class SelfAttention(Attention):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.query_key_value = nn.Linear(config.embed_size, 3 * config.embed_size)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = self.query_key_value(x).chunk(3, dim=-1)
        return self.attend(query, key, value, mask)


class CrossAttention(Attention):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.query = nn.Linear(config.embed_size, config.embed_size)
        self.key_value = nn.Linear(config.embed_size, 2 * config.embed_size)

    def forward(self, x: Tensor, encoded: Tensor, mask: Tensor) -> Tensor:
        key, value = self.key_value(encoded).chunk(2, dim=-1)
        return self.attend(self.query(x), key, value, mask)


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.wi = nn.Linear(config.embed_size, config.mlp_size)
        self.wo = nn.Linear(config.mlp_size, config.embed_size)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor) -> Tensor:
        return self.wo(self.dropout(self.wi(x).relu()))


class Residual(nn.Module):
    def __init__(self, config: ModelConfig, sublayer: type[nn.Module]) -> None:
        super().__init__()
        self.pre_norm = config.pre_norm
        self.sublayer = sublayer(config)
        self.norm = layer_norm(config)
        self.dropout = nn.Dropout(config.dropout_rate)

    def forward(self, x: Tensor, *context: Tensor | None) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(self.sublayer(self.norm(x), *context))
        return self.norm(x + self.dropout(self.sublayer(x, *context)))


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Residual(config, SelfAttention)
        self.mlp = Residual(config, FeedForward)

    def forward(self, x: Tensor, source_mask: Tensor) -> Tensor:
        return self.mlp(self.self_attention(x, source_mask))


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Residual(config, SelfAttention)
        self.cross_attention = Residual(config, CrossAttention)
        self.mlp = Residual(config, FeedForward)

    def forward(self, x: Tensor, encoded: Tensor, source_mask: Tensor) -> Tensor:
        # Padding follows the real tokens, so the causal mask alone hides it from them.
        x = self.self_attention(x, None)
        return self.mlp(self.cross_attention(x, encoded, source_mask))


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        size = config.embed_size
        self.embedding = nn.Parameter(torch.randn(config.vocab_size, size) / math.sqrt(size))
        self.positions = sinusoidal_positions(MAX_POSITIONS, size)
        self.dropout = nn.Dropout(config.dropout_rate)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.num_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.num_layers))
        self.encoder_norm = layer_norm(config) if config.pre_norm else nn.Identity()
        self.decoder_norm = layer_norm(config) if config.pre_norm else nn.Identity()
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)

    def embed(self, ids: Tensor) -> Tensor:
        rows = functional.embedding(ids, self.embedding) * math.sqrt(self.config.embed_size)
        return self.dropout(rows + self.positions[: ids.shape[1]])

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        source_mask = (source != PAD_ID)[:, None, None, :]
        x = self.embed(source)
        for layer in self.encoder:
            x = layer(x, source_mask)
        return self.encoder_norm(x), source_mask

    def decode(self, previous: Tensor, encoded: Tensor, source_mask: Tensor) -> Tensor:
        x = self.embed(previous)
        for layer in self.decoder:
            x = layer(x, encoded, source_mask)
        return self.decoder_norm(x)

    def logits(self, decoded: Tensor) -> Tensor:
        return functional.linear(decoded, self.embedding)

    def forward(self, source: Tensor, target: Tensor, real: Tensor) -> Tensor:
        """The mean loss of the target tokens whose flat indices are `real`."""
        previous = functional.pad(target[:, :-1], (1, 0), value=PAD_ID)
        decoded = self.decode(previous, *self.encode(source))
        return functional.cross_entropy(
            self.logits(decoded.flatten(0, 1).index_select(0, real)),
            target.flatten().index_select(0, real),
            label_smoothing=self.config.label_smoothing,
        )


def to_tensors(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """The arguments of Transformer.forward."""
    source = torch.tensor(pad_rows([source for source, _ in batch]))
    target = torch.tensor(pad_rows([target for _, target in batch]))
    return source, target, (target.flatten() != PAD_ID).nonzero().flatten()


class Trainer:
    def __init__(self, model: Transformer, loss: nn.Module | None = None) -> None:
        """`loss` stands in for the model's forward pass: a compiled version of it, say."""
        self.loss = model if loss is None else loss
        self.parameters = list(model.parameters())
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [p for p in self.parameters if p.ndim > 1]},
                {"params": [p for p in self.parameters if p.ndim == 1], "weight_decay": 0.0},
            ],
            betas=ADAM_BETAS,
            eps=ADAM_EPSILON,
            weight_decay=WEIGHT_DECAY,
            fused=True,
        )

    def step(self, tensors: tuple[Tensor, Tensor, Tensor], learning_rate: float) -> float:
        """Updates the weights and returns the loss from before the update."""
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        loss = self.loss(*tensors)
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, CLIP_NORM, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return float(loss.detach())


def configure_process(threads: int) -> None:
    # First, so that the worker threads inherit the setting when they start.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.manual_seed(0)
