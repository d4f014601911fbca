"""Trains and runs text-to-text Transformers.

A fault in your files or settings raises ValueError, and any other failure RuntimeError.
"""

from pentad import _core
from pentad._job import process_count, process_index
from pentad._model import Doubt, Generation, Model, TranslationReport, load
from pentad._pod import Pod
from pentad._settings import Gin
from pentad._train import Run, train

__version__ = _core.version()
__all__ = [
    "Doubt",
    "Generation",
    "Gin",
    "Model",
    "Pod",
    "Run",
    "TranslationReport",
    "load",
    "process_count",
    "process_index",
    "train",
]
