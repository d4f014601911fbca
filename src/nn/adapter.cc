#include "nn/adapter.h"

#include <fmt/format.h>

#include <cmath>

#include "graph/axes.h"
#include "graph/primitives.h"
#include "nn/scope.h"

namespace pentad::nn {

FactorNames FactorsOf(const std::string& layer, size_t adapter) {
  const std::string suffix = adapter == 1 ? "" : fmt::format("_{}", adapter);
  return {layer + "/lora_a" + suffix, layer + "/lora_b" + suffix};
}

std::string AdapterIdsOver(std::string_view length_axis) {
  return fmt::format("adapter_ids/{}", length_axis);
}

Value Adapted(const Scope& scope, const Value& x, const Axes& inputs, Value y) {
  const Adapters* const adapters = scope.adapters();
  if (adapters == nullptr) return y;
  const Dims from = Pick(x.dims(), inputs), tokens = Without(x.dims(), inputs);
  const Dims to = Without(y.dims(), AxesOf(tokens));
  for (size_t number = 1; number <= adapters->all.size(); ++number) {
    const Adapter& adapter = adapters->all[number - 1];
    const auto found = adapter.find(scope.path());
    if (found == adapter.end()) continue;
    const Dim rank{axis::kRank, found->second.rank};
    const FactorNames names = FactorsOf(scope.path(), number);
    // As PEFT starts them. With B at zero, a new adapter changes nothing.
    const Value a = scope.AdapterParam(names.a, Joined(from, {rank}),
                                       {Initializer::kUniform, 1 / std::sqrt(ElementCount(from))});
    const Value b = scope.AdapterParam(names.b, Joined({rank}, to), Normal(0));
    Value narrow = Dot(x, a, inputs) * found->second.scale;
    if (adapters->chosen_by_token) {
      const Value ids = scope.graph().Input(AdapterIdsOver(tokens[1].axis), {DType::kI32, tokens});
      narrow = Select(Equal(scope.Enter(ids), static_cast<double>(number)), narrow, 0);
    }
    y = y + Dot(narrow, b, {axis::kRank});
  }
  return y;
}

}  // namespace pentad::nn
