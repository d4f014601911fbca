#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tensor/tensor.h"

namespace pentad::testing {

inline double NormOf(const Tensor& tensor) {
  double squares = 0;
  for (const double element : tensor.ToDoubles()) squares += element * element;
  return std::sqrt(squares);
}

inline double Distance(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return INFINITY;
  const std::vector<double> x = a.ToDoubles(), y = b.ToDoubles();
  double squares = 0;
  for (size_t i = 0; i < x.size(); ++i) squares += (x[i] - y[i]) * (x[i] - y[i]);
  return std::sqrt(squares);
}

inline bool SameBits(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

inline TensorMap Cloned(const TensorMap& tensors) {
  TensorMap copies;
  for (const auto& [name, tensor] : tensors) copies[name] = tensor.Clone();
  return copies;
}

inline TensorMap TensorsUnder(const TensorMap& all, const std::string& prefix) {
  TensorMap found;
  for (const auto& [name, tensor] : all) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = tensor;
  }
  return found;
}

// Integers must be equal. Each real may be off by `tolerance` times the sum of its own size and the
// tensor's typical size.
inline ::testing::AssertionResult Agrees(const Tensor& actual, const Tensor& expected,
                                         double tolerance) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return ::testing::AssertionFailure() << "the types differ";
  }
  const std::vector<double> got = actual.ToDoubles(), wanted = expected.ToDoubles();
  const double typical = NormOf(expected) / std::sqrt(wanted.size());
  if (!IsFloat(expected.dtype())) tolerance = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (!(std::abs(got[i] - wanted[i]) <= tolerance * (std::abs(wanted[i]) + typical + 1e-30))) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << got[i] << ", not " << wanted[i];
    }
  }
  return ::testing::AssertionSuccess();
}

// Each gradient must be within `tolerance` of its own norm, plus a hundredth of that of the norm of
// them all, for those that are zero in theory. Returns the worst share of that bound.
inline double ExpectGradientsAgree(const TensorMap& actual, const TensorMap& expected,
                                   double tolerance) {
  EXPECT_EQ(actual.size(), expected.size());
  double squares = 0, worst = 0;
  for (const auto& [name, tensor] : expected) squares += std::pow(NormOf(tensor), 2);
  for (const auto& [name, tensor] : expected) {
    const double bound = tolerance * (NormOf(tensor) + 0.01 * std::sqrt(squares));
    EXPECT_LT(Distance(actual.at(name), tensor), bound) << name;
    worst = std::max(worst, Distance(actual.at(name), tensor) / bound);
  }
  return worst;
}

}  // namespace pentad::testing
