#pragma once

#include "base/files.h"

namespace pentad::app {

// Makes a model directory and keeps other runs out of it while the result lives. That also shows
// that it can be written to. Refuses a folder in which a run would overwrite someone else's files.
File LockDirectory(const std::filesystem::path& directory);

}  // namespace pentad::app
