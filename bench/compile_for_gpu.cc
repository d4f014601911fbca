// Compiles a peer's StableHLO for an H100, as `pentad check --target gpu` does Pentad's.
#include <fmt/format.h>

#include "backends/xla/ahead/gpu_compiler.h"
#include "base/files.h"

int main(int argc, char** argv) try {
  using namespace pentad;
  if (argc != 2) throw InputError("usage: compile_for_gpu PROGRAM");
  const xla::ProgramCost cost =
      xla::GpuCompiler(xla::ChoosePlugin("cuda"), 1, 1, "").Compile(ReadFile(argv[1]), 1);
  fmt::print("{{\"kernels\": {}, \"bytes_moved\": {}, \"temporary_bytes\": {}}}\n", cost.kernels,
             cost.bytes_moved, cost.temporary_bytes);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
