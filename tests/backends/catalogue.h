#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/random.h"
#include "graph/composites/attention.h"
#include "runtime/backend.h"

// One list of op cases, which every back end must pass.
namespace pentad::testing {

// A graph under construction, and seeded values for its inputs.
class CaseBuilder {
 public:
  explicit CaseBuilder(DType real) : real_(real) {}

  // Uniform in [low, high). Gradients are checked for these.
  Value Reals(const Dims& dims, double low = -1, double high = 1);
  Value Integers(const Dims& dims, int64_t low, int64_t high, DType dtype = DType::kI32);
  Value Keys(const Dims& dims) { return Integers(dims, 0, int64_t{1} << 32, DType::kU32); }
  Value Given(const Type& type, const std::vector<double>& elements);
  // Rows that hold segments of the given lengths; 0 leaves a segment out.
  TokenPlaces Tokens(const Dim& length, const std::vector<std::vector<int>>& rows,
                     bool declare_padding = true);

  // Zero at padding, where a back end may give anything.
  Value Masked(const Value& value);

  Graph graph;
  TensorMap inputs;
  std::vector<std::pair<std::string, Value>> reals;

 private:
  DType real_;
  Random random_{7};
};

TensorMap RunOnce(Backend& backend, const CaseBuilder& builder);

struct OpCase {
  std::string name;
  std::function<Values(CaseBuilder&)> build;
  // Whether the first result has a gradient.
  bool differentiable = true;
};

const std::vector<OpCase>& Catalogue();

// Outputs the case's results and, if it has a gradient, a random sum of the first as "objective"
// and that sum's gradient for each real input, under the input's name.
void BuildCase(const OpCase& op_case, CaseBuilder& b, bool with_gradients = true);

}  // namespace pentad::testing
