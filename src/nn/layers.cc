#include "nn/layers.h"

#include "graph/axes.h"
#include "graph/primitives.h"

namespace pentad::nn {

Value Dense::operator()(const Scope& scope, const Value& x) const {
  Dims from;
  for (const std::string& axis : inputs) from.push_back(scope.Enter(x).dim(axis));
  const Value kernel = scope.Param("kernel", Joined(from, outputs), initializer);
  const Value y = Adapted(scope, x, inputs, Dot(x, kernel, inputs));
  return use_bias ? y + scope.Param("bias", outputs, Filled(0)) : y;
}

Value LayerNorm::operator()(const Scope& scope, const Value& x) const {
  const Dim embed = scope.Enter(x).dim(axis::kEmbed);
  const Value scale = scope.Param("scale", {embed}, Filled(1));
  const Value bias = options.subtract_mean ? scope.Param("bias", {embed}, Filled(0)) : Value();
  return Norm(x, scale, bias, options);
}

Value FeedForward::operator()(const Scope& scope, const Value& x, const Tokens& tokens) const {
  const Dense expand{{axis::kEmbed}, {{axis::kMlp, hidden_size}}, input_initializer, use_bias};
  const Dense contract{{axis::kMlp}, {x.dim(axis::kEmbed)}, output_initializer, use_bias};
  return contract(scope.Child("wo"),
                  Hidden(scope, tokens.dropout_keys,
                         [&](const Scope& projection) { return expand(projection, x); }));
}

Value FeedForward::Hidden(const Scope& scope, const Value& dropout_keys,
                          const std::function<Value(const Scope&)>& expand) const {
  Value hidden;
  for (size_t i = 0; i < activations.size(); ++i) {
    const Scope projection =
        scope.Child(activations.size() == 1 ? "wi" : "wi_" + std::to_string(i));
    // Dropping a unit of one factor drops it from the product.
    const Value factor = Activate(activations[i], scope.Enter(expand(projection)),
                                  i == 0 ? dropout_keys : Value(), scope.DropoutAt(dropout_rate));
    hidden = hidden ? hidden * factor : factor;
  }
  return hidden;
}

Value Dropout(const Scope& scope, const Value& x, const Tokens& tokens, double rate) {
  return pentad::Dropout(scope.Enter(x), tokens.dropout_keys, scope.DropoutAt(rate));
}

}  // namespace pentad::nn
