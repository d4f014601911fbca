#include "backends/xla/cudnn_probe.h"

#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "graph/autodiff.h"
#include "graph/composites/attention.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

void BuildProbe(Graph& graph, TensorMap& inputs) {
  const Dims tokens = {{"batch", 2}, {"length", 64}},
             heads = Joined(tokens, {{"heads", 2}, {"kv", 64}});
  Random random(0);
  const auto input = [&](const std::string& name, const Type& type,
                         const std::function<double(int)>& element) {
    std::vector<double> elements(ElementCount(type.dims));
    for (int i = 0; i < std::ssize(elements); ++i) elements[i] = element(i);
    inputs[name] = Tensor::FromDoubles(type.dtype, ShapeOf(type.dims), elements);
    return graph.Input(name, type);
  };
  const auto reals = [&](const std::string& name, const Dims& dims) {
    return input(name, {DType::kF32, dims}, [&](int) { return random.Normal(); });
  };
  const TokenPlaces places{
      input("segments", {DType::kI32, tokens}, [](int i) { return i % 64 < 32 ? 1 : 2; }),
      input("positions", {DType::kI32, tokens}, [](int i) { return i % 32; })};
  const Values x = {reals("query", heads), reals("key", heads), reals("value", heads),
                    reals("bias", {{"distance", 9}, heads[2]})};
  const Value plain = Attention({x[0], x[1], x[2], places, places}, {.scale = 0.125});
  const Value biased =
      Attention({x[0], x[1], x[2], places, places, {}, x[3]}, {.scale = 0.125, .causal = true});
  graph.Output("output", plain + biased);
  const Values gradients = Gradients(SumAll((plain + biased) * reals("weights", heads)), x);
  for (size_t i = 0; i < x.size(); ++i)
    graph.Output("gradient of the " + x[i].layer(), gradients[i]);
}

}  // namespace

std::string ProbeCudnnAttention(const ProbeRunner& run) {
  // Some ten roundings to bf16's eight bits.
  constexpr double kTolerance = 0.04;
  Graph graph;
  TensorMap inputs;
  BuildProbe(graph, inputs);
  try {
    const TensorMap fused = run(graph, inputs, true);
    for (const auto& [name, expected] : run(graph, inputs, false)) {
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
