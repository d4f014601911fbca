#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gin/expression.h"

namespace pentad::gin {

struct SourceFile {
  std::string name;      // For messages.
  std::string identity;  // The same for every spelling of one file.
  std::string text;
};

// Finds gin files: in the working directory, then under each search path, then among the presets.
struct FileFinder {
  std::vector<std::filesystem::path> search_paths = {};
  // The text of a compiled-in file, if there is one of this name.
  std::function<std::optional<std::string>(std::string_view name)> read_preset = {};
  // Offered when a name is misspelt.
  std::vector<std::string> preset_names = {};

  // `wanted_at` is the include statement or flag to blame if there is no such file.
  SourceFile Read(const std::string& name, const Location& wanted_at) const;
};

}  // namespace pentad::gin
