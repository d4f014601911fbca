#pragma once

#include <cstdint>

namespace pentad {

// How much more this process can use without swapping or being refused: the least of the free
// memory, the room under its cgroup's limits and the room under `ulimit -v`. Cached files, which
// the system gives up on demand, count as free.
int64_t AvailableMemoryBytes();

}  // namespace pentad
