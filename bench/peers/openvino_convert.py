"""Writes a Hugging Face T5 as OpenVINO's models, with the decoder's cache as their state."""

import sys
from pathlib import Path

import numpy as np

from openvino_import import openvino, ops
from t5_checkpoint import T5Checkpoint
from t5_graphs import Value, write_graphs

HEADS_FIRST = [0, 2, 1, 3]


def compressed(matrix: np.ndarray) -> Value:
    """As NNCF compresses by default: bytes, with a scale and a zero for each output."""
    lowest = np.minimum(matrix.min(axis=1, keepdims=True), 0)
    scales = np.maximum(matrix.max(axis=1, keepdims=True) - lowest, 1e-30) / 255
    zeros = np.rint(-lowest / scales)
    levels = np.clip(np.rint(matrix / scales) + zeros, 0, 255)
    levels, zeros = (ops.convert(ops.constant(x.astype(np.uint8)), "f32") for x in (levels, zeros))
    return ops.multiply(ops.subtract(levels, zeros), ops.constant(scales))


class OpenVinoGraph:
    def __init__(self, t5: T5Checkpoint, int8: bool) -> None:
        self.t5, self.int8 = t5, int8
        self.inputs: dict[str, Value] = {}
        self.assignments: list[Value] = []

    def input(self, name: str, shape: list[int], dtype: type = np.float32) -> Value:
        if name not in self.inputs:
            self.inputs[name] = ops.parameter(shape, dtype, name=name)
            self.inputs[name].output(0).set_names({name})
        return self.inputs[name]

    def linear(self, x: Value, matrix: np.ndarray) -> Value:
        return ops.matmul(x, compressed(matrix) if self.int8 else ops.constant(matrix), False, True)

    def split_in_three(self, x: Value) -> list[Value]:
        return list(ops.split(x, 2, 3).outputs())

    def rms_norm(self, x: Value, scale: np.ndarray) -> Value:
        """In the form that the processor's plugin fuses."""
        mean_square = ops.reduce_mean(ops.power(x, np.float32(2)), [-1], keep_dims=True)
        root = ops.sqrt(ops.add(mean_square, np.float32(self.t5.epsilon)))
        normed = ops.multiply(x, ops.power(root, np.float32(-1)))
        return ops.multiply(ops.constant(scale[None, None]), normed)

    def add(self, x: Value, y: Value) -> Value:
        return ops.add(x, y)

    def multiply(self, x: Value, y: Value) -> Value:
        return ops.multiply(x, y)

    def relu(self, x: Value) -> Value:
        return ops.relu(x)

    def gelu(self, x: Value) -> Value:
        return ops.gelu(x, "tanh")

    def split_heads(self, x: Value) -> Value:
        heads = ops.reshape(x, [0, 0, self.t5.heads, self.t5.head_size], True)
        return ops.transpose(heads, HEADS_FIRST)

    def attention(self, query: Value, key: Value, value: Value, bias: Value) -> Value:
        scale = ops.constant(np.float32(1))
        return ops.scaled_dot_product_attention(query, key, value, bias, scale)

    def attend(self, query: Value, key_heads: Value, value_heads: Value, bias: Value) -> Value:
        mixed = self.attention(self.split_heads(query), key_heads, value_heads, bias)
        width = self.t5.heads * self.t5.head_size
        return ops.reshape(ops.transpose(mixed, HEADS_FIRST), [0, 0, width], True)

    def appended_to_cache(self, new: Value) -> Value:
        """The plugin fuses this with attention, and then reorders hypotheses without copying."""
        heads, size = self.t5.heads, self.t5.head_size
        parents = self.input("beam_idx", [-1], np.int32)
        description = openvino.op.util.VariableInfo()
        description.variable_id = f"cache{len(self.assignments)}"
        description.data_shape = openvino.PartialShape([-1, heads, -1, size])
        description.data_type = openvino.Type.f32
        variable = openvino.op.util.Variable(description)
        empty_shape = ops.concat([ops.shape_of(parents), ops.constant([heads, 0, size])], 0)
        past = ops.read_value(ops.broadcast(ops.constant(np.float32(0)), empty_shape), variable)
        present = ops.concat([ops.gather(past, parents, 0), new], 2)
        self.assignments.append(ops.assign(present, variable))
        return present

    def attend_to_past(self, query: Value, key: Value, value: Value, bias: Value) -> Value:
        heads, size = self.t5.heads, self.t5.head_size
        query, key, value = (
            ops.reshape(x, [-1, heads, 1, size], False) for x in (query, key, value)
        )
        key, value = self.appended_to_cache(key), self.appended_to_cache(value)
        lines_and_beam = ops.gather(ops.shape_of(self.inputs["embedded"]), [0, 1], 0)
        shape = ops.concat([lines_and_beam, ops.constant([heads * size])], 0)
        return ops.reshape(self.attention(query, key, value, bias), shape, False)

    def likeliest(self, logits: Value) -> list[Value]:
        count = ops.squeeze(self.input("count", [1], np.int64), 0)
        best = ops.topk(logits, count, -1, "max", "value")
        # The likeliest token's probability gives the divisor. LogSoftmax has no fast kernel.
        top = ops.reduce_max(ops.softmax(logits, 2), [2], keep_dims=True)
        offset = ops.subtract(ops.log(top), ops.gather(best.output(0), [0], 2))
        return [ops.add(best.output(0), offset), best.output(1)]

    def save(self, outputs: dict[str, Value], stem: Path) -> None:
        results = [ops.result(x) for x in outputs.values()]
        model = openvino.Model(results, self.assignments, list(self.inputs.values()))
        for output, name in zip(model.outputs, outputs, strict=True):
            output.set_names({name})
        openvino.save_model(model, stem.with_suffix(".xml"), compress_to_fp16=False)


def main() -> None:
    original, folder, weights = sys.argv[1:]
    write_graphs(Path(original), Path(folder), lambda t5: OpenVinoGraph(t5, weights == "int8"))


if __name__ == "__main__":
    main()
