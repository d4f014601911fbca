#include "train/used_rows.h"

#include <algorithm>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"
#include "tensor/feature_names.h"

namespace pentad::train {
namespace {

constexpr const char* kUsedRowAxis = "used_row";

// By name, with their numbers of rows.
std::map<std::string, int64_t> TablesOnlyLookedUp(const models::Model& model) {
  Graph graph;
  nn::Network network{graph};
  model.TokenLosses(nn::Scope(network),
                    models::DeclareBatch(graph, {1, model.has_encoder() ? 1 : 0, 1}),
                    models::LossKind::kObjective);
  std::map<std::string, int64_t> tables;
  for (const auto& [name, parameter] : network.parameters) {
    const Dims& dims = parameter.type.dims;
    if (!parameter.is_base && dims.size() == 2 && dims[0].axis == axis::kVocab)
      tables[name] = dims[0].size;
  }
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    for (const Port input : node.inputs) {
      if (node.kind() != OpKind::kGather && input && graph.node(input).kind() == OpKind::kVariable)
        tables.erase(graph.node(input).as<NamedSourceOp>().name);
    }
  }
  return tables;
}

}  // namespace

UsedRows::UsedRows(const models::Model& model, std::vector<int32_t> ids) : ids_(std::move(ids)) {
  if (ids_.empty()) return;
  for (const auto& [name, rows] : TablesOnlyLookedUp(model)) {
    if (2 * std::ssize(ids_) < rows && ids_.back() < rows) tables_.insert(name);
  }
}

bool UsedRows::CouldServe(const models::Model& model) { return !TablesOnlyLookedUp(model).empty(); }

Value UsedRows::Ids(const Value& neighbour) const {
  return Constant(neighbour, Tensor::Of({std::ssize(ids_)}, ids_), {kUsedRowAxis});
}

void UsedRows::RequireOnlyUsed(const TensorMap& features) const {
  for (const char* name : {feature::kEncoderInputTokens, feature::kDecoderInputTokens}) {
    if (tables_.empty() || !features.contains(name)) continue;
    for (const int32_t id : features.at(name).elements<int32_t>()) {
      if (!std::ranges::binary_search(ids_, id))
        throw Error("a batch has the id {}, which the data did not have when the run began", id);
    }
  }
}

Type UsedRows::Narrowed(Type whole) const {
  whole.dims[0] = {kUsedRowAxis, std::ssize(ids_)};
  return whole;
}

// The gradient of lookups is a chain of Scatters into zeros.
Value UsedRows::NarrowedGradient(const Value& whole) const {
  Graph& graph = whole.graph();
  if (IsZeros(graph, whole.port()))
    return Broadcast(ScalarLike(whole, 0), Narrowed(whole.type()).dims);
  if (graph.node(whole.port()).kind() != OpKind::kScatter) return Gather(whole, Ids(whole));
  const std::vector<Port> inputs = graph.node(whole.port()).inputs;
  const auto input = [&](int slot) { return graph.ValueAt(inputs[slot]).In(whole.layer()); };
  // Gather takes only reals, which hold these exactly.
  std::vector<float> places(ids_.back() + 1, -1);
  for (float place = 0; const int32_t id : ids_) places[id] = place++;
  const Value place_of = Constant(whole, Tensor::Of({std::ssize(places)}, places), {"token_id"});
  return Scatter(ScatterMode::kAdd, NarrowedGradient(input(0)),
                 Convert(Gather(place_of, input(1)), DType::kI32), input(2));
}

Tensor UsedRows::Narrowed(const Tensor& whole) const {
  Tensor used(whole.dtype(), {std::ssize(ids_), whole.shape()[1]});
  const size_t row = used.bytes().size() / ids_.size();
  for (size_t place = 0; const int32_t id : ids_)
    std::ranges::copy(whole.bytes().subspan(id * row, row),
                      used.bytes().subspan(place++ * row).begin());
  return used;
}

Tensor UsedRows::Widened(const Tensor& used, const Shape& whole) const {
  Tensor table(used.dtype(), whole);
  const size_t row = used.bytes().size() / ids_.size();
  for (size_t place = 0; const int32_t id : ids_)
    std::ranges::copy(used.bytes().subspan(place++ * row, row),
                      table.bytes().subspan(id * row).begin());
  return table;
}

}  // namespace pentad::train
