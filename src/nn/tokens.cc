#include "nn/tokens.h"

#include "graph/primitives.h"

namespace pentad::nn {

Value MeanOverTokens(const Value& x, const Tokens& tokens) {
  const Value real = Less(0, tokens.places.segment_ids).In(x.layer());
  const Value count = Maximum(SumAll(Convert(real, x.dtype())), 1);
  return ReduceSum(Select(real, x, 0), AxesOf(real.dims())) / count;
}

}  // namespace pentad::nn
