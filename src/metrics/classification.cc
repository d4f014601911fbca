#include "metrics/classification.h"

#include <cmath>

#include "metrics/ngrams.h"

namespace pentad::metrics {

void ClassCounts::Add(int target, int prediction) {
  ++counts_[target].targets;
  ++(prediction == kNoClass ? invalid_ : counts_[prediction].predictions);
  if (prediction == target) ++counts_[target].correct;
}

double ClassCounts::F1(int positive) const {
  const auto& [targets, predictions, correct] = counts_[positive];
  return FMeasure(correct, targets, predictions);
}

double ClassCounts::MeanF1() const {
  double sum = 0;
  for (int positive = 0; positive < classes(); ++positive) sum += F1(positive);
  return sum / classes();
}

double ClassCounts::Matthews() const {
  int64_t total = 0, total_correct = 0, products = 0, target_squares = 0;
  int64_t prediction_squares = invalid_ * invalid_;
  for (const auto& [targets, predictions, correct] : counts_) {
    total += targets;
    total_correct += correct;
    products += targets * predictions;
    target_squares += targets * targets;
    prediction_squares += predictions * predictions;
  }
  const double variances = static_cast<double>(total * total - target_squares) *
                           static_cast<double>(total * total - prediction_squares);
  if (variances == 0) return 0;
  return static_cast<double>(total_correct * total - products) / std::sqrt(variances);
}

}  // namespace pentad::metrics
