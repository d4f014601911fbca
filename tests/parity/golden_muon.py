"""Writes six steps of torch.optim.Muon, and of AdamW beside it, on given gradients."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file

STEPS = 6
SETTINGS = {"lr": 0.01, "weight_decay": 0.3}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    torch.manual_seed(0)
    shapes = {"wide": (8, 24), "tall": (24, 8), "table": (12, 8)}
    weights = {name: torch.nn.Parameter(torch.randn(shape)) for name, shape in shapes.items()}
    arrays = {f"before/{name}": weight.detach().clone() for name, weight in weights.items()}
    # The classical iteration, run until it has converged, in place of the tuned and rough one.
    muon = torch.optim.Muon(
        [weights["wide"], weights["tall"]],
        ns_coefficients=(15 / 8, -10 / 8, 3 / 8),
        ns_steps=12,
        adjust_lr_fn="match_rms_adamw",
        **SETTINGS,
    )
    adam = torch.optim.AdamW([weights["table"]], betas=(0.9, 0.98), eps=1e-9, **SETTINGS)
    for step in range(1, STEPS + 1):
        for name, weight in weights.items():
            weight.grad = torch.randn_like(weight) * 10.0 ** -(step % 2)
            arrays[f"gradient_{step}/{name}"] = weight.grad.clone()
        muon.step()
        adam.step()
    arrays |= {f"after/{name}": weight.detach() for name, weight in weights.items()}
    save_file(arrays, out / "muon.safetensors")


if __name__ == "__main__":
    main()
