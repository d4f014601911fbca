#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Public gs://, https:// and http:// files. Each is downloaded once and then taken not to change.
namespace pentad::remote {

bool IsUrl(std::string_view text);

// A path as it is; for a URL, the cached copy, which keeps the file's name.
std::filesystem::path LocalPath(const std::string& path_or_url);

// The cached copy of every object under gs://bucket/folder. It keeps the folder's name.
std::filesystem::path FetchFolder(const std::string& gs_url);

}  // namespace pentad::remote
