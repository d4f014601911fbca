#pragma once

#include <array>

namespace pentad {

// A step maps each singular value s to a s + b s^3 + c s^5.
struct QuinticStep {
  double a, b, c;
};

// Each step is the minimax fit to 1 over what the one before leaves, with 2% to spare for rounding,
// as in the Polar Express method. Together they take [0.03, 1] to within 5% of 1. On
// Spanish-English at width 128, a fourth step trained no better.
inline constexpr std::array<QuinticStep, 3> kNewtonSchulzSteps = {
    {{7.1075, -18.5661, 12.8977}, {2.9116, -2.1036, 0.4389}, {2.0480, -1.3998, 0.3699}}};

// Added to the two norms that a matrix is divided by, so that zeros stay zeros.
inline constexpr double kLeastSquaredNorm = 1e-24, kLeastGramNorm = 1e-6;

}  // namespace pentad
