#pragma once

#include <optional>
#include "base/files.h"

namespace pentad::app {

// Makes a model directory and keeps other runs out of it while the result lives. That also shows
// that it can be written to. Refuses a folder in which a run would overwrite someone else's files.
File LockDirectory(const std::filesystem::path& directory);

// The same for a directory that a run has used, and nothing for any other. It lets a second run be
// refused before it prepares anything, while a run that fails early leaves no directory behind.
std::optional<File> LockDirectoryIfUsed(const std::filesystem::path& directory);

}  // namespace pentad::app
