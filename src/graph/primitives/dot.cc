#include "graph/primitives/dot.h"

#include "base/error.h"
#include "graph/primitives/layout.h"

namespace pentad {
namespace {

// The gradient for `operand`, with the factors in whichever order spares a transpose.
Value OperandGradient(const Value& operand, const Value& other, const Dims& other_only,
                      const Value& output_gradient) {
  const bool leads_with_contracted =
      !operand.dims().empty() && !Has(output_gradient.dims(), operand.dims()[0].axis);
  const Value product = leads_with_contracted ? Dot(other, output_gradient, AxesOf(other_only))
                                              : Dot(output_gradient, other, AxesOf(other_only));
  return Broadcast(product, operand.dims());
}

}  // namespace

DotAxes DotOp::Classify(const Dims& left, const Dims& right) const {
  DotAxes axes;
  axes.left_only = Without(left, AxesOf(right));
  axes.right_only = Without(right, AxesOf(left));
  const Dims common = Without(left, AxesOf(axes.left_only));
  axes.shared = Without(common, contracted);
  axes.contracted = Without(common, AxesOf(axes.shared));
  return axes;
}

std::vector<Type> DotOp::Infer(const Values& inputs) const {
  const Dims& left = inputs[0].dims();
  const Dims& right = inputs[1].dims();
  RequireFloat(inputs[0], "the left operand");
  RequireType(inputs[1], {inputs[0].dtype(), right}, "the right operand");
  for (const std::string& axis : contracted) {
    if (!Has(left, axis) || !Has(right, axis)) {
      throw Error("cannot contract axis \"{}\": the {} operand does not have it", axis,
                  Has(left, axis) ? "right" : "left");
    }
  }
  for (const Dim& dim : left) {
    if (Has(right, dim.axis) && DimOf(right, dim.axis) != dim) {
      throw Error("axis \"{}\" is {} on the left and {} on the right", dim.axis, dim.size,
                  DimOf(right, dim.axis).size);
    }
  }
  const DotAxes axes = Classify(left, right);
  return {{inputs[0].dtype(), Joined(Joined(axes.shared, axes.left_only), axes.right_only)}};
}

Values DotOp::Gradient(const GradientRequest& request) const {
  const Value& left = request.inputs[0];
  const Value& right = request.inputs[1];
  const DotAxes axes = Classify(left.dims(), right.dims());
  return {OperandGradient(left, right, axes.right_only, request.output_gradient),
          OperandGradient(right, left, axes.left_only, request.output_gradient)};
}

Value Dot(const Value& left, const Value& right, const Axes& contracted) {
  return Apply<DotOp>({left, right}, contracted);
}

}  // namespace pentad
