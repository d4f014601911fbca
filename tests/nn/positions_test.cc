#include "nn/positions.h"

#include <gmock/gmock.h>

namespace pentad::nn {
namespace {

std::vector<int32_t> BucketsOf(bool bidirectional) {
  std::vector<int32_t> buckets;
  for (const int64_t distance : {-1000, -20, -1, 0, 1, 20, 1000}) {
    buckets.push_back(RelativePositionBias{32, 128, bidirectional}.BucketOf(distance));
  }
  return buckets;
}

TEST(RelativePositionBias, BucketsAreT5sAndAreCapped) {
  EXPECT_THAT(BucketsOf(true), ::testing::ElementsAre(15, 10, 1, 0, 17, 26, 31));
  EXPECT_THAT(BucketsOf(false), ::testing::ElementsAre(31, 17, 1, 0, 0, 0, 0));
}

}  // namespace
}  // namespace pentad::nn
