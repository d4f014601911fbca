"""Running a trained model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Unpack, overload

from pentad import _core, _job
from pentad._arrays import Array, array_over
from pentad._settings import LoadSettings, PathLike, SearchSettings, TranslateSettings, as_flags


@dataclass(frozen=True)
class Generation:
    texts: list[str]  # The best first; as many as `n_best`.
    scores: list[float]
    input_tokens_cut: int
    hit_length_limit: bool
    flags: list[str] = field(default_factory=list)  # Reasons to review the best text.
    probabilities: dict[str, float] = field(default_factory=dict)  # Of a model with labels.


@dataclass(frozen=True)
class Doubt:
    """A segment of a document, with the reasons to review its translation."""

    file: str
    line: int
    source: str
    translation: str
    flags: list[str]


@dataclass(frozen=True)
class TranslationReport:
    files: int
    files_done_before: int
    translated: int  # Segments, like `reused`.
    reused: int
    review: list[Doubt]  # The worst first.


def _listed(texts: str | Iterable[str]) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise TypeError(f"text {index} is {type(text).__name__}, not str")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(f"text {index} is not valid Unicode: {error.reason}") from None
    return listed


class Model:
    """What `load` gives. One text gives one result, and several give a list, which is faster.

    Inputs go through the model's template. Other threads run while it works, and Ctrl+C stops it.
    """

    def __init__(self, model: PathLike, **settings: Unpack[LoadSettings]) -> None:
        _job.show_packages()
        self._model = _core.Model(os.fsdecode(model), as_flags(settings))
        _job.stay_to_the_end()

    @overload
    def generate(self, inputs: str, **settings: Unpack[SearchSettings]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, inputs: Iterable[str], **settings: Unpack[SearchSettings]) -> list[str]: ...
    def generate(
        self, inputs: str | Iterable[str], **settings: Unpack[SearchSettings]
    ) -> str | list[str]:
        """The best output for each input, as `pentad infer` gives it."""
        if (settings.get("n_best") or 1) > 1:
            raise ValueError("generate gives one output for each input. Use search for n_best.")
        texts = [result.texts[0] for result in self.search(_listed(inputs), **settings)]
        return texts[0] if isinstance(inputs, str) else texts

    @overload
    def search(self, inputs: str, **settings: Unpack[SearchSettings]) -> Generation: ...  # type: ignore[overload-overlap]
    @overload
    def search(
        self, inputs: Iterable[str], **settings: Unpack[SearchSettings]
    ) -> list[Generation]: ...
    def search(
        self, inputs: str | Iterable[str], **settings: Unpack[SearchSettings]
    ) -> Generation | list[Generation]:
        """As `generate`, with the `n_best` outputs, their scores, flags and probabilities."""
        results = [
            Generation(
                one.texts,
                one.scores,
                one.input_tokens_cut,
                one.hit_length_limit,
                one.flags,
                one.probabilities,
            )
            for one in self._model.generate(_listed(inputs), as_flags(settings))
        ]
        return results[0] if isinstance(inputs, str) else results

    def translate(
        self, document: PathLike, output: PathLike, **settings: Unpack[TranslateSettings]
    ) -> TranslationReport:
        """Translates a document, or a folder of them, as `pentad translate` does.

        If a file of a folder fails, the others are translated before ValueError is raised.
        """
        done = self._model.translate(os.fsdecode(document), os.fsdecode(output), as_flags(settings))
        if done.failures:
            raise ValueError("\n".join(done.failures))
        review = [
            Doubt(one.file, one.line, one.source, one.translation, one.flags) for one in done.review
        ]
        return TranslationReport(
            done.files, done.files_done_before, done.translated, done.reused, review
        )

    @overload
    def score(self, inputs: str, targets: str) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, inputs: Iterable[str], targets: Iterable[str]) -> list[float]: ...
    def score(
        self, inputs: str | Iterable[str], targets: str | Iterable[str]
    ) -> float | list[float]:
        """log p(target | input) for each pair, the end token included."""
        scores = self._model.score(_listed(inputs), _listed(targets))
        return scores[0] if isinstance(inputs, str) else scores

    @overload
    def encode(self, inputs: str) -> Array: ...
    @overload
    def encode(self, inputs: Iterable[str]) -> list[Array]: ...
    def encode(self, inputs: str | Iterable[str]) -> "Array | list[Array]":
        """The encoder's output for each input: float32 [tokens, width]. It needs NumPy."""
        states = [
            array_over(one.values(), "float32", (-1, one.width))
            for one in self._model.encode(_listed(inputs))
        ]
        return states[0] if isinstance(inputs, str) else states

    def tokenize(self, text: str) -> list[int]:
        """With neither the template nor the end token."""
        return self._model.tokenize(*_listed([text]))

    def detokenize(self, ids: Iterable[int]) -> str:
        return self._model.detokenize([int(one) for one in ids])


def load(model: PathLike, **settings: Unpack[LoadSettings]) -> Model:
    """Opens a Pentad, Hugging Face, PEFT or T5X folder, or a Hugging Face name."""
    return Model(model, **settings)
