"""Fetches models, and converts each once for every program."""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from contenders import output_of


def download(name: str) -> Path:
    from huggingface_hub import snapshot_download  # Not before telemetry has been turned off.

    patterns = ["*.json", "merges.txt", "spiece.model", "model.safetensors"]
    return Path(snapshot_download(name, allow_patterns=patterns))


def converted(folder: Path, command: Callable[[str], list[str]]) -> Path:
    if not folder.exists():
        unfinished = folder.with_name(folder.name + ".unfinished")
        output_of(command(str(unfinished)))
        unfinished.rename(folder)
    return folder


def converted_for_pentad(args: Namespace, model: Path, short_name: str, int8: bool) -> Path:
    flags = ["--to=pentad", *int8 * ["--quantize=int8"]]
    return converted(
        args.cache / f"pentad-{short_name}-{'int8' if int8 else 'f32'}",
        lambda out: [str(args.pentad), "convert", str(model), out, *flags],
    )


def converted_for_ctranslate2(
    args: Namespace, model: Path, short_name: str, int8: bool
) -> tuple[Path, str]:
    """Its folder, and its name for the precision."""
    ct2_type = "int8" if int8 else "float32"
    folder = converted(
        args.cache / f"ct2-{short_name}-{'int8' if int8 else 'f32'}",
        lambda out: [
            *(sys.executable, "-m", "ctranslate2.converters.transformers", f"--model={model}"),
            *(f"--output_dir={out}", f"--quantization={ct2_type}", "--force"),
        ],
    )
    return folder, ct2_type
