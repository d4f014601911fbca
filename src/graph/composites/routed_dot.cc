#include "graph/composites/routed_dot.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {
namespace {

void RequireRowsOf(const Value& x, const Value& ids) {
  RequireFloat(x, "the input");
  if (x.dims().empty()) throw Error("a scalar has no rows to route");
  RequireType(ids, {DType::kI32, {x.dims().begin(), x.dims().end() - 1}}, "the ids");
}

// [rows, routes, features]: each row under its own route, and zeros under the others.
Value SpreadOverRoutes(const Value& x, const Value& ids, const Dim& routes) {
  const Dims spread = Joined(ids.dims(), {routes, x.dims().back()});
  return Select(Broadcast(Equal(ids, Iota(x, routes)), spread), Broadcast(x, spread), 0);
}

}  // namespace

std::vector<Type> RoutedDotOp::Infer(const Values& inputs) const {
  const Value& x = inputs[kX];
  const Dims& weights = inputs[kWeights].dims();
  RequireRowsOf(x, inputs[kIds]);
  RequireType(inputs[kWeights], {x.dtype(), weights}, "the weights");
  if (weights.size() != 3 || (weights[1] != x.dims().back() && weights[2] != x.dims().back())) {
    throw Error("the weights must have three axes: the routes, the input's last and one more");
  }
  return {
      {x.dtype(), Joined(inputs[kIds].dims(), {weights[weights[1] == x.dims().back() ? 2 : 1]})}};
}

Values RoutedDotOp::Gradient(const GradientRequest& request) const {
  const Value &x = request.inputs[kX], &weights = request.inputs[kWeights],
              &ids = request.inputs[kIds], &g = request.output_gradient;
  const bool x_first = weights.dims()[1] == x.dims().back();
  return {RoutedDot(g, weights, ids),
          Apply<RoutedOuterOp>({x_first ? x : g, x_first ? g : x, ids}, weights.dims()[0])};
}

Values RoutedDotOp::Decompose(const Values& inputs) const {
  const Dim& routes = inputs[kWeights].dims()[0];
  return {Dot(SpreadOverRoutes(inputs[kX], inputs[kIds], routes), inputs[kWeights],
              {routes.axis, inputs[kX].dims().back().axis})};
}

std::vector<Type> RoutedOuterOp::Infer(const Values& inputs) const {
  RequireRowsOf(inputs[kLeft], inputs[kIds]);
  RequireRowsOf(inputs[kRight], inputs[kIds]);
  return {
      {inputs[kLeft].dtype(), {routes, inputs[kLeft].dims().back(), inputs[kRight].dims().back()}}};
}

Values RoutedOuterOp::Decompose(const Values& inputs) const {
  return {Dot(SpreadOverRoutes(inputs[kLeft], inputs[kIds], routes), inputs[kRight],
              AxesOf(inputs[kIds].dims()))};
}

Value RoutedDot(const Value& x, const Value& weights, const Value& ids) {
  return Apply<RoutedDotOp>({x, weights, ids});
}

}  // namespace pentad
