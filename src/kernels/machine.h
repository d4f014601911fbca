#pragma once

#include <functional>
#include <string>

#include "base/thread_pool.h"

namespace pentad::kernels {

// The instruction set that the kernels chose, such as "AVX2".
std::string InstructionSetName();

// Calls `action` once for each instruction set that this machine can run, with the kernels held to
// it. Nothing else may use the kernels meanwhile.
void ForEachInstructionSet(const std::function<void()>& action);

// The best rate, in GFLOP/s over all the pool's threads, of f32 matrix products whose operands stay
// in cache. Takes about `seconds`.
double MeasurePeakGflops(ThreadPool& pool, double seconds);

// Likewise the best rate of reading from memory, in GB/s, in one stream or several.
double MeasureBandwidth(ThreadPool& pool, double seconds);

}  // namespace pentad::kernels
