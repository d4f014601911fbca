#pragma once

#include <cstdint>
#include <string_view>

#include "graph/type.h"

namespace pentad::nn {

struct Initializer {
  enum Kind { kConstant, kNormal, kTruncatedNormal, kUniform };

  Kind kind = kConstant;
  double value = 0;  // The constant, the standard deviation, or the bound on either side of 0.

  // The result depends on the seed and the name alone, not on what other parameters there are.
  Tensor Draw(const Type& type, uint64_t seed, std::string_view name) const;
};

inline Initializer Filled(double value) { return {Initializer::kConstant, value}; }
inline Initializer Normal(double deviation) { return {Initializer::kNormal, deviation}; }
// Cut at two deviations, and widened so that what is left has the given one.
inline Initializer TruncatedNormal(double deviation) {
  return {Initializer::kTruncatedNormal, deviation};
}
Initializer GlorotUniform(int64_t fan_in, int64_t fan_out, double gain = 1);

}  // namespace pentad::nn
