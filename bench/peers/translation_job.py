"""What compare.py asks of a peer that decodes T5, and how the peer answers."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sentencepiece

from recipe import EOS_ID

Ids = list[int]


@dataclass(frozen=True)
class TranslationJob:
    model: str  # The peer's own folder.
    vocabulary: str
    beam: int
    max_length: int
    threads: int
    workers: int  # Batches decoded at once, which share the threads.
    options: dict[str, Any]  # In the peer's own terms.

    @staticmethod
    def from_arguments() -> "TranslationJob":
        return TranslationJob(**json.loads(sys.argv[1]))

    def serve(self, translate: Callable[[list[Ids]], list[Ids]]) -> None:
        """Answers each JSON list of lines with one of their translations."""
        vocabulary = sentencepiece.SentencePieceProcessor(self.vocabulary)
        for request in sys.stdin:
            sources = [[*vocabulary.encode(line), EOS_ID] for line in json.loads(request)]
            # The model has rows for sentinels, which the vocabulary lacks.
            outputs = [[i for i in ids if i < len(vocabulary)] for ids in translate(sources)]
            print(json.dumps([vocabulary.decode(ids) for ids in outputs]), flush=True)
