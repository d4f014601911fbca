#pragma once

#include <filesystem>
#include <memory>

#include "runtime/backend.h"

namespace pentad {

struct CpuOptions {
  int threads = 0;  // 0 means every available core.
  // Whether programs for inference multiply by their weights in int8.
  bool quantize = false;
  // If given, the back end's end logs a profile and writes a trace here. Ranks after the first add
  // their number to the name.
  std::filesystem::path profile = {};
};

// The tuned back end for this machine's processor. It is one device: collectives go to
// `processes`, each of which has such a back end.
std::unique_ptr<Backend> MakeCpuBackend(const CpuOptions& options,
                                        comm::Group& processes = comm::Alone());

inline std::unique_ptr<Backend> MakeCpuBackend(int threads,
                                               comm::Group& processes = comm::Alone()) {
  return MakeCpuBackend(CpuOptions{.threads = threads}, processes);
}

}  // namespace pentad
