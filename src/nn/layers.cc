#include "nn/layers.h"

#include "graph/axes.h"
#include "graph/primitives.h"

namespace pentad::nn {

Value Dense::operator()(const Scope& scope, const Value& x) const {
  Dims from;
  for (const std::string& axis : inputs) from.push_back(scope.Enter(x).dim(axis));
  const Value kernel =
      scope.Param("kernel", Joined(from, outputs),
                  GlorotUniform(ElementCount(from), ElementCount(outputs), init_gain));
  const Value y = Dot(x, kernel, inputs);
  return use_bias ? y + scope.Param("bias", outputs, Filled(0)) : y;
}

Value LayerNorm::operator()(const Scope& scope, const Value& x) const {
  const Dim embed = scope.Enter(x).dim(axis::kEmbed);
  const Value scale = scope.Param("scale", {embed}, Filled(1));
  const Value bias = options.subtract_mean ? scope.Param("bias", {embed}, Filled(0)) : Value();
  return Norm(x, scale, bias, options);
}

Value FeedForward::operator()(const Scope& scope, const Value& x, const Tokens& tokens) const {
  const Dense expand{{axis::kEmbed}, {{axis::kMlp, hidden_size}}};
  const Dense contract{{axis::kMlp}, {x.dim(axis::kEmbed)}, true, output_gain};
  const Value hidden = Activate(activation, scope.Enter(expand(scope.Child("wi"), x)),
                                tokens.dropout_keys, scope.DropoutAt(dropout_rate));
  return contract(scope.Child("wo"), hidden);
}

Value Dropout(const Scope& scope, const Value& x, const Tokens& tokens, double rate) {
  return pentad::Dropout(scope.Enter(x), tokens.dropout_keys, scope.DropoutAt(rate));
}

}  // namespace pentad::nn
