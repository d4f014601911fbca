#pragma once

#include <array>

// No back end has erf. With P this polynomial, a least-squares fit, 0.5 x (1 + tanh(x P(x^2))) is
// GELU to within 1e-7.
namespace pentad {

// From the highest power down.
inline constexpr std::array kGeluFit = {1.8572269e-09,   -1.35769609e-07, 4.00742015e-06,
                                        -5.55306778e-05, -3.20891473e-05, 0.0363326732,
                                        0.797885013};
// Beyond this the gate is 0 or 1, and x is held at it.
inline constexpr double kGeluFitsUpTo = 5.5;

}  // namespace pentad
