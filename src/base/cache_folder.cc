#include "base/cache_folder.h"

#include <cstdlib>
#include <utility>

namespace pentad {

std::filesystem::path CacheDirectory() {
  constexpr std::pair<const char*, const char*> kPlaces[] = {
      {"PENTAD_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "pentad"}, {"HOME", ".cache/pentad"}};
  for (const auto& [variable, below] : kPlaces) {
    const char* const value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::filesystem::path(value) / below;
  }
  return {};
}

}  // namespace pentad
