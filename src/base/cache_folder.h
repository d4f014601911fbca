#pragma once

#include <filesystem>

namespace pentad {

// $PENTAD_CACHE_DIR, or "pentad" in $XDG_CACHE_HOME or ~/.cache. Empty if none is set.
std::filesystem::path CacheDirectory();

}  // namespace pentad
