"""Writes a Hugging Face T5 as ONNX graphs of ONNX Runtime's fused operators."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from t5_checkpoint import T5Checkpoint
from t5_graphs import write_graphs

FUSED = "com.microsoft"
BLOCK_SIZE = 128
INT8_ACCURACY_LEVEL = 4  # MatMulNBits then rounds its input too, and multiplies integers.


def rounded(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers from -127 to 127, and a scale for each run of the last axis."""
    scales = np.maximum(np.abs(matrix).max(axis=-1), 1e-30) / 127
    return np.rint(matrix / scales[..., None]), scales


class OnnxGraph:
    def __init__(self, t5: T5Checkpoint, weights: str) -> None:
        self.t5, self.weights = t5, weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.caches: dict[str, str] = {}

    def node(
        self, kind: str, *inputs: str | np.ndarray, results: int = 1, **attributes: object
    ) -> list[str]:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [f"{kind}_{len(self.nodes)}_{index}" for index in range(results)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        return self.node(kind, *inputs, results=1, **attributes)[0]

    def constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def input(self, name: str, shape: list[int]) -> str:
        sizes = [None if size < 0 else size for size in shape]
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes))
        return name

    def linear(self, x: str, matrix: np.ndarray) -> str:
        if self.weights == "f32":
            return self.op("MatMul", x, matrix.T)
        if self.weights == "int8-channels":  # What its quantize_dynamic makes.
            levels, scales = rounded(matrix)
            return self.op(
                "DynamicQuantizeMatMul", x, levels.astype(np.int8).T, scales, domain=FUSED
            )
        outputs, inputs = matrix.shape
        levels, scales = rounded(matrix.reshape(outputs, -1, BLOCK_SIZE))
        return self.op(
            "MatMulNBits",
            *(x, (levels + 128).astype(np.uint8), scales),
            domain=FUSED,
            K=inputs,
            N=outputs,
            bits=8,
            block_size=BLOCK_SIZE,
            accuracy_level=INT8_ACCURACY_LEVEL,
        )

    def split_in_three(self, x: str) -> list[str]:
        return self.node("Split", x, results=3, axis=-1, num_outputs=3)

    def rms_norm(self, x: str, scale: np.ndarray) -> str:
        return self.op("SimplifiedLayerNormalization", x, scale, axis=-1, epsilon=self.t5.epsilon)

    def add(self, x: str, y: str) -> str:
        return self.op("Add", x, y)

    def multiply(self, x: str, y: str) -> str:
        return self.op("Mul", x, y)

    def relu(self, x: str) -> str:
        return self.op("Relu", x)

    def gelu(self, x: str) -> str:
        return self.op("FastGelu", x, domain=FUSED)

    def split_heads(self, x: str) -> str:
        heads = self.op("Reshape", x, np.array([0, 0, self.t5.heads, self.t5.head_size]))
        return self.op("Transpose", heads, perm=[0, 2, 1, 3])

    def attention(self, query: str, key: str, value: str, bias: str, *past: str) -> list[str]:
        return self.node(
            "MultiHeadAttention",
            *(query, key, value, "", "", bias, *past),
            results=1 + len(past),
            domain=FUSED,
            num_heads=self.t5.heads,
            scale=1.0,
        )

    def attend(self, query: str, key_heads: str, value_heads: str, bias: str) -> str:
        return self.attention(query, key_heads, value_heads, bias)[0]

    def attend_to_past(self, query: str, key: str, value: str, bias: str) -> str:
        heads, size = self.t5.heads, self.t5.head_size
        names = [f"{part}{len(self.caches) // 2}" for part in "kv"]
        past = [self.input(f"past_{name}", [-1, heads, -1, size]) for name in names]
        rows = [self.op("Reshape", x, np.array([-1, 1, heads * size])) for x in (query, key, value)]
        mixed, *present = self.attention(rows[0], rows[1], rows[2], bias, *past)
        self.caches |= {f"present_{name}": x for name, x in zip(names, present, strict=True)}
        return self.op("Reshape", mixed, self.op("Shape", query))

    def likeliest(self, logits: str) -> list[str]:
        self.inputs.append(helper.make_tensor_value_info("count", TensorProto.INT64, [1]))
        return self.node("TopK", self.op("LogSoftmax", logits), "count", results=2)

    def save(self, outputs: dict[str, str], stem: Path) -> None:
        outputs = outputs | self.caches
        self.nodes += [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, stem.name, self.inputs, results, self.constants)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=10)
        weights = stem.with_suffix(".weights")
        weights.unlink(missing_ok=True)  # ONNX would append to it.
        # Weights inside the graph's file would be in memory twice while it loads.
        onnx.save(model, f"{stem}.onnx", save_as_external_data=True, location=weights.name)


def main() -> None:
    original, folder, weights = sys.argv[1:]
    write_graphs(Path(original), Path(folder), lambda t5: OnnxGraph(t5, weights))


if __name__ == "__main__":
    main()
