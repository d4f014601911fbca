"""Decodes T5 with OpenVINO, for compare.py."""

from typing import Any

import numpy as np

from graph_search import Feed, serve
from openvino_import import openvino
from translation_job import TranslationJob


class OpenVino:
    def __init__(self, encoder: Any, decoder: Any) -> None:
        self.encoder, self.decoder = encoder.create_infer_request(), decoder.create_infer_request()

    def give(self, feed: Feed) -> None:
        for name, array in feed.items():
            self.decoder.set_tensor(name, openvino.Tensor(array, shared_memory=True))

    def encode(self, feed: Feed) -> None:
        outputs = self.encoder.infer(feed, share_inputs=True, share_outputs=True)
        self.source = {port.any_name: heads for port, heads in outputs.items()}
        self.give(self.source)
        self.decoder.reset_state()

    def keep_lines(self, lines: np.ndarray) -> None:
        self.source = {name: heads[lines] for name, heads in self.source.items()}
        self.give(self.source)

    def step(self, feed: Feed, parents: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(len(feed["embedded"])) if parents is None else parents
        feed = feed | {"beam_idx": rows.astype(np.int32)}
        self.give(feed)
        scores, tokens = self.decoder.infer(share_outputs=True).to_tuple()
        return scores, tokens


def main() -> None:
    job = TranslationJob.from_arguments()
    config = {
        "PERFORMANCE_HINT": "THROUGHPUT" if job.workers > 1 else "LATENCY",
        "NUM_STREAMS": str(job.workers),
        "INFERENCE_NUM_THREADS": str(job.threads),
        "ENABLE_HYPER_THREADING": "YES",  # Or it may use fewer threads than it is given.
    } | job.options
    core = openvino.Core()
    encoder, decoder = (
        core.compile_model(f"{job.model}/{stack}.xml", "CPU", config)
        for stack in ("encoder", "decoder")
    )
    serve(job, lambda: OpenVino(encoder, decoder))


if __name__ == "__main__":
    main()
