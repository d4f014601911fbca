#include "kernels/machine.h"

#include <hwy/targets.h>

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/system.h"
#include "kernels/matmul.h"
#include "kernels/reduce.h"

namespace pentad::kernels {

namespace {

// The best rate, in billions a second, at which the pool's threads each do `amount` of `work`.
template <typename Work>
double BestRate(ThreadPool& pool, double seconds, double amount, const Work& work) {
  double best = 0;
  const double deadline = MonotonicSeconds() + seconds;
  do {
    const double start = MonotonicSeconds();
    pool.ParallelFor(pool.size(), [&](int64_t task, int) { work(task); });
    best = std::max(best, amount * pool.size() / (MonotonicSeconds() - start) / 1e9);
  } while (MonotonicSeconds() < deadline);
  return best;
}

}  // namespace

std::string InstructionSetName() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets()[0]); }

void ForEachInstructionSet(const std::function<void()>& action) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    action();
  }
  hwy::SetSupportedTargetsForTest(0);
}

double MeasurePeakGflops(ThreadPool& pool, double seconds) {
  constexpr int64_t kRows = 96, kSide = 128, kRepeats = 100;
  constexpr int64_t kFloats = (2 * kRows + kSide) * kSide;
  const AlignedMemory memory(pool.size() * kFloats * sizeof(float));
  std::fill_n(reinterpret_cast<float*>(memory.data()), pool.size() * kFloats, 0.37F);
  return BestRate(pool, seconds, 2.0 * kRows * kSide * kSide * kRepeats, [&](int64_t task) {
    float* left = reinterpret_cast<float*>(memory.data()) + task * kFloats;
    float* result = left + kRows * kSide;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      MultiplyPacked({kRows, kSide, kSide, {left, kSide, 1}, result, kSide},
                     result + kRows * kSide);
    }
  });
}

double MeasureBandwidth(ThreadPool& pool, double seconds) {
  constexpr int64_t kColumns = kPanelsAtOnce * kColumnMultiple;
  // Half a gigabyte is beyond any cache.
  const int64_t share = RoundUp((int64_t{1} << 27) / pool.size(), kColumns);
  AlignedMemory memory(pool.size() * share * sizeof(float));
  memory.PreferHugePages();
  auto* const floats = reinterpret_cast<float*>(memory.data());
  std::fill_n(floats, pool.size() * share, 1.0F);
  const auto bytes = static_cast<double>(share * sizeof(float));
  const double in_one_stream =
      BestRate(pool, seconds / 2, bytes, [&](int64_t task) { Sum(floats + task * share, share); });
  const double in_several = BestRate(pool, seconds / 2, bytes, [&](int64_t task) {
    float result[kColumns];
    const float* const weights = floats + task * share;
    MultiplyPacked({1, share / kColumns, kColumns, {weights, 0, 1}, result, kColumns}, weights);
  });
  return std::max(in_one_stream, in_several);
}

}  // namespace pentad::kernels
