#pragma once

#include <filesystem>
#include <string_view>

#include "checkpoint/t5x_index.h"

namespace pentad::checkpoint {

// Lies beside the arrays of a tree that Orbax saved.
inline constexpr std::string_view kOrbaxMetadataFile = "_METADATA";

struct OrbaxMetadata {
  T5xIndex index;
  // Older versions leave out chunks that are all zero, and those that do not say so.
  bool stores_every_chunk = false;
};

// Faults throw InputError.
OrbaxMetadata ParseOrbaxMetadata(std::string_view text, const T5xLeafFilter& wanted);

// On a file system that cannot rename folders, such as a bucket's, Orbax writes a checkpoint under
// its final name and marks it once it is whole.
bool IsUncommittedOrbaxFolder(const std::filesystem::path& folder);

}  // namespace pentad::checkpoint
