"""The settings that ONNX Runtime, OpenVINO and llama.cpp are tried with on a row of T5."""

import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from contenders import PEERS, Conversation, peer_command
from conversions import converted
from translation_job import TranslationJob
from translators import Settings


@dataclass(frozen=True)
class T5Row:
    args: Namespace
    original: Path
    short_name: str
    int8: bool
    beam: int
    max_length: int

    def python(self) -> Path:
        return Path(self.args.runtimes, "bin", "python")

    def has(self, module: str) -> bool:
        """Finds it without importing it, which could send telemetry."""
        probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))"
        return self.python().exists() and subprocess.call([self.python(), "-c", probe]) == 0

    def converted(self, file_format: str, weights: str) -> Path:
        script = f"{file_format}_convert.py"
        return converted(
            self.args.cache / f"{file_format}-{self.short_name}-{weights}",
            lambda out: peer_command(script, self.original, out, weights, python=self.python()),
        )

    def settings(self, script: str, name: str, model: Path, **options: object) -> Settings:
        """With all threads on a batch and, if there are batches, with one on each thread."""
        threads, vocabulary = self.args.threads, str(self.original / "spiece.model")
        divisions = {1: name} | ({threads: f"{name}, a batch a thread"} if self.beam > 1 else {})
        settings: Settings = {}
        for workers, description in divisions.items():
            job = TranslationJob(
                str(model), vocabulary, self.beam, self.max_length, threads, workers, options
            )
            command = peer_command(script, json.dumps(asdict(job)), python=self.python())
            settings[description] = partial(Conversation, command)
        return settings


def onnx_runtime(row: T5Row) -> Settings:
    settings: Settings = {}
    for weights in ["int8-channels", "int8-blocks"] if row.int8 else ["f32"]:
        settings |= row.settings("onnx_worker.py", weights, row.converted("onnx", weights))
    return settings


def openvino(row: T5Row) -> Settings:
    """By default it takes bf16 where it can, and a cache of bytes, which the f32 rows rule out."""
    exact = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}
    candidates = {"f32": exact | {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}}
    if row.int8:
        candidates = {"its defaults": {}} | {
            f"inputs rounded in groups of {size}": exact | {"DYNAMIC_QUANTIZATION_GROUP_SIZE": size}
            for size in ("32", "128")
        }
    model = row.converted("openvino", "int8" if row.int8 else "f32")
    settings: Settings = {}
    for name, options in candidates.items():
        settings |= row.settings("openvino_worker.py", name, model, **options)
    return settings


def llama_cpp(row: T5Row) -> Settings:
    """In f32 its default cache of f16 is ruled out, as is flash attention, which rounds to f16."""
    model = row.converted("gguf", "int8" if row.int8 else "f32")
    start = partial(row.settings, "llama_worker.py")
    settings = start("an f32 cache", model, cache="f32", flash_attention=False)
    if row.int8:
        settings |= start("an f16 cache", model, cache="f16", flash_attention=False)
        settings |= start("flash attention", model, cache="f16", flash_attention=True)
    return settings


# By their names in --peers, with the modules that they need.
RUNTIMES: dict[str, tuple[str, Callable[[T5Row], Settings]]] = {
    "onnxruntime": ("onnxruntime", onnx_runtime),
    "openvino": ("openvino", openvino),
    "llama.cpp": ("llama_cpp", llama_cpp),
}


def runtime_settings(row: T5Row) -> dict[str, Settings]:
    """Of each runtime that is wanted and can run the row."""
    found = {}
    for peer, (module, settings) in RUNTIMES.items():
        if peer not in row.args.peers:
            continue
        if peer == "llama.cpp" and row.beam > 1:
            print(f"  {PEERS[peer]} is left out: it has no beam search.", file=sys.stderr)
        elif not row.has(module):
            print(
                f"  {PEERS[peer]} is left out: it is not in {row.args.runtimes}.", file=sys.stderr
            )
        else:
            found[PEERS[peer]] = settings(row)
    return found
