"""Trains and runs text-to-text Transformers.

A fault in your files or settings raises ValueError, and any other failure RuntimeError.
"""

from pentad import _core
from pentad._job import process_count, process_index
from pentad._model import Generation, Model, load
from pentad._pod import Pod
from pentad._settings import Gin
from pentad._train import Run, train

__version__ = _core.version()
__all__ = [
    "Generation",
    "Gin",
    "Model",
    "Pod",
    "Run",
    "load",
    "process_count",
    "process_index",
    "train",
]
