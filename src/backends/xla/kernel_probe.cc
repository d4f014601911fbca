#include "backends/xla/kernel_probe.h"

#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "graph/autodiff.h"
#include "graph/composites/attention.h"
#include "graph/composites/cached_attention.h"
#include "graph/composites/routed_dot.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

class Probe {
 public:
  // Rows of two examples and padding, which fill no whole number of blocks.
  Probe() {
    const Dim batch{"batch", 2}, heads{"heads", 2}, features{"kv", 64};
    const Dims sources = {batch, {"source", 200}}, targets = {batch, {"target", 72}};
    const TokenPlaces source = Places("source", sources, 140, 190),
                      target = Places("target", targets, 30, 60);
    const Values x = {Reals("query", Joined(targets, {heads, features})),
                      Reals("key", Joined(sources, {heads, features})),
                      Reals("value", Joined(sources, {heads, features})),
                      Reals("bias", {{"distance", 41}, heads})};
    const DropoutRule dropout{.rate = 0.25, .salt = 1};
    const Value self = Attention(
        {.query = x[2] - x[1],
         .key = x[1],
         .value = x[2],
         .query_places = source,
         .key_places = source,
         .bidirectional = Less(source.positions, 20),
         .bias = x[3],
         .dropout_keys = Convert(source.segment_ids, DType::kU32)},
        {.scale = 0.125, .causal = true, .dropout = dropout, .segment_shares_mask = true});
    const Value cross = Attention({.query = x[0],
                                   .key = x[1],
                                   .value = x[2],
                                   .query_places = target,
                                   .key_places = source,
                                   .dropout_keys = Convert(target.positions, DType::kU32)},
                                  {.scale = 0.125, .dropout = dropout});
    graph.Output("self-attention", self);
    graph.Output("cross-attention", cross);
    AddGradients(SumAll(self * Reals("self's weights", self.dims())) +
                     SumAll(cross * Reals("cross's weights", cross.dims())),
                 x);

    const Dims cache = {{"entry", 100}, heads, features}, rows = {batch, {"token", 1}};
    const CacheView view{Input("entries", {DType::kI32, Joined(rows, {{"span", 50}})},
                               [](int i) { return i * 7 % 100; }),
                         Input("counts", {DType::kI32, rows}, [](int i) { return 3 + 42 * i; })};
    graph.Output("attention over a cache",
                 CachedAttention(Reals("row", Joined(rows, {heads, features})),
                                 Reals("keys", cache), Reals("values", cache), view, x[3], 0.125));
    AddExperts(sources);
  }

  Graph graph;
  TensorMap inputs;

 private:
  // One expert has no token, and some tokens have no expert.
  void AddExperts(const Dims& tokens) {
    const Dim narrow{"embed", 72}, wide{"mlp", 136};
    const Values x = {Reals("experts' input", Joined(tokens, {narrow})),
                      Reals("experts' weights", {{"expert", 4}, narrow, wide})};
    const Value y = RoutedDot(
        x[0], x[1], Input("experts", {DType::kI32, tokens}, [](int i) { return i * i % 7 - 1; }));
    graph.Output("matmul with experts", y);
    AddGradients(SumAll(y * Reals("experts' outputs' weights", y.dims())), x);
  }

  void AddGradients(const Value& loss, const Values& x) {
    const Values gradients = Gradients(loss, x);
    for (size_t i = 0; i < x.size(); ++i)
      graph.Output("gradient of the " + x[i].layer(), gradients[i]);
  }

  Value Input(const std::string& name, const Type& type,
              const std::function<double(int)>& element) {
    std::vector<double> elements(ElementCount(type.dims));
    for (int i = 0; i < std::ssize(elements); ++i) elements[i] = element(i);
    inputs[name] = Tensor::FromDoubles(type.dtype, ShapeOf(type.dims), elements);
    return graph.Input(name, type);
  }

  Value Reals(const std::string& name, const Dims& dims) {
    return Input(name, {DType::kF32, dims}, [&](int) { return random_.Normal(); });
  }

  // The second example of each row takes the places from `second` up to `end`.
  TokenPlaces Places(const std::string& name, const Dims& dims, int second, int end) {
    const auto place = [&](int i) { return static_cast<int>(i % dims[1].size); };
    return {Input(name + " segments", {DType::kI32, dims},
                  [&](int i) { return place(i) >= end ? 0 : 1 + (place(i) >= second); }),
            Input(name + " positions", {DType::kI32, dims},
                  [&](int i) { return place(i) - (place(i) >= second ? second : 0); })};
  }

  Random random_{0};
};

}  // namespace

std::string ProbeFusedKernels(const ProbeRunner& run) {
  // Some ten roundings to bf16's eight bits.
  constexpr double kTolerance = 0.04;
  const Probe probe;
  try {
    const TensorMap fused = run(probe.graph, probe.inputs, true);
    for (const auto& [name, expected] : run(probe.graph, probe.inputs, false)) {
      const std::span<float> a = fused.at(name).elements<float>(), b = expected.elements<float>();
      double errors = 0, squares = 0;
      for (size_t i = 0; i < a.size(); ++i) {
        errors += (a[i] - b[i]) * (a[i] - b[i]);
        squares += b[i] * b[i];
      }
      if (!(errors <= kTolerance * kTolerance * squares)) return "its " + name + " is wrong";
    }
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace pentad::xla
