"""Measures which of a T5 model's matrices int8 hurts most.

Rounds one kind of matrix at a time in transformers' model, as src/kernels/quantize.cc does, and
prints how far the next token's distribution moves along the model's own f32 translations.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

BLOCK, LEVELS, WEIGHT_NORM, ACTIVATION_NORM = 64, 127, 197, 161
Rounding = Callable[[torch.Tensor], torch.Tensor]


def rounded(x: torch.Tensor, peak: torch.Tensor, norm: torch.Tensor) -> torch.Tensor:
    scale = torch.maximum(peak / LEVELS, norm).clamp(min=1e-30)[..., None]
    return (x / scale).round() * scale


def largest_half_norm(x: torch.Tensor) -> torch.Tensor:
    return x.unflatten(-1, (-1, BLOCK // 2)).norm(dim=-1).amax(-1)


def round_weights(weights: torch.Tensor) -> torch.Tensor:
    return rounded(weights, weights.abs().amax(-1), largest_half_norm(weights) / WEIGHT_NORM)


def round_inputs(inputs: torch.Tensor) -> torch.Tensor:
    blocks = inputs.unflatten(-1, (-1, BLOCK))
    pairs = blocks.unflatten(-1, (2, 2, -1)).sum(-2).flatten(-2)
    peak = torch.maximum(blocks.abs().amax(-1), pairs.abs().amax(-1))
    return rounded(blocks, peak, largest_half_norm(blocks) / ACTIVATION_NORM).flatten(-2)


def unchanged(x: torch.Tensor) -> torch.Tensor:
    return x


def patch(layers: list[torch.nn.Linear], weights: Rounding, inputs: Rounding) -> None:
    for layer in layers:
        matrix = weights(layer.weight)
        layer.forward = lambda x, matrix=matrix: inputs(x) @ matrix.T


def kinds_of_matrix(model: torch.nn.Module) -> dict[str, list[torch.nn.Linear]]:
    kinds = defaultdict(list)
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            kind = re.sub(r"block\.\d+\.layer\.\d+\.|_\d$", "", name)
            kinds[re.sub(r"\.[qk]$", ".qk", re.sub(r"\.[vo]$", ".vo", kind))].append(layer)
    return kinds | {"all": [layer for layers in kinds.values() for layer in layers]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("english", type=Path, help="a file of sentences")
    parser.add_argument("--lines", type=int, default=24)
    args = parser.parse_args()
    torch.set_grad_enabled(False)
    lines = args.english.read_text().splitlines()
    lines = lines[:: max(1, len(lines) // args.lines)][: args.lines]
    model = AutoModelForSeq2SeqLM.from_pretrained(args.model).eval()
    batch = AutoTokenizer.from_pretrained(args.model)(
        [f"translate English to German: {line}" for line in lines],
        padding=True,
        return_tensors="pt",
    )
    outputs = model.generate(**batch, num_beams=1, max_new_tokens=32)

    def predict() -> torch.Tensor:
        logits = model(**batch, decoder_input_ids=outputs[:, :-1]).logits
        return logits[outputs[:, 1:] != 0].log_softmax(-1)

    exact = predict()
    print("KL divergence, in thousandths of a nat per token")
    print(f"{'':32} {'weights':>8} {'both':>8}")
    for kind, layers in kinds_of_matrix(model).items():
        print(f"{kind:32}", end="")
        for inputs in (unchanged, round_inputs):
            patch(layers, round_weights, inputs)
            print(f" {1e3 * (exact.exp() * (exact - predict())).sum(-1).mean():8.2f}", end="")
        print(flush=True)
        patch(layers, unchanged, unchanged)


if __name__ == "__main__":
    main()
