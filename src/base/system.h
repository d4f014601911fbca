#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

// What this machine has, and how much of it this process may use.
namespace pentad {

// The cores this process may use, after its affinity mask and its cgroup's quota.
int AvailableCores();

// The most memory this process has held.
int64_t PeakMemoryBytes();

// The memory that this process holds now or, where that is unknown, the most that it has held.
int64_t ResidentMemoryBytes();

// The width of the terminal behind `stream`; 0 if it is a file or a pipe.
int TerminalColumns(std::FILE* stream);

// Seconds on a clock that only moves forward.
double MonotonicSeconds();

// Seconds since 1970.
double UnixSeconds();

// How much more this process can use without swapping or being refused: the least of the free
// memory, the room under its cgroup's limits and the room under `ulimit -v`. Cached files, which
// the system gives up on demand, count as free.
int64_t AvailableMemoryBytes();

// Text that differs between processors whose machine code may differ.
std::string ProcessorFeatures();

// The name of an NVIDIA GPU that nothing is computing on; empty if there is none.
std::string IdleGpuName();

// Whether the processor sums products of bytes in 32 bits: AVX-512 VNNI, or Arm's dot product.
bool HasByteDotProduct();

// Likewise for products of bf16 in f32: AVX-512 BF16, or Arm's BFDOT.
bool HasBf16DotProduct();

// Whether those are known to be twice as fast as f32's, as on AMD's Zen 5. On Zen 4 they gain
// nothing.
bool HasFastBf16DotProduct();

}  // namespace pentad
