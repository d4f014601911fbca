#include <map>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "base/arithmetic.h"
#include "graph/axes.h"
#include "graph/composites/barrier.h"
#include "graph/composites/projection_loss.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

using Loss = ProjectionLossOp;

// A run of the first axis.
struct SliceOp : Op, WritesItself {
  SliceOp(int64_t begin, int64_t end) : Op(OpKind::kReshape), begin(begin), end(end) {}

  std::vector<Type> Infer(const Values& inputs) const override {
    Type type = inputs[0].type();
    type.dims[0].size = end - begin;
    return {type};
  }
  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    return {hlo.Slice(site.inputs[0], begin, end)};
  }

  int64_t begin, end;
};

// Along the first axis.
struct ConcatenateOp : Op, WritesItself {
  ConcatenateOp() : Op(OpKind::kReshape) {}

  std::vector<Type> Infer(const Values& inputs) const override {
    Type type = inputs[0].type();
    for (size_t i = 1; i < inputs.size(); ++i) type.dims[0].size += inputs[i].dims()[0].size;
    return {type};
  }
  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    HloValues parts;
    for (const HloValue& part : site.inputs) parts.push_back(hlo.Narrowest(part));
    const HloType type = site.result().With(parts[0].type.element);
    return {hlo.Convert(hlo.Op("concatenate", parts, type, "dimension = 0 : i64"),
                        site.result().element)};
  }
};

class LossChunker {
 public:
  explicit LossChunker(const Graph& graph) : graph_(graph) {}

  Values Replace(const Node& node, const Values& inputs) {
    if (ForwardOp(node).kind() != OpKind::kProjectionLoss) return {};
    if (node.kind() == OpKind::kBackward) return gradients_[&node];
    const int64_t chunks = LossChunks(inputs[Loss::kX].dims(), inputs[Loss::kWeights].dims());
    if (chunks == 1 || inputs[Loss::kX].dims().size() < 2) return {};
    const Node* const backward = BackwardOf(node);
    const Value seed =
        backward != nullptr ? MadeEarly(backward->inputs.back(), inputs[0]) : Value();
    if (backward != nullptr && !seed) return {};
    return {InChunks(node, backward, inputs, seed, chunks)};
  }

 private:
  const Node* BackwardOf(const Node& forward) const {
    for (int index = 0; index < graph_.size(); ++index) {
      const Node& node = graph_.node(index);
      if (node.kind() == OpKind::kBackward && &ForwardOp(node) == forward.op.get()) return &node;
    }
    return nullptr;
  }

  // The gradient of the losses is only their weights, so it can be had before them, and a chunk's
  // logits serve both passes. Empty if it needs a variable.
  Value MadeEarly(Port port, const Value& neighbour) {
    const Node& node = graph_.node(port);
    Graph& copy = neighbour.graph();
    if (node.kind() == OpKind::kVariable) return {};
    if (node.kind() == OpKind::kInput)
      return copy.Input(node.as<NamedSourceOp>().name, node.types[0]);
    if (node.inputs.empty()) return copy.ApplyBeside(node.op, neighbour);
    Values inputs;
    for (const Port input : node.inputs) {
      if (!input || !inputs.emplace_back(MadeEarly(input, neighbour))) return {};
    }
    return copy.Apply(node.op, inputs)[port.output];
  }

  Value InChunks(const Node& forward, const Node* backward, const Values& whole, const Value& seed,
                 int64_t chunks) {
    constexpr int64_t kTile = 16;
    Graph& copy = whole[0].graph();
    const Dim tokens{axis::kBatch, ElementCount(whole[Loss::kLabels].dims())};
    const Value x = Reshape(whole[Loss::kX], {tokens, whole[Loss::kX].dims().back()});
    const int64_t size = RoundUp(CeilDiv(tokens.size, chunks), kTile);
    const std::vector<int> wanted =
        backward != nullptr ? backward->as<BackwardOp>().wanted : std::vector<int>();
    Values losses, of_x, gradients(wanted.size());
    for (int64_t begin = 0; begin < tokens.size; begin += size) {
      const auto part = [&](const Value& all) {
        return Apply<SliceOp>({all}, begin, std::min(begin + size, tokens.size));
      };
      Values inputs = whole;
      inputs[Loss::kX] = part(x);
      inputs[Loss::kLabels] = part(Reshape(whole[Loss::kLabels], {tokens}));
      if (begin > 0) {
        // A chunk starts when the one before has no more use for its logits.
        std::vector<Value*> places = {&inputs[Loss::kX], &losses.back()};
        for (size_t i = 0; i < wanted.size(); ++i)
          places.push_back(wanted[i] == Loss::kX ? &of_x.back() : &gradients[i]);
        HoldBack(places);
      }
      losses.push_back(copy.Apply(forward.op, inputs)[0]);
      if (backward == nullptr) continue;
      inputs.push_back(part(Reshape(seed, {tokens})));
      const Values own = copy.Apply(backward->op, inputs);
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i] == Loss::kX) {
          of_x.push_back(own[i]);
        } else {
          gradients[i] = begin > 0 ? gradients[i] + own[i] : own[i];
        }
      }
    }
    if (!of_x.empty()) gradients[0] = Reshape(Apply<ConcatenateOp>(of_x), whole[Loss::kX].dims());
    gradients_[backward] = gradients;
    return Reshape(Apply<ConcatenateOp>(losses), whole[Loss::kLabels].dims());
  }

  static void HoldBack(const std::vector<Value*>& places) {
    Values held;
    for (const Value* place : places) held.push_back(*place);
    held = Barrier(held);
    for (size_t i = 0; i < held.size(); ++i) *places[i] = held[i];
  }

  const Graph& graph_;
  std::map<const Node*, Values> gradients_;
};

}  // namespace

// Each chunk reads and writes the weights' gradient again, so its logits should be twice as many as
// the weights. Each also adds a dozen kernels to compile.
int64_t LossChunks(const Dims& x, const Dims& weights) {
  constexpr int64_t kFewestLogits = 1 << 25, kMostChunks = 8;
  const int64_t width = x.back().size, table = ElementCount(weights);
  const int64_t logits = ElementCount(x) / width * (table / width);
  return std::min(CeilDiv(logits, std::max(kFewestLogits, 2 * table)), kMostChunks);
}

std::unique_ptr<Graph> WithChunkedLoss(const Graph& graph) {
  LossChunker chunker(graph);
  return Rewrite(graph, {std::bind_front(&LossChunker::Replace, &chunker)});
}

}  // namespace pentad::xla
