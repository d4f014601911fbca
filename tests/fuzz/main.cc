// One libFuzzer program for all targets, since linking under the sanitizers is slow. The variable
// PENTAD_FUZZ_TARGET picks one; scripts/fuzz.sh runs them.

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

#include "base/error.h"
#include "base/log.h"
#include "fuzz/targets.h"

namespace pentad::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target ChosenTarget() {
  const std::map<std::string, Target> targets = {{"gin", Gin},
                                                 {"table", Table},
                                                 {"document", Document},
                                                 {"tfrecord", TfRecord},
                                                 {"safetensors", Safetensors},
                                                 {"torch", Torch},
                                                 {"t5x", T5x},
                                                 {"parquet", Parquet},
                                                 {"xlsx", Xlsx},
                                                 {"tokenizer", Tokenizer}};
  const char* const name = std::getenv("PENTAD_FUZZ_TARGET");
  if (name == nullptr || !targets.contains(name)) throw Error("PENTAD_FUZZ_TARGET names no target");
  SilenceLog();
  return targets.at(name);
}

}  // namespace
}  // namespace pentad::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = pentad::fuzz::ChosenTarget();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const pentad::InputError&) {
    return 0;
  }
  return 0;
}
