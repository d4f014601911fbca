#pragma once

#include <filesystem>
#include <memory>

#include "backends/cpu/packed_weights.h"
#include "runtime/backend.h"

namespace pentad {

struct CpuOptions {
  int threads = 0;  // 0 means every available core.
  // Whether programs for inference multiply by their weights in int8.
  bool quantize = false;
  // If given, the back end's end logs a profile and writes a trace here. Ranks after the first add
  // their number to the name.
  std::filesystem::path profile = {};
  // Whether training multiplies in bf16, in its layers and their gradients.
  bool bf16 = false;
  // Whether temporaries may borrow variables that are yet to be written.
  bool lends_variables = true;
};

// The tuned back end for this machine's processor. It is one device: collectives go to
// `processes`, each of which has such a back end.
std::unique_ptr<Backend> MakeCpuBackend(const CpuOptions& options,
                                        comm::Group& processes = comm::Alone());

// Sets weights straight in the forms of `shapes`, several at a time, so that their originals are
// never in memory together. `stored` may be quantised already. Returns the names of those it set:
// none, unless `backend` came from MakeCpuBackend.
std::vector<std::string> SetPackedWeights(Backend& backend, const cpu::PackedShapes& shapes,
                                          const LazyTensors& stored);

inline std::unique_ptr<Backend> MakeCpuBackend(int threads,
                                               comm::Group& processes = comm::Alone()) {
  return MakeCpuBackend(CpuOptions{.threads = threads}, processes);
}

}  // namespace pentad
