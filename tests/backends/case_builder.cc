#include "backends/catalogue.h"
#include "graph/autodiff.h"
#include "graph/primitives.h"

namespace pentad::testing {

Value CaseBuilder::Given(const Type& type, const std::vector<double>& elements) {
  const std::string name = "input" + std::to_string(inputs.size());
  inputs[name] = Tensor::FromDoubles(type.dtype, ShapeOf(type.dims), elements);
  return graph.Input(name, type);
}

Value CaseBuilder::Reals(const Dims& dims, double low, double high) {
  std::vector<double> elements(ElementCount(dims));
  for (double& element : elements) element = low + (high - low) * random_.Uniform();
  const Value value = Given({real_, dims}, elements);
  reals.emplace_back(value.layer(), value);
  return value;
}

Value CaseBuilder::Integers(const Dims& dims, int64_t low, int64_t high, DType dtype) {
  std::vector<double> elements(ElementCount(dims));
  for (double& element : elements) {
    element = static_cast<double>(low + static_cast<int64_t>(random_.Below(high - low)));
  }
  return Given({dtype, dims}, elements);
}

TokenPlaces CaseBuilder::Tokens(const Dim& length, const std::vector<std::vector<int>>& rows,
                                bool declare_padding) {
  std::vector<double> segments, positions;
  for (const std::vector<int>& sizes : rows) {
    const size_t row_end = segments.size() + length.size;
    for (int segment = 0; segment < std::ssize(sizes); ++segment) {
      for (int position = 0; position < sizes[segment]; ++position) {
        segments.push_back(segment + 1);
        positions.push_back(position);
      }
    }
    segments.resize(row_end);
    positions.resize(row_end);
  }
  const Type type{DType::kI32, {{"batch", std::ssize(rows)}, length}};
  const TokenPlaces places{Given(type, segments), Given(type, positions)};
  if (declare_padding) graph.DeclarePadding(places.segment_ids);
  return places;
}

Value CaseBuilder::Masked(const Value& value) {
  for (const Port ids : graph.paddings()) {
    if (StartsWith(value.dims(), graph.type(ids).dims)) {
      return Select(Less(0, graph.ValueAt(ids)), value, 0);
    }
  }
  return value;
}

TensorMap RunOnce(Backend& backend, const CaseBuilder& builder) {
  return backend.Compile(builder.graph, {})->Run(builder.inputs);
}

void BuildCase(const OpCase& op_case, CaseBuilder& b, bool with_gradients) {
  const Values results = op_case.build(b);
  for (size_t i = 0; i < results.size(); ++i) {
    b.graph.Output("result" + std::to_string(i), b.Masked(results[i]));
  }
  if (!op_case.differentiable) return;
  Values wrt;
  for (const auto& [name, value] : b.reals) wrt.push_back(value);
  const Value objective = SumAll(b.Masked(results[0]) * b.Reals(results[0].dims(), 0.5, 1.5));
  b.reals.pop_back();
  if (!with_gradients) return b.graph.Output("objective", objective);
  const Values gradients = Gradients(objective, wrt);
  for (size_t i = 0; i < wrt.size(); ++i) b.graph.Output(b.reals[i].first, b.Masked(gradients[i]));
}

}  // namespace pentad::testing
