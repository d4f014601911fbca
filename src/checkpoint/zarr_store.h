#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace pentad::checkpoint {

// Where zarr arrays keep their metadata and chunks: gives the value of a key such as
// "target.bias/0", or nothing. It may be called from several threads at once.
using ZarrStore = std::function<std::optional<std::string>(const std::string& key)>;

// Keys are the paths of files in the folder.
ZarrStore OpenFolderStore(const std::filesystem::path& folder);

// Joins a path that was read from a file. One that leads out of `folder` is an InputError.
std::filesystem::path PathWithinCheckpoint(const std::filesystem::path& folder,
                                           std::string_view relative);

// Follows links. False for a path that cannot be inspected.
bool IsOrdinaryFile(const std::filesystem::path& path);

}  // namespace pentad::checkpoint
