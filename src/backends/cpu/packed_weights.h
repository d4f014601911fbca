#pragma once

#include <map>
#include <string>

#include "backends/cpu/program.h"
#include "graph/graph.h"
#include "tensor/lazy_tensors.h"

// Packing a model's weights as they are read, and keeping int8 ones in a checkpoint.
namespace pentad::cpu {

struct PackedShape {
  Packing packing;
  Shape shape;  // Of the variable.

  bool operator==(const PackedShape&) const = default;
};
using PackedShapes = std::map<std::string, PackedShape>;

// Adds the variables that `graph` reads packed when it is compiled for inference.
void AddPackedShapes(const Graph& graph, bool quantize, PackedShapes& shapes);

// In a checkpoint, a quantised matrix is u32 words in the layout of kernels/quantize.h. Its name
// says the rest, as in "mlp/wo/kernel|int8-v1|2048|rows|2048x512": the format, the depth of its
// products, whether that runs along its rows or columns, and its shape.
std::string QuantizedName(const std::string& name, const PackedShape& shape);

// Quantises those of `weights` that `shapes` says are, as they are fetched.
LazyTensors Quantized(const LazyTensors& weights, const PackedShapes& shapes);
// The other way. Weights that are not quantised stay as they are.
LazyTensors Dequantized(const LazyTensors& stored);
bool HasQuantized(const LazyTensors& stored);

}  // namespace pentad::cpu
