#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/devices.h"

namespace pentad::xla {

// What matrix products are computed in. With bf16, activations and key/value caches are stored so
// too. All other arithmetic and state keeps the graph's types.
enum class Precision { kF32, kBf16, kF64 };

inline const char* NameOf(Precision precision) {
  constexpr const char* kNames[] = {"f32", "bf16", "f64"};
  return kNames[static_cast<int>(precision)];
}
using pentad::NameOf;

// The element type that a Dot's operands get, as MLIR spells it.
std::string ProductElement(const Node& dot, Precision precision);

// Whether a product rounds that input to bf16.
bool RoundsInput(const Node& node, int slot, Precision precision);
// The collectives that send bf16: of activations, of weights on their way to a product, and of the
// gradients of matrices.
std::set<const Node*> SentInBf16(const Graph& graph, Precision precision);

// How many parts a ProjectionLoss takes its tokens in.
int64_t LossChunks(const Dims& x, const Dims& weights);

struct ModuleOptions {
  Precision precision = Precision::kF32;
  // Whether attention and experts run in our own kernels, which need CUDA and bf16.
  bool fused_kernels = false;
  // A TPU has a fast product for rows in groups, and is slow to gather and scatter.
  bool for_tpu = false;
  // Whether weights change so seldom that products may read a copy in their own precision.
  bool for_inference = false;
  DeviceRange devices = {};
  // Whether arguments and results have one axis. See Client::has_flat_buffers.
  bool flat_buffers = false;
};

// A StableHLO module, and what its function takes and gives.
struct Module {
  struct Slot {
    std::string name;
    Type type;
    bool is_variable;
    // For an argument: false for a variable that is there only to lend its memory to a result.
    bool is_read = true;
    bool in_bf16 = false;
  };

  std::string text;
  std::vector<Slot> arguments, results;
  // What was written. Each op's location ends in "#" and the index of its node here.
  std::unique_ptr<Graph> graph;
};

// Every variable that is assigned is donated, so it is updated in place.
Module WriteModule(const Graph& graph, const ModuleOptions& options);

// A program that gives the buffer for a slot: zeros, or its one argument converted.
std::string WriteMaker(const Module::Slot& slot, bool converts, bool flat_buffers);
// A program that adds zeros to the first axis of a slot's buffer, until it has so many `rows`.
std::string WriteLengthener(const Module::Slot& slot, int64_t rows, bool flat_buffers);

}  // namespace pentad::xla
