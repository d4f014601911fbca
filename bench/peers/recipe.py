"""The model sizes and optimiser settings that every peer shares with Pentad's presets."""

from dataclasses import dataclass

PAD_ID = 0  # Also the decoder's first input.
EOS_ID = 1
UNKNOWN_ID = 2

MAX_POSITIONS = 1024
LAYER_NORM_EPSILON = 1e-5

ADAM_BETAS = (0.9, 0.98)
ADAM_EPSILON = 1e-9
WEIGHT_DECAY = 0.01  # On matrices and embeddings only.
CLIP_NORM = 1.0


@dataclass(frozen=True)
class ModelConfig:
    embed_size: int
    num_heads: int
    mlp_size: int
    num_layers: int  # In each stack.
    pre_norm: bool
    dropout_rate: float = 0.1
    label_smoothing: float = 0.1
    vocab_size: int = 8000  # One table serves the source, the target and the logits.


PRESETS = {
    "transformer-tutorial": ModelConfig(
        embed_size=128, num_heads=8, mlp_size=512, num_layers=4, pre_norm=True
    ),
    "transformer-base": ModelConfig(
        embed_size=512, num_heads=8, mlp_size=2048, num_layers=6, pre_norm=False
    ),
    "transformer-big": ModelConfig(
        embed_size=1024, num_heads=16, mlp_size=4096, num_layers=6, pre_norm=False, dropout_rate=0.3
    ),
}
