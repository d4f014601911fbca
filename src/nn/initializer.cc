#include "nn/initializer.h"

#include <cmath>

#include "base/random.h"

namespace pentad::nn {
namespace {

double DrawUnit(Initializer::Kind kind, Random& random) {
  if (kind == Initializer::kConstant) return 1;
  if (kind == Initializer::kUniform) return 2 * random.Uniform() - 1;
  double draw = random.Normal();
  if (kind == Initializer::kNormal) return draw;
  constexpr double kDeviationAfterCut = 0.87962566103423978;
  while (std::abs(draw) > 2) draw = random.Normal();
  return draw / kDeviationAfterCut;
}

}  // namespace

Tensor Initializer::Draw(const Type& type, uint64_t seed, std::string_view name) const {
  Tensor tensor(type.dtype, ShapeOf(type.dims));
  Random random(seed, HashText(name));
  VisitDType(type.dtype, [&]<typename T>(T) {
    for (T& element : tensor.elements<T>())
      element = static_cast<T>(DrawUnit(kind, random) * value);
  });
  return tensor;
}

Initializer GlorotUniform(int64_t fan_in, int64_t fan_out, double gain) {
  return {Initializer::kUniform, gain * std::sqrt(6.0 / static_cast<double>(fan_in + fan_out))};
}

}  // namespace pentad::nn
