"""A Hugging Face T5 folder, read without PyTorch."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file


class T5Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        self.weights = load_file(folder / "model.safetensors")
        self.embed_size: int = self.config["d_model"]
        self.heads: int = self.config["num_heads"]
        self.head_size: int = self.config["d_kv"]
        self.encoder_layers: int = self.config["num_layers"]
        self.decoder_layers: int = self.config.get("num_decoder_layers", self.encoder_layers)
        self.epsilon: float = self.config["layer_norm_epsilon"]
        self.is_gated: bool = self.config.get("feed_forward_proj") == "gated-gelu"
        self.is_tied: bool = self.config.get("tie_word_embeddings", True)

    def __getitem__(self, layer: str) -> np.ndarray:
        """A matrix is [outputs, inputs]."""
        return self.weights[f"{layer}.weight"]

    def output_projection(self) -> np.ndarray:
        return self["shared"] * self.embed_size**-0.5 if self.is_tied else self["lm_head"]

    def bias_by_distance(self, stack: str) -> np.ndarray:
        """[heads, distances], from the farthest key before a query to the farthest after it."""
        table = self[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"]
        farthest = self.config.get("relative_attention_max_distance", 128)
        offsets = np.arange(-farthest, farthest + 1)
        looks_ahead = stack == "encoder"
        per_side = len(table) // 2 if looks_ahead else len(table)
        distances, exact = np.abs(offsets), per_side // 2
        spread = np.log2(np.maximum(distances, exact) / exact) / np.log2(farthest / exact)
        coarse = np.minimum(exact + (spread * (per_side - exact)).astype(int), per_side - 1)
        buckets = np.where(distances < exact, distances, coarse)
        if looks_ahead:
            buckets += per_side * (offsets > 0)
        return table[buckets].T
