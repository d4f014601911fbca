"""Writes the weights, gradients and losses of small Transformers made of torch.nn's own layers.

For each variant, NAME.safetensors holds the initial `weights/<name>` and the first batch's
unclipped `gradients/<name>` under Pentad's names; NAME.json holds the settings, the batches and
the loss before each update.
"""

import argparse
import json
import math
import random
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

PAD_ID = 0
EOS_ID = 1
NUM_STEPS = 20
MAX_LENGTH = 20

SIZES = {
    "tiny": {
        "batch_size": 6,
        "learning_rate": 0.003,
        "model": {
            "vocab_size": 37,
            "embed_size": 16,
            "num_heads": 2,
            "head_size": 8,
            "mlp_size": 24,
            "num_encoder_layers": 2,
            "num_decoder_layers": 2,
        },
    },
    "tutorial": {
        "batch_size": 32,
        "learning_rate": 0.001,
        "model": {
            "vocab_size": 8000,
            "embed_size": 128,
            "num_heads": 8,
            "head_size": 16,
            "mlp_size": 512,
            "num_encoder_layers": 4,
            "num_decoder_layers": 4,
        },
    },
}

# The decay is strong so that leaving it out, or applying it to biases, shows within 20 steps.
VARIANTS = {
    "transformer_pre_tied": {
        "model": {"pre_norm": True, "tie_embeddings": True, "label_smoothing": 0.1},
        "optimizer": {"weight_decay": 0.5, "clip_norm": 0.25},
    },
    "transformer_post_separate": {
        "model": {"pre_norm": False, "tie_embeddings": False, "label_smoothing": 0.1},
        "optimizer": {"weight_decay": 0.0, "clip_norm": 0.0},
    },
}


class Transformer(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        vocab_size, size = config["vocab_size"], config["embed_size"]
        layer = {
            "d_model": size,
            "nhead": config["num_heads"],
            "dim_feedforward": config["mlp_size"],
            "dropout": 0.0,
            "batch_first": True,
            "norm_first": config["pre_norm"],
        }
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(**layer) for _ in range(config["num_encoder_layers"])
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(**layer) for _ in range(config["num_decoder_layers"])
        )
        self.encoder_norm = nn.LayerNorm(size) if config["pre_norm"] else nn.Identity()
        self.decoder_norm = nn.LayerNorm(size) if config["pre_norm"] else nn.Identity()

        def table():
            return nn.Parameter(torch.randn(vocab_size, size) / math.sqrt(size))

        self.source_table = table()
        self.target_table = self.source_table if config["tie_embeddings"] else table()
        self.output_table = self.source_table if config["tie_embeddings"] else table()

        # Biases of 0 and scales of 1 would hide a parameter that is ignored or swapped.
        with torch.no_grad():
            for parameter in self.parameters():
                if parameter.ndim == 1:
                    parameter += 0.2 * torch.randn_like(parameter)

    def embed(self, table, ids):
        size = table.shape[1]
        features = torch.arange(size, dtype=torch.float64)
        angles = torch.arange(ids.shape[1])[:, None] / 10000 ** (2 * (features // 2) / size)
        positions = torch.where(features % 2 == 0, angles.sin(), angles.cos())
        return functional.embedding(ids, table) * math.sqrt(size) + positions.float()

    def forward(self, batch):
        source = pad([example["inputs"] for example in batch])
        target = pad([example["targets"] for example in batch])
        previous = pad([[PAD_ID, *example["targets"][:-1]] for example in batch])
        padding = source == PAD_ID
        future = torch.ones(target.shape[1], target.shape[1], dtype=torch.bool).triu(1)

        encoded = self.embed(self.source_table, source)
        for layer in self.encoder:
            encoded = layer(encoded, src_key_padding_mask=padding)
        encoded = self.encoder_norm(encoded)
        decoded = self.embed(self.target_table, previous)
        for layer in self.decoder:
            decoded = layer(decoded, encoded, tgt_mask=future, memory_key_padding_mask=padding)
        logits = self.decoder_norm(decoded) @ self.output_table.T
        return functional.cross_entropy(
            logits.flatten(0, 1),
            target.flatten(),
            ignore_index=PAD_ID,
            label_smoothing=self.config["label_smoothing"],
        )


def pad(rows):
    tensors = [torch.tensor(row) for row in rows]
    return nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=PAD_ID)


def export(model, read):
    """Applies `read` to each parameter, and gives the results Pentad's names and layouts."""
    config = model.config
    heads = (config["num_heads"], config["head_size"])
    place = "pre" if config["pre_norm"] else "post"
    arrays = {}

    def add_norm(name, norm):
        arrays[f"{name}/scale"] = read(norm.weight)
        arrays[f"{name}/bias"] = read(norm.bias)

    def add_attention(name, attention):
        kernels = read(attention.in_proj_weight).chunk(3)
        biases = read(attention.in_proj_bias).chunk(3)
        for role, kernel, bias in zip(("query", "key", "value"), kernels, biases, strict=True):
            arrays[f"{name}/{role}/kernel"] = kernel.T.unflatten(1, heads)
            arrays[f"{name}/{role}/bias"] = bias.unflatten(0, heads)
        arrays[f"{name}/out/kernel"] = read(attention.out_proj.weight).T.unflatten(0, heads)
        arrays[f"{name}/out/bias"] = read(attention.out_proj.bias)

    def add_mlp(name, layer):
        for role, linear in (("wi", layer.linear1), ("wo", layer.linear2)):
            arrays[f"{name}/{role}/kernel"] = read(linear.weight).T
            arrays[f"{name}/{role}/bias"] = read(linear.bias)

    if config["tie_embeddings"]:
        arrays["token_embedder/embedding"] = read(model.source_table)
    else:
        arrays["encoder/token_embedder/embedding"] = read(model.source_table)
        arrays["decoder/token_embedder/embedding"] = read(model.target_table)
        arrays["decoder/logits_dense/kernel"] = read(model.output_table).T
    for index, layer in enumerate(model.encoder):
        scope = f"encoder/layers_{index}"
        add_attention(f"{scope}/attention", layer.self_attn)
        add_mlp(f"{scope}/mlp", layer)
        add_norm(f"{scope}/{place}_attention_layer_norm", layer.norm1)
        add_norm(f"{scope}/{place}_mlp_layer_norm", layer.norm2)
    for index, layer in enumerate(model.decoder):
        scope = f"decoder/layers_{index}"
        add_attention(f"{scope}/self_attention", layer.self_attn)
        add_attention(f"{scope}/encoder_decoder_attention", layer.multihead_attn)
        add_mlp(f"{scope}/mlp", layer)
        add_norm(f"{scope}/{place}_self_attention_layer_norm", layer.norm1)
        add_norm(f"{scope}/{place}_cross_attention_layer_norm", layer.norm2)
        add_norm(f"{scope}/{place}_mlp_layer_norm", layer.norm3)
    if config["pre_norm"]:
        add_norm("encoder/encoder_norm", model.encoder_norm)
        add_norm("decoder/decoder_norm", model.decoder_norm)

    assert sum(a.numel() for a in arrays.values()) == sum(p.numel() for p in model.parameters())
    return {name: a.clone(memory_format=torch.contiguous_format) for name, a in arrays.items()}


def make_batches(vocab_size, batch_size):
    rng = random.Random(0)

    def sentence(length):
        # Low ids are commoner, as in text, which gives the model something to learn.
        ids = [EOS_ID + int((vocab_size - EOS_ID) ** rng.random()) for _ in range(length - 1)]
        return [*ids, EOS_ID]

    def example(source_length, target_length):
        return {"inputs": sentence(source_length), "targets": sentence(target_length)}

    def length():
        return rng.randint(1, MAX_LENGTH)

    batches = [[example(length(), length()) for _ in range(batch_size)] for _ in range(NUM_STEPS)]
    batches[0][:2] = [example(1, MAX_LENGTH), example(MAX_LENGTH, 1)]
    return batches


def train(model, settings, batches):
    """Returns the loss before each update."""
    parameters = list(model.parameters())
    optimizer = torch.optim.AdamW(
        [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
        ],
        lr=settings["learning_rate"],
        betas=(settings["beta1"], settings["beta2"]),
        eps=settings["epsilon"],
        weight_decay=settings["weight_decay"],
    )
    losses = []
    for batch in batches:
        optimizer.zero_grad()
        loss = model(batch)
        loss.backward()
        if settings["clip_norm"]:
            norm = nn.utils.clip_grad_norm_(parameters, settings["clip_norm"])
            assert norm > settings["clip_norm"], "the clip must take effect"
        optimizer.step()
        losses.append(loss.item())
    return losses


def write_golden(stem, size, variant):
    torch.manual_seed(0)
    config = size["model"] | variant["model"]
    adam = {"learning_rate": size["learning_rate"], "beta1": 0.9, "beta2": 0.98, "epsilon": 1e-9}
    optimizer = adam | variant["optimizer"]
    model = Transformer(config)
    batches = make_batches(config["vocab_size"], size["batch_size"])

    model(batches[0]).backward()
    arrays = {f"weights/{name}": a for name, a in export(model, lambda p: p.detach()).items()}
    arrays |= {f"gradients/{name}": a for name, a in export(model, lambda p: p.grad).items()}
    save_file(arrays, stem.with_suffix(".safetensors"))

    losses = train(model, optimizer, batches)
    record = {"model": config, "optimizer": optimizer, "losses": losses, "batches": batches}
    stem.with_suffix(".json").write_text(json.dumps(record) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="default for the tiny size: tests/golden")
    parser.add_argument("--size", choices=SIZES, default="tiny")
    args = parser.parse_args()
    if args.out is None and args.size != "tiny":
        parser.error(f"--size {args.size} is too large for tests/golden: give --out")
    out = args.out or Path(__file__).resolve().parents[1] / "golden"
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # Sums then do not depend on the number of cores.
    for name, variant in VARIANTS.items():
        write_golden(out / name, SIZES[args.size], variant)


if __name__ == "__main__":
    main()
