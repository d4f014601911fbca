#include "optim/schedule.h"

#include <gtest/gtest.h>

#include <cmath>

namespace pentad::optim {
namespace {

using Decay = Schedule::Decay;

TEST(Schedule, InverseRootIsTheFormulaOfVaswaniEtAl) {
  const Schedule schedule{1 / std::sqrt(512.0 * 4000), 4000, Decay::kInverseRoot};
  for (const int64_t step : {1, 100, 4000, 4001, 100000}) {
    const double paper =
        std::min(std::pow(step, -0.5), static_cast<double>(step) * std::pow(4000, -1.5)) /
        std::sqrt(512);
    EXPECT_NEAR(schedule.RateAt(step, 0), paper, 1e-12) << step;
  }
}

TEST(Schedule, WarmsUpHoldsAndFalls) {
  const Schedule linear{2, 10, Decay::kLinear, 0.5};
  EXPECT_DOUBLE_EQ(linear.RateAt(1, 0), 0.2);
  EXPECT_DOUBLE_EQ(linear.RateAt(40, 0.4), 2);
  EXPECT_DOUBLE_EQ(linear.RateAt(75, 0.75), 1);
  EXPECT_DOUBLE_EQ(linear.RateAt(100, 1.2), 0);
  EXPECT_NEAR((Schedule{2, 0, Decay::kCosine}.RateAt(5, 2.0 / 3)), 0.5, 1e-12);
  EXPECT_DOUBLE_EQ((Schedule{2, 0, Decay::kNone}.RateAt(1, 0.99)), 2);
}

}  // namespace
}  // namespace pentad::optim
