"""Writes hf_weights/: one state dict as torch.save and safetensors store it, and what it means."""

import argparse
import json
from pathlib import Path

import torch
from safetensors.torch import save_file


def make_state_dict():
    torch.manual_seed(0)
    state = torch.nn.Sequential(torch.nn.Linear(3, 2)).state_dict()
    pool = torch.randn(300)
    state["shared"] = torch.randn(5, 4)
    state["tied"] = state["shared"]
    state["transposed"] = state["shared"].t()
    state["offset"] = pool[280:292].view(3, 4)
    state["strided"] = pool.view(5, 6, 10)[1:4, ::2, 3::3].permute(2, 0, 1)
    state["expanded"] = pool[7:10].expand(2, 3)
    state["scalar"] = pool[299]
    state["empty"] = torch.zeros(0, 3)
    state["parameter"] = torch.nn.Parameter(torch.randn(2))
    state["f16"] = torch.randn(4, 3).half()[1:].t()
    state["bf16"] = torch.randn(7).bfloat16()[2:]
    state["f64"] = torch.randn(2, dtype=torch.float64)
    state["i32 é"] = torch.tensor([-1, 70000], dtype=torch.int32)
    return state


def dense(state):
    return {name: tensor.detach().contiguous().clone() for name, tensor in state.items()}


def widened(state):
    halves = (torch.float16, torch.bfloat16)
    return dense({name: t.float() if t.dtype in halves else t for name, t in state.items()})


def write_shards(folder, state, file_name, save):
    folder.mkdir(exist_ok=True)
    stem, suffix = file_name.split(".")
    weight_map = {}
    for number in (1, 2):
        names = list(state)[number - 1 :: 2]
        file = f"{stem}-{number:05}-of-00002.{suffix}"
        save({name: state[name] for name in names}, folder / file)
        weight_map |= dict.fromkeys(names, file)
    index = {"metadata": {}, "weight_map": weight_map}
    (folder / f"{file_name}.index.json").write_text(json.dumps(index) + "\n")


def make_roundings():
    """Ties, their neighbours and random values, from below f16's subnormals to its largest."""
    scales = 2.0 ** torch.arange(-27, 15)
    ties = torch.outer(scales, 1 + torch.tensor([0, 2**-11, 3 * 2**-11, 2**-8, 3 * 2**-8, 0.5]))
    near = [ties, -ties.nextafter(ties * 2), ties.nextafter(ties / 2), ties * torch.rand_like(ties)]
    edges = torch.tensor([0.0, -0.0, 65504, 65519.996, torch.inf, -torch.inf, 1e-40])
    values = torch.cat([*(part.flatten() for part in near), edges])
    return {"f32": values, "f16": values.half(), "bf16": values.bfloat16()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "golden")
    out = parser.parse_args().out / "hf_weights"
    out.mkdir(parents=True, exist_ok=True)
    state = make_state_dict()
    save_file(widened(state), out / "expected.safetensors")
    save_file(make_roundings(), out / "roundings.safetensors")
    torch.save(state, out / "zip.bin")
    torch.save(state, out / "protocol_4.bin", pickle_protocol=4)
    torch.save(state, out / "legacy.bin", _use_new_zipfile_serialization=False)
    torch.save(torch.nn.Linear(1, 1), out / "module.bin")
    torch.save({"ids": torch.arange(2)}, out / "i64.bin")
    torch.save({"model": {"w": torch.zeros(1)}}, out / "nested.bin")
    torch.save({"w": torch.zeros(1).expand(1 << 40)}, out / "huge.bin")
    write_shards(out / "torch_shards", state, "pytorch_model.bin", torch.save)
    write_shards(out / "safetensors_shards", dense(state), "model.safetensors", save_file)


if __name__ == "__main__":
    main()
