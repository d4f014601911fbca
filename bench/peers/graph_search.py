"""Greedy and beam search over the graphs of t5_graphs.py, whichever runtime runs them."""

import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np

from corpus import pad_rows
from recipe import EOS_ID, PAD_ID
from translation_job import Ids, TranslationJob

Feed = dict[str, np.ndarray]
MASKED = np.float32(-1e9)
MOST_LINES = 32


class Runtime(Protocol):
    """Holds the caches of one batch."""

    def encode(self, feed: Feed) -> None: ...
    def keep_lines(self, lines: np.ndarray) -> None: ...
    def step(self, feed: Feed, parents: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The best scores and tokens. Each row continues its parent in the last step, or itself."""


class Search:
    def __init__(self, job: TranslationJob, runtime: Runtime) -> None:
        self.job, self.runtime = job, runtime
        folder = Path(job.model)
        self.embeddings = np.asarray(np.load(folder / "embeddings.npy", mmap_mode="r"))
        self.encoder_bias = np.load(folder / "encoder_bias.npy")
        self.decoder_bias = bias_at(
            np.load(folder / "decoder_bias.npy"), np.arange(1 - job.max_length, 1)
        )[None, :, None]

    def encode(self, sources: list[Ids]) -> np.ndarray:
        """Returns the bias that hides the padding."""
        ids = np.array(pad_rows(sources))
        positions = np.arange(ids.shape[1])
        is_padding = positions >= np.array([[len(source)] for source in sources])
        padding = (is_padding * MASKED)[:, None, None]
        bias = bias_at(self.encoder_bias, positions - positions[:, None]) + padding
        self.runtime.encode({"embedded": self.embeddings[ids], "bias": bias})
        return padding

    def feed(self, last: np.ndarray, position: int, padding: np.ndarray, count: int) -> Feed:
        return {
            "embedded": self.embeddings[last],
            "bias": self.decoder_bias[..., -1 - position :].copy(),
            "padding": padding.repeat(last.shape[1], axis=2),
            "count": np.array([count]),
        }

    def greedy(self, source: Ids) -> Ids:
        padding, output = self.encode([source]), [PAD_ID]
        for position in range(self.job.max_length):
            feed = self.feed(np.array([output[-1:]]), position, padding, 1)
            token = self.runtime.step(feed, None)[1].item()
            if token == EOS_ID:
                break
            output.append(token)
        return output[1:]

    def beam(self, sources: list[Ids]) -> list[Ids]:
        """As in CTranslate2, a line leaves the batch once it has a beam's worth of endings."""
        width, padding, parents = self.job.beam, self.encode(sources), None
        endings: list[list[tuple[float, Ids]]] = [[] for _ in sources]
        lines = np.arange(len(sources))
        written = np.full((len(sources), 1, 1), PAD_ID)  # [lines, hypotheses, positions]
        totals = np.zeros((len(sources), 1), np.float32)
        for position in range(self.job.max_length):
            count = width + 1  # Enough to fill the beam, if one of them ends.
            feed = self.feed(written[..., -1], position, padding, count)
            scores, tokens = self.runtime.step(feed, parents)
            rows = np.arange(len(lines))[:, None]
            scores = (totals[..., None] + scores).reshape(len(lines), -1)
            ranking = np.argsort(-scores, kind="stable")
            scores, tokens = scores[rows, ranking], tokens.reshape(len(lines), -1)[rows, ranking]
            origins = ranking // count
            extended = np.concatenate([written[rows, origins], tokens[..., None]], axis=-1)

            ends = (tokens == EOS_ID) | (position + 1 == self.job.max_length)
            penalty = ((6 + position) / 6) ** 0.6  # Pentad's, so that the outputs can be compared.
            for row, rank in np.argwhere(ends[:, :width]):
                ids = [token for token in extended[row, rank, 1:].tolist() if token != EOS_ID]
                endings[lines[row]].append((scores[row, rank] / penalty, ids))
            going = np.flatnonzero([len(endings[line]) < width for line in lines])
            if len(going) == 0:
                break
            if len(going) < len(lines):
                self.runtime.keep_lines(going)
            live = going[:, None], np.argsort(ends[going], kind="stable")[:, :width]
            parents = (live[0] * written.shape[1] + origins[live]).ravel()
            written, totals = extended[live], scores[live]
            lines, padding = lines[going], padding[going]
        return [max(found)[1] for found in endings]

    def translate(self, sources: list[Ids]) -> list[Ids]:
        return self.beam(sources) if self.job.beam > 1 else list(map(self.greedy, sources))


def bias_at(bias_by_distance: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    farthest = bias_by_distance.shape[1] // 2
    return bias_by_distance.take(offsets.clip(-farthest, farthest) + farthest, axis=1)


def serve(job: TranslationJob, new_runtime: Callable[[], Runtime]) -> None:
    idle: queue.SimpleQueue[Search] = queue.SimpleQueue()
    for _ in range(job.workers):
        idle.put(Search(job, new_runtime()))
    pool = ThreadPoolExecutor(job.workers)

    def translate_batch(sources: list[Ids]) -> list[Ids]:
        search = idle.get()
        try:
            return search.translate(sources)
        finally:
            idle.put(search)

    def translate(sources: list[Ids]) -> list[Ids]:
        # Lines of like length share a batch. Several workers need several batches each, the
        # longest first, to finish together.
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        share = max(8, len(sources) // (3 * job.workers)) if job.workers > 1 else MOST_LINES
        size = min(MOST_LINES, share)
        batches = [[sources[i] for i in order[at : at + size]] for at in range(0, len(order), size)]
        done = (pool.map if job.workers > 1 else map)(translate_batch, batches)
        outputs = dict(zip(order, (ids for batch in done for ids in batch), strict=True))
        return [outputs[index] for index in range(len(sources))]

    job.serve(translate)
