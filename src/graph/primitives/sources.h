#pragma once

#include <string>

#include "graph/graph.h"

namespace pentad {

// An input or a variable.
struct NamedSourceOp : Op {
  NamedSourceOp(OpKind kind, std::string name, Type type)
      : Op(kind), name(std::move(name)), type(std::move(type)) {}
  std::vector<Type> Infer(const Values& /*inputs*/) const override { return {type}; }

  std::string name;
  Type type;
};

struct ConstantOp : Op {
  ConstantOp(Tensor tensor, Axes axes)
      : Op(OpKind::kConstant), tensor(std::move(tensor)), axes(std::move(axes)) {}
  std::vector<Type> Infer(const Values& inputs) const override;

  Tensor tensor;
  Axes axes;
};

struct IotaOp : Op {
  explicit IotaOp(Dim dim) : Op(OpKind::kIota), dim(std::move(dim)) {}
  std::vector<Type> Infer(const Values& /*inputs*/) const override {
    return {{DType::kI32, {dim}}};
  }

  Dim dim;
};

// `neighbour` gives the graph and the layer.
Value Constant(const Value& neighbour, Tensor tensor, Axes axes);
// 0, 1, 2, ... as i32.
Value Iota(const Value& neighbour, const Dim& dim);

// A scalar with the element type of `like`.
Value ScalarLike(const Value& like, double number);
Value FullLike(const Value& like, double number);

// Whether `port` is what FullLike(x, 0) gives.
bool IsZeros(const Graph& graph, Port port);

}  // namespace pentad
