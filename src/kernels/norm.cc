#include "kernels/norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// Rows are taken a few at a time, one pass over all of them before the next, so that the latency of
// one row's sums and square root hides behind the others'.
constexpr int64_t kRowsAtOnce = 8;

struct RowStatistics {
  float mean[kRowsAtOnce];
  float inverse_deviation[kRowsAtOnce];
};

HWY_INLINE RowStatistics StatisticsOf(const NormRows& norm, const float* x, int64_t rows) {
  const int64_t width = norm.width;
  const float per_element = 1.0F / static_cast<float>(width);
  RowStatistics statistics{};
  for (int64_t row = 0; norm.subtract_mean && row < rows; ++row) {
    Floats sum = hn::Zero(kFloat);
    ForVectors(width, [&](int64_t i, int64_t n)
                          HWY_ATTR { sum = hn::Add(sum, LoadSome(x + row * width + i, n)); });
    statistics.mean[row] = SumOf(sum) * per_element;
  }
  for (int64_t row = 0; row < rows; ++row) {
    const Floats mean = Splat(statistics.mean[row]);
    Floats squares = hn::Zero(kFloat);
    ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats centred = FirstOr(hn::Sub(LoadSome(x + row * width + i, n), mean), n, 0);
      squares = hn::MulAdd(centred, centred, squares);
    });
    statistics.inverse_deviation[row] = 1 / std::sqrt(SumOf(squares) * per_element + norm.epsilon);
  }
  return statistics;
}

HWY_INLINE Floats Standardized(const RowStatistics& statistics, int64_t row, Floats x) {
  return hn::Mul(hn::Sub(x, Splat(statistics.mean[row])), Splat(statistics.inverse_deviation[row]));
}

}  // namespace

void Normalize(const NormRows& norm, const float* bias, float* result) {
  const int64_t width = norm.width;
  const float* const scale = norm.scale;
  for (int64_t first = 0; first < norm.rows; first += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, norm.rows - first);
    const RowStatistics statistics = StatisticsOf(norm, norm.x + first * width, rows);
    for (int64_t row = 0; row < rows; ++row) {
      const float* x = norm.x + (first + row) * width;
      float* y = result + (first + row) * width;
      ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
        const Floats shift = bias != nullptr ? LoadSome(bias + i, n) : hn::Zero(kFloat);
        const Floats standard = Standardized(statistics, row, LoadSome(x + i, n));
        StoreSome(hn::MulAdd(standard, LoadSome(scale + i, n), shift), y + i, n);
      });
    }
  }
}

void NormalizeBackward(const NormRows& norm, const float* result_gradient, float* x_gradient,
                       float* scale_gradient) {
  const int64_t width = norm.width;
  const float* const scale = norm.scale;
  const float per_element = 1.0F / static_cast<float>(width);
  for (int64_t first = 0; first < norm.rows; first += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, norm.rows - first);
    const float* x = norm.x + first * width;
    const float* dy = result_gradient + first * width;
    float* dx = x_gradient + first * width;
    const RowStatistics statistics = StatisticsOf(norm, x, rows);
    // The parts of the gradient along the all-ones vector and along the row, which the
    // normalisation removes.
    float along_ones[kRowsAtOnce], along_row[kRowsAtOnce];
    for (int64_t row = 0; row < rows; ++row) {
      Floats ones = hn::Zero(kFloat), own = ones;
      ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
        const Floats standard = Standardized(statistics, row, LoadSome(x + row * width + i, n));
        const Floats gradient = LoadSome(dy + row * width + i, n);
        const Floats scaled = hn::Mul(gradient, LoadSome(scale + i, n));
        ones = hn::Add(ones, scaled);
        own = hn::MulAdd(scaled, standard, own);
        StoreSome(hn::MulAdd(gradient, standard, LoadSome(scale_gradient + i, n)),
                  scale_gradient + i, n);
      });
      along_ones[row] = norm.subtract_mean ? SumOf(ones) * per_element : 0;
      along_row[row] = SumOf(own) * per_element;
    }
    for (int64_t row = 0; row < rows; ++row) {
      ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
        const Floats standard = Standardized(statistics, row, LoadSome(x + row * width + i, n));
        const Floats centred = hn::MulSub(LoadSome(dy + row * width + i, n), LoadSome(scale + i, n),
                                          Splat(along_ones[row]));
        StoreSome(hn::Mul(hn::NegMulAdd(standard, Splat(along_row[row]), centred),
                          Splat(statistics.inverse_deviation[row])),
                  dx + row * width + i, n);
      });
    }
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Normalize);
HWY_EXPORT(NormalizeBackward);

void Normalize(const NormRows& norm, const float* bias, float* result) {
  HWY_DYNAMIC_DISPATCH(Normalize)(norm, bias, result);
}

void NormalizeBackward(const NormRows& norm, const float* result_gradient, float* x_gradient,
                       float* scale_gradient) {
  HWY_DYNAMIC_DISPATCH(NormalizeBackward)(norm, result_gradient, x_gradient, scale_gradient);
}

}  // namespace pentad::kernels
#endif
