"""T5's encoder and its decoder's step, in terms that ONNX Runtime and OpenVINO both have fused.

Optimum's exporters need older versions of transformers, and its search is slower: it copies the
source's keys for each hypothesis, and decodes finished lines until the whole batch ends.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from t5_checkpoint import T5Checkpoint

Value = Any  # Whatever a runtime's graphs are made of.


class Graph(Protocol):
    """Activations are [lines, positions or hypotheses, features]. A size of -1 varies."""

    def input(self, name: str, shape: list[int]) -> Value: ...
    def linear(self, x: Value, matrix: np.ndarray) -> Value: ...
    def split_in_three(self, x: Value) -> list[Value]: ...
    def rms_norm(self, x: Value, scale: np.ndarray) -> Value: ...
    def add(self, x: Value, y: Value) -> Value: ...
    def multiply(self, x: Value, y: Value) -> Value: ...
    def relu(self, x: Value) -> Value: ...
    def gelu(self, x: Value) -> Value: ...
    def split_heads(self, x: Value) -> Value: ...
    def attend(self, query: Value, key_heads: Value, value_heads: Value, bias: Value) -> Value: ...
    def attend_to_past(self, query: Value, key: Value, value: Value, bias: Value) -> Value: ...
    def likeliest(self, logits: Value) -> list[Value]:
        """The log probabilities and ids of as many tokens as the input `count` asks for."""

    def save(self, outputs: dict[str, Value], stem: Path) -> None: ...


def project_thrice(graph: Graph, t5: T5Checkpoint, layer: str, x: Value) -> list[Value]:
    matrix = np.concatenate([t5[f"{layer}.SelfAttention.{part}"] for part in "qkv"])
    return graph.split_in_three(graph.linear(graph.rms_norm(x, t5[f"{layer}.layer_norm"]), matrix))


def feed_forward(graph: Graph, t5: T5Checkpoint, layer: str, x: Value) -> Value:
    normed, dense = graph.rms_norm(x, t5[f"{layer}.layer_norm"]), f"{layer}.DenseReluDense"
    if t5.is_gated:
        gate = graph.gelu(graph.linear(normed, t5[f"{dense}.wi_0"]))
        hidden = graph.multiply(gate, graph.linear(normed, t5[f"{dense}.wi_1"]))
    else:
        hidden = graph.relu(graph.linear(normed, t5[f"{dense}.wi"]))
    return graph.add(x, graph.linear(hidden, t5[f"{dense}.wo"]))


def encoder(graph: Graph, t5: T5Checkpoint) -> dict[str, Value]:
    """Gives the keys and values that each layer of the decoder attends to."""
    x = graph.input("embedded", [-1, -1, t5.embed_size])
    bias = graph.input("bias", [-1, t5.heads, -1, -1])
    for index in range(t5.encoder_layers):
        layer = f"encoder.block.{index}.layer"
        query, key, value = project_thrice(graph, t5, f"{layer}.0", x)
        mixed = graph.attend(query, graph.split_heads(key), graph.split_heads(value), bias)
        x = graph.add(x, graph.linear(mixed, t5[f"{layer}.0.SelfAttention.o"]))
        x = feed_forward(graph, t5, f"{layer}.1", x)
    x = graph.rms_norm(x, t5["encoder.final_layer_norm"])
    return {
        f"source_{part}{index}": graph.split_heads(
            graph.linear(x, t5[f"decoder.block.{index}.layer.1.EncDecAttention.{part}"])
        )
        for index in range(t5.decoder_layers)
        for part in "kv"
    }


def decoder_step(graph: Graph, t5: T5Checkpoint) -> dict[str, Value]:
    """A line's hypotheses are so many queries of one copy of its source's keys."""
    x = graph.input("embedded", [-1, -1, t5.embed_size])
    bias = graph.input("bias", [1, t5.heads, 1, -1])
    padding = graph.input("padding", [-1, 1, -1, -1])
    for index in range(t5.decoder_layers):
        layer = f"decoder.block.{index}.layer"
        query, key, value = project_thrice(graph, t5, f"{layer}.0", x)
        mixed = graph.attend_to_past(query, key, value, bias)
        x = graph.add(x, graph.linear(mixed, t5[f"{layer}.0.SelfAttention.o"]))
        key, value = (
            graph.input(f"source_{part}{index}", [-1, t5.heads, -1, t5.head_size]) for part in "kv"
        )
        normed = graph.rms_norm(x, t5[f"{layer}.1.layer_norm"])
        query = graph.linear(normed, t5[f"{layer}.1.EncDecAttention.q"])
        mixed = graph.attend(query, key, value, padding)
        x = graph.add(x, graph.linear(mixed, t5[f"{layer}.1.EncDecAttention.o"]))
        x = feed_forward(graph, t5, f"{layer}.2", x)
    x = graph.rms_norm(x, t5["decoder.final_layer_norm"])
    scores, tokens = graph.likeliest(graph.linear(x, t5.output_projection()))
    return {"scores": scores, "tokens": tokens}


def write_graphs(original: Path, folder: Path, new_graph: Callable[[T5Checkpoint], Graph]) -> None:
    t5 = T5Checkpoint(original)
    folder.mkdir(exist_ok=True)
    for stack, build in (("encoder", encoder), ("decoder", decoder_step)):
        graph = new_graph(t5)
        graph.save(build(graph, t5), folder / stack)
        np.save(folder / f"{stack}_bias.npy", t5.bias_by_distance(stack))
    # Outside the graphs, which would each hold a copy.
    np.save(folder / "embeddings.npy", t5["shared"])
