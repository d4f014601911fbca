#pragma once

#include <string>
#include <string_view>

#include "checkpoint/t5x_index.h"

namespace pentad::checkpoint {

// Whether a file that begins with these bytes looks like a train state in msgpack.
bool BeginsLikeMsgpackIndex(std::string_view start);

// Reads a train state as Flax serialises it. Its leaves are arrays, TensorStore specs or Orbax's
// placeholders. Faults throw InputError.
T5xIndex ParseMsgpackIndex(std::string_view bytes, const T5xLeafFilter& wanted);

// Gives version 3 of T5X's index. Each zarr array must have a layout, and gzip chunks.
std::string PackMsgpackIndex(const T5xIndex& index);

}  // namespace pentad::checkpoint
