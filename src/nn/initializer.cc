#include "nn/initializer.h"

#include <cmath>

#include "base/random.h"

namespace pentad::nn {

Tensor Initializer::Draw(const Type& type, uint64_t seed, std::string_view name) const {
  Tensor tensor(type.dtype, ShapeOf(type.dims));
  Random random(seed, HashText(name));
  VisitDType(type.dtype, [&]<typename T>(T) {
    for (T& element : tensor.elements<T>()) {
      const double unit = kind == kNormal    ? random.Normal()
                          : kind == kUniform ? 2 * random.Uniform() - 1
                                             : 1;
      element = static_cast<T>(unit * value);
    }
  });
  return tensor;
}

Initializer GlorotUniform(int64_t fan_in, int64_t fan_out, double gain) {
  return {Initializer::kUniform, gain * std::sqrt(6.0 / static_cast<double>(fan_in + fan_out))};
}

}  // namespace pentad::nn
