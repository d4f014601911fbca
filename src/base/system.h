#pragma once

#include <cstdint>
#include <cstdio>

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

}  // namespace pentad
