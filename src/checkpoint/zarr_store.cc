#include "checkpoint/zarr_store.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"

namespace pentad::checkpoint {

namespace fs = std::filesystem;

ZarrStore OpenFolderStore(const fs::path& folder) {
  return [folder](const std::string& key) -> std::optional<std::string> {
    const fs::path path = PathWithinCheckpoint(folder, key);
    std::error_code error;
    // A broken link or a forbidden file must not pass for a chunk that was left out.
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) return std::nullopt;
    if (!IsOrdinaryFile(path)) throw InputError("{} is not a file that can be read", key);
    return ReadFile(path);
  };
}

fs::path PathWithinCheckpoint(const fs::path& folder, std::string_view relative) {
  const fs::path path(relative);
  if (path.is_absolute() || relative.find('\0') != std::string_view::npos ||
      std::any_of(path.begin(), path.end(), [](const fs::path& part) { return part == ".."; })) {
    throw InputError("the path '{}' leads outside the checkpoint's folder", path.c_str());
  }
  return folder / path;
}

bool IsOrdinaryFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

}  // namespace pentad::checkpoint
