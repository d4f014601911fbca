#include "graph/composites/orthogonalize.h"

#include "base/error.h"
#include "base/newton_schulz.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> OrthogonalizeOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  if (inputs[0].dims().size() < 2) throw Error("the input must have at least two axes");
  return {inputs[0].type()};
}

// Each step starts from the matrix itself, so that products in bf16 do no harm.
Values OrthogonalizeOp::Decompose(const Values& inputs) const {
  const std::string twin = "twin", inner = "inner";
  const Dims dims = inputs[0].dims();
  const Dim &rows = dims[dims.size() - 2], &columns = dims.back();
  const std::string &shorter = rows.size <= columns.size ? rows.axis : columns.axis,
                    &longer = rows.size <= columns.size ? columns.axis : rows.axis;
  const auto gram_of = [&](const Value& x) { return Dot(x, Rename(x, shorter, twin), {longer}); };

  Value x =
      inputs[0] / Sqrt(ReduceSum(inputs[0] * inputs[0], {shorter, longer}) + kLeastSquaredNorm);
  Value gram = gram_of(x);
  // The root of this bounds the largest singular value more tightly than x's own norm does.
  const Value norm = Sqrt(ReduceSum(gram * gram, {shorter, twin})) + kLeastGramNorm;
  x = x / Sqrt(norm);
  gram = gram / norm;
  for (const auto& [a, b, c] : kNewtonSchulzSteps) {
    const Value square = Dot(Rename(gram, twin, inner), Rename(gram, shorter, inner), {inner});
    x = a * x + Dot(b * gram + c * square, Rename(x, shorter, twin), {twin});
    gram = gram_of(x);
  }
  return {Broadcast(x, dims)};
}

Value Orthogonalize(const Value& x) { return Apply<OrthogonalizeOp>({x}); }

}  // namespace pentad
