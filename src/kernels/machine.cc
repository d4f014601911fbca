#include "kernels/machine.h"

#include <hwy/targets.h>

#include <algorithm>
#include <vector>

#include "base/memory.h"
#include "base/system.h"
#include "kernels/matmul.h"

namespace pentad::kernels {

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
  double best = 0;
  const double deadline = MonotonicSeconds() + seconds;
  do {
    const double start = MonotonicSeconds();
    pool.ParallelFor(pool.size(), [&](int64_t task, int) {
      float* left = reinterpret_cast<float*>(memory.data()) + task * kFloats;
      float* result = left + kRows * kSide;
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        MultiplyPacked({kRows, kSide, kSide, {left, kSide, 1}, result, kSide},
                       result + kRows * kSide);
      }
    });
    const double flops = 2.0 * kRows * kSide * kSide * kRepeats * pool.size();
    best = std::max(best, flops / (MonotonicSeconds() - start) / 1e9);
  } while (MonotonicSeconds() < deadline);
  return best;
}

}  // namespace pentad::kernels
