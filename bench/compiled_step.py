"""What the CUDA compiler makes of Pentad's programs for an H100, beside JAX's. Nothing is timed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PEER = Path(__file__).resolve().parent / "peers" / "jax_lowered_step.py"
LAYERS, ROWS, SOURCE, TARGET = 2, 32, 512, 128
NO_VALIDATION = "--gin.PairData.validation_size=0"


def checked(
    pentad: str,
    *flags: str,
    size: str = "base",
    rows: int = ROWS,
    target: int = TARGET,
    layers: int = LAYERS,
) -> Any:
    command = [pentad, "check", "--target", "gpu", "--json", "--preset", f"t5-1.1-{size}"]
    command += [f"--gin.T5Model.num_{stack}_layers={layers}" for stack in ("encoder", "decoder")]
    command += ["--batch-size", str(rows), "--max-source-length", str(SOURCE)]
    return json.loads(
        subprocess.check_output([*command, "--max-target-length", str(target), *flags])
    )


def of_jax(pentad: str, *flags: str) -> dict[str, int]:
    with tempfile.NamedTemporaryFile(suffix=".mlir") as program:
        shape = map(str, (LAYERS, ROWS, SOURCE, TARGET))
        state = int(subprocess.check_output([sys.executable, PEER, program.name, *shape, *flags]))
        compiler = Path(pentad).parent / "bench" / "compile_for_gpu"
        cost: dict[str, int] = json.loads(subprocess.check_output([compiler, program.name]))
    return cost | {"memory_bytes": state + cost["temporary_bytes"]}


def show_training(pentad: str) -> None:
    print(f"T5 1.1 base's widths, {LAYERS} + {LAYERS} layers, {ROWS} x {SOURCE} x {TARGET}.\n")
    print("| Dropout | Program | Kernels | GiB moved | MiB | Pentad's bytes | Pentad's memory |")
    print("|---|---|--:|--:|--:|--:|--:|")
    peers = {
        "JAX, packed": [],
        "JAX, not packed": ["--unpacked"],
        "JAX with cuDNN, packed": ["--cudnn"],
    }
    for rate in ("0", "0.1"):
        ours = checked(pentad, NO_VALIDATION, f"--gin.T5Model.dropout_rate={rate}")["compiled"]
        for name, flags in {"Pentad, packed or not": None, **peers}.items():
            cost = ours if flags is None else of_jax(pentad, "--dropout", rate, *flags)
            cells = [
                rate,
                name,
                f"{cost['kernels']:,}",
                f"{cost['bytes_moved'] / 2**30:.1f}",
                f"{cost['memory_bytes'] / 2**20:,.0f}",
            ]
            cells += [
                "" if flags is None else f"{ours[key] / cost[key]:.2f}"
                for key in ("bytes_moved", "memory_bytes")
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


def show_decoding(pentad: str) -> None:
    step = checked(pentad, "--gin.Decoding.batch_size=256", rows=1, target=512)["programs"][-1]
    # A step uses the decoder's products, other than those that filled the encoder's caches.
    width, mlp, words = 768, 2048, 32128
    weights = LAYERS * (6 * width * width + 3 * width * mlp) + width * words
    least = 2 * (weights + LAYERS * 4 * 256 * 512 * width)
    print(
        f"A decoding step of 256 rows of 512 moves {step['bytes_moved'] / least:.2f} times "
        "its weights and live cache."
    )


def show_zero(pentad: str) -> None:
    peaks = [
        checked(
            pentad, NO_VALIDATION, "--devices", "8", "--zero", zero, size="xl", rows=8, layers=4
        )["compiled"]["memory_bytes"]
        for zero in ("0", "3")
    ]
    print(
        f"XL's widths with 4 + 4 layers and a row on each of 8 devices peak at "
        f"{peaks[0] / 2**20:,.0f} MiB, and at {peaks[1] / 2**20:,.0f} with ZeRO 3: "
        f"{peaks[1] / peaks[0]:.2f} of it."
    )


def show_experts(pentad: str) -> None:
    one, eight = (
        checked(pentad, NO_VALIDATION, f"--gin.T5Model.num_experts={count}")["programs"][0][
            "bytes_moved"
        ]
        for count in (1, 8)
    )
    print(f"Eight experts move {eight / one:.2f} times the bytes of one, weights included.")


def main() -> None:
    rows = {
        "training": show_training,
        "decoding": show_decoding,
        "zero": show_zero,
        "experts": show_experts,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", default="build/pentad")
    parser.add_argument(
        "--rows", type=lambda text: text.split(","), default=[*rows], help=",".join(rows)
    )
    args = parser.parse_args()
    if unknown := set(args.rows) - set(rows):
        parser.error(f"there is no row {', '.join(unknown)}")
    os.environ["JAX_PLATFORMS"] = "cpu"
    print("Compiled for an H100, and not timed.")
    for name in args.rows:
        print()
        rows[name](args.pentad)


if __name__ == "__main__":
    main()
