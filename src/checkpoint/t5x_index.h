#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/zarr_layout.h"
#include "tensor/tensor.h"

namespace pentad::checkpoint {

// The file that lists the arrays of a checkpoint's folder.
inline constexpr std::string_view kT5xIndexFile = "checkpoint";

// The parts of a train state.
inline constexpr std::string_view kT5xStep = "state/step";
inline constexpr std::string_view kT5xTarget = "target/";
inline constexpr std::string_view kT5xParamStates = "state/param_states/";

// An array of a train state: either its value, or the name of the zarr array that has it.
struct T5xLeaf {
  std::optional<Tensor> value;
  std::string zarr_name;
  // What the index says of the zarr array, if anything.
  std::optional<ZarrLayout> layout;
};

// By their paths in the train state, such as "target/encoder/encoder_norm/scale".
using T5xIndex = std::map<std::string, T5xLeaf>;

// Says by its path whether to list an array.
using T5xLeafFilter = std::function<bool(std::string_view path)>;

// Some writers wrap the train state in one more level.
constexpr std::string_view WithoutT5xWrapper(std::string_view path) {
  for (const std::string_view wrapper : {"optimizer/", "_optimizer/"}) {
    if (path.starts_with(wrapper)) return path.substr(wrapper.size());
  }
  return path;
}

}  // namespace pentad::checkpoint
