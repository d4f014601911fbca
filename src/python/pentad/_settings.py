"""Keyword arguments, which are the command line's flags with '_' for '-'."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Words = str | Sequence[str]


class DeviceSettings(TypedDict, total=False):
    backend: Literal["cpu", "xla", "reference"]
    threads: int
    plugin: PathLike
    devices: int
    coordinator_address: str
    process_count: int
    process_index: int


class GinSettings(TypedDict, total=False):
    gin: Mapping[str, object]  # Bindings, such as {"T5Model.dropout_rate": 0.0}.


class JobSettings(DeviceSettings, GinSettings, total=False):
    gin_file: Paths
    gin_search_paths: Paths
    precision: Literal["f32", "bf16", "f64"]
    model_parallel: int


class SearchSettings(GinSettings, total=False):
    beam: int
    batch_size: int
    max_length: int
    max_source_length: int
    search: Literal["beam", "t5x", "transformers", "sample"]
    length_penalty: float
    temperature: float
    top_k: int
    top_p: float
    seed: int
    n_best: int
    template: str
    labels: Words
    raw: bool
    sentences: bool
    truncate: bool
    min_length: int
    no_repeat_ngram: int
    repetition_penalty: float
    prefix: str
    ban: Words


class TranslateSettings(SearchSettings, total=False):
    source_language: str
    target_language: str
    glossary: Paths
    reuse: Paths
    source_column: str | int
    target_column: str | int
    format: Literal["text", "markdown", "html", "xliff", "po", "json", "srt", "vtt"]
    encoding: str


class LoadSettings(JobSettings, SearchSettings, total=False):
    step: int
    vocab: PathLike
    adapter: PathLike
    any_base: bool
    quantize: Literal["int8"]


class TrainSettings(JobSettings, total=False):
    init: PathLike
    preset: str
    lora: int
    lora_alpha: float
    lora_targets: Words
    objective: Literal["span-corruption", "prefix-lm", "lm", "ul2"]
    source_column: str | int
    target_column: str | int
    format: str
    header: Literal["yes", "no"]
    quotes: Literal["csv", "text"]
    encoding: str
    allow_dropped_rows: bool
    template: str
    labels: Words
    metric: Words
    steps: int
    epochs: float
    minutes: float
    stop_after: int
    batch_size: int
    micro_batches: int
    learning_rate: float
    seed: int
    log_every: int
    eval_every: int
    save_every: int
    patience: int
    best_by: str
    max_source_length: int
    max_target_length: int
    truncate: bool
    sentences: bool
    task: str
    split: str
    optimizer: str
    rematerialize: bool
    add_tokens: bool
    vocab: PathLike
    vocab_size: int
    zero: Literal[0, 1, 3]
    memory: float
    tfds_data_dir: PathLike


class Gin(str):
    """Text that a binding takes as gin, not as a string: Gin("@utils.DatasetConfig()")."""


def _word(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _literal(value: object) -> str:
    if isinstance(value, Gin):
        return value
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return repr(_word(value)) if isinstance(value, str | os.PathLike) else str(value)


def as_flags(settings: Mapping[str, object]) -> list[tuple[str, list[str]]]:
    """A setting that is None is left out."""
    flags: list[tuple[str, list[str]]] = []
    for name, value in settings.items():
        if name == "gin" and isinstance(value, Mapping):
            flags += [(f"gin.{key}", [_literal(item)]) for key, item in value.items()]
        elif isinstance(value, list | tuple):
            flags.append((name, [_word(item) for item in value]))
        elif value is not None:
            flags.append((name, [_word(value)]))
    return flags
