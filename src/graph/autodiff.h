#pragma once

#include "graph/graph.h"

namespace pentad {

// Adds the nodes that give the gradient of sum(result * result_gradient) for each of `wrt`. Nothing
// is built for what does not lead to one of them, so frozen parameters cost nothing. A gradient is
// empty where the result does not depend on the value.
Values Backpropagate(const Value& result, const Value& result_gradient, const Values& wrt);

// The gradients of the sum of `loss`, with zeros in place of empty ones.
Values Gradients(const Value& loss, const Values& wrt);

}  // namespace pentad
