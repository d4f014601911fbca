#include "backends/cpu/packed_weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "backends/cpu/lower/builder.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/variables.h"
#include "base/error.h"

namespace pentad::cpu {
namespace {

constexpr std::string_view kQuantizedMark = "|int8-v";
constexpr int kQuantizedVersion = 1;

PackedShape ParseQuantizedName(const std::string& stored_name, const TensorSpec& spec) {
  const size_t mark = stored_name.find(kQuantizedMark);
  std::string fields = stored_name.substr(mark + kQuantizedMark.size());
  std::ranges::replace_if(
      fields, [](char c) { return c == '|' || c == 'x'; }, ' ');
  std::istringstream words(fields);
  int version = 0;
  std::string along;
  PackedShape parsed{{.quantized = true}, {}};
  Packing& packing = parsed.packing;
  words >> version >> packing.depth >> along;
  if (version > kQuantizedVersion) {
    throw InputError(
        "the weights are in int8 format {}, and this Pentad reads up to {}. Upgrade Pentad.",
        version, kQuantizedVersion);
  }
  for (int64_t size = 0; words >> size;) parsed.shape.push_back(size);
  const int64_t count = ElementCount(parsed.shape);
  if (packing.depth > 0 && count > 0 && count % packing.depth == 0) {
    packing.columns = count / packing.depth;
    packing.transposed = along == "columns";
    if (QuantizedName(stored_name.substr(0, mark), parsed) == stored_name &&
        spec.dtype == DType::kU32 && spec.shape == Shape{PackedSize(packing)}) {
      return parsed;
    }
  }
  throw InputError(
      "the checkpoint's '{}' is {}, which does not fit its name. Convert the model again.",
      stored_name, Describe(spec.dtype, spec.shape));
}

}  // namespace

void AddPackedShapes(const Graph& graph, bool quantize, PackedShapes& shapes) {
  for (const Buffer& buffer : LowerGraph(graph, {true, quantize, 1}).buffers) {
    if (buffer.kind != Buffer::kPackedVariable) continue;
    shapes.try_emplace(buffer.name, PackedShape{buffer.packing, ShapeOf(buffer.type.dims)});
  }
}

std::string QuantizedName(const std::string& name, const PackedShape& shape) {
  return fmt::format("{}{}{}|{}|{}|{}", name, kQuantizedMark, kQuantizedVersion,
                     shape.packing.depth, shape.packing.transposed ? "columns" : "rows",
                     fmt::join(shape.shape, "x"));
}

LazyTensors Quantized(const LazyTensors& weights, const PackedShapes& shapes) {
  const auto source = std::make_shared<const LazyTensors>(weights);
  LazyTensorsBuilder stored;
  for (const auto& [name, spec] : weights.specs) {
    const auto found = shapes.find(name);
    if (found == shapes.end() || !found->second.packing.quantized || spec.dtype != DType::kF32 ||
        spec.shape != found->second.shape) {
      stored.Add(name, source, name);
      continue;
    }
    const Packing packing = found->second.packing;
    stored.Add(QuantizedName(name, found->second), {DType::kU32, {PackedSize(packing)}},
               [source, packing, name = name] {
                 Tensor words(DType::kU32, {PackedSize(packing)});
                 Pack(packing, DataOf(source->Fetch(name)), DataOf(words));
                 return words;
               });
  }
  return stored.Build();
}

LazyTensors Dequantized(const LazyTensors& stored) {
  const auto source = std::make_shared<const LazyTensors>(stored);
  LazyTensorsBuilder weights;
  for (const auto& [name, spec] : stored.specs) {
    const size_t mark = name.find(kQuantizedMark);
    if (mark == std::string::npos) {
      weights.Add(name, source, name);
      continue;
    }
    const PackedShape form = ParseQuantizedName(name, spec);
    weights.Add(name.substr(0, mark), {DType::kF32, form.shape}, [source, form, name = name] {
      return PackedMatrix{form.packing, form.shape, source->Fetch(name)}.Unpacked();
    });
  }
  return weights.Build();
}

bool HasQuantized(const LazyTensors& stored) {
  return std::ranges::any_of(stored.specs, [](const auto& entry) {
    return entry.first.find(kQuantizedMark) != std::string::npos;
  });
}

}  // namespace pentad::cpu
