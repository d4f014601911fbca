#include "graph/primitives/indexing.h"

#include "base/error.h"
#include "graph/primitives/sources.h"

namespace pentad {
namespace {

Type GatheredType(const Value& table, const Value& indices) {
  if (table.dims().empty()) throw Error("the table has no axis to index");
  RequireType(indices, {DType::kI32, indices.dims()}, "the indices");
  return {table.dtype(), Joined(indices.dims(), Without(table.dims(), {table.dims()[0].axis}))};
}

}  // namespace

std::vector<Type> GatherOp::Infer(const Values& inputs) const {
  return {GatheredType(inputs[0], inputs[1])};
}

Values GatherOp::Gradient(const GradientRequest& request) const {
  return {Scatter(ScatterMode::kAdd, FullLike(request.inputs[0], 0), request.inputs[1],
                  request.output_gradient)};
}

std::vector<Type> ScatterOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the table");
  RequireType(inputs[2], GatheredType(inputs[0], inputs[1]), "the rows");
  return {inputs[0].type()};
}

Values ScatterOp::Gradient(const GradientRequest& request) const {
  const Value& g = request.output_gradient;
  const Value& indices = request.inputs[1];
  const Value table_gradient =
      mode == ScatterMode::kAdd ? g : Scatter(mode, g, indices, FullLike(request.inputs[2], 0));
  return {table_gradient, {}, Gather(g, indices)};
}

Value Gather(const Value& table, const Value& indices) { return Apply<GatherOp>({table, indices}); }

Value Scatter(ScatterMode mode, const Value& table, const Value& indices, const Value& rows) {
  return Apply<ScatterOp>({table, indices, rows}, mode);
}

}  // namespace pentad
