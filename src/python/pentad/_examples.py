"""Turns a Python iterable of examples into a file, which is what a run can resume from."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Example = Sequence[str] | Mapping[str, object]


def _cache_folder() -> Path:
    if own := os.environ.get("PENTAD_CACHE_DIR"):
        return Path(own)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pentad"


def _plain(value: object) -> object:
    """For the scalars and arrays of NumPy and PyTorch."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}, which is neither text nor a number")


def _line(example: object, index: int) -> bytes:
    if isinstance(example, Mapping):
        record = dict(example)
    elif isinstance(example, Iterable) and not isinstance(example, str | bytes):
        fields = list(example)
        if len(fields) != 2:
            raise ValueError(f"example {index} has {len(fields)} items, but a pair has 2")
        record = {"inputs": fields[0], "targets": fields[1]}
    else:
        raise TypeError(f"example {index} is {type(example).__name__}, not a pair or a dict")
    try:
        return json.dumps(record, ensure_ascii=False, default=_plain).encode() + b"\n"
    except (TypeError, UnicodeEncodeError) as error:
        raise ValueError(f"example {index} cannot be used: {error}") from None


def write_examples(examples: Iterable[Example]) -> Path:
    """The same examples always give the same path, on every process of a job."""
    folder = _cache_folder() / "examples"
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        unfinished = Path(scratch, "examples")
        with unfinished.open("wb") as file:
            for index, example in enumerate(examples):
                line = _line(example, index)
                digest.update(line)
                file.write(line)
            if file.tell() == 0:
                raise ValueError("there are no examples. A generator can be read only once.")
        path = folder / f"{digest.hexdigest()[:32]}.jsonl"
        # An unchanged file keeps its tokens in the cache.
        return path if path.exists() else unfinished.replace(path)
