"""Decodes T5 with ONNX Runtime, for compare.py."""

from typing import Any

import numpy as np

from graph_search import Feed, serve
from telemetry import turn_off_telemetry
from translation_job import TranslationJob


class OnnxRuntime:
    def __init__(self, encoder: Any, decoder: Any) -> None:
        self.encoder, self.decoder = encoder, decoder
        self.source_names = [output.name for output in encoder.get_outputs()]
        self.past_names = [x.name for x in decoder.get_inputs() if x.name.startswith("past_")]
        self.output_names = [output.name for output in decoder.get_outputs()]

    def encode(self, feed: Feed) -> None:
        source = self.encoder.run(self.source_names, feed)
        self.source = dict(zip(self.source_names, source, strict=True))
        self.past = [np.ascontiguousarray(heads[:, :, :0]) for heads in source]

    def keep_lines(self, lines: np.ndarray) -> None:
        self.source = {name: heads[lines] for name, heads in self.source.items()}

    def step(self, feed: Feed, parents: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        if parents is not None:
            self.past = [heads[parents] for heads in self.past]
        feed = feed | self.source | dict(zip(self.past_names, self.past, strict=True))
        scores, tokens, *self.past = self.decoder.run(self.output_names, feed)
        return scores, tokens


def main() -> None:
    turn_off_telemetry()
    import onnxruntime

    job = TranslationJob.from_arguments()

    def load(stack: str) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = job.threads // job.workers
        options.enable_mem_pattern = False  # No two steps have the same shapes.
        if stack == "encoder":  # Its threads would spin on the cores that the decoder needs next.
            options.add_session_config_entry("session.force_spinning_stop", "1")
        path = f"{job.model}/{stack}.onnx"
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    encoder, decoder = load("encoder"), load("decoder")
    serve(job, lambda: OnnxRuntime(encoder, decoder))


if __name__ == "__main__":
    main()
