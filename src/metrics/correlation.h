#pragma once

#include <span>

namespace pentad::metrics {

// Both take series of equal length, and give 0 if either is constant.
double Pearson(std::span<const double> x, std::span<const double> y);
// Equal values share the mean of their ranks.
double Spearman(std::span<const double> x, std::span<const double> y);

}  // namespace pentad::metrics
