#include "metrics/correlation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace pentad::metrics {
namespace {

// Centred and of length 1; empty for a constant series.
std::vector<double> Standardized(std::span<const double> series) {
  if (series.empty()) return {};
  const auto [least, most] = std::ranges::minmax(series);
  if (least == most) return {};
  // A model may write "1e300", whose square overflows.
  const double scale = std::max(-least, most);
  std::vector<double> values(series.begin(), series.end());
  for (double& value : values) value /= scale;
  const double mean =
      std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
  const double norm =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value /= norm;
  return values;
}

std::vector<double> Ranks(std::span<const double> series) {
  std::vector<double> sorted(series.begin(), series.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(series.size());
  for (const double value : series) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2);
  }
  return ranks;
}

}  // namespace

double Pearson(std::span<const double> x, std::span<const double> y) {
  const std::vector<double> a = Standardized(x), b = Standardized(y);
  if (a.empty() || b.empty()) return 0;
  return std::clamp(std::inner_product(a.begin(), a.end(), b.begin(), 0.0), -1.0, 1.0);
}

double Spearman(std::span<const double> x, std::span<const double> y) {
  return Pearson(Ranks(x), Ranks(y));
}

}  // namespace pentad::metrics
