#include "app/presets.h"

#include <fmt/ranges.h>

#include <optional>

#include "base/error.h"
#include "base/suggest.h"

namespace pentad::app {
namespace {

struct PresetFile {
  std::string_view name, text;
};

constexpr PresetFile kPresetFiles[] = {
#include "presets.inc"
};

constexpr std::string_view kGinExtension = ".gin";

std::optional<std::string> ReadPresetFile(std::string_view name) {
  for (const PresetFile& file : kPresetFiles) {
    if (file.name == name) return std::string(file.text);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> PresetNames() {
  std::vector<std::string> names;
  for (const PresetFile& file : kPresetFiles) {
    names.emplace_back(file.name.substr(0, file.name.size() - kGinExtension.size()));
  }
  return names;
}

std::string PresetText(const std::string& name) {
  if (auto text = ReadPresetFile(name + std::string(kGinExtension))) return *text;
  throw InputError("there is no preset '{}'.{} The presets are {}.", name,
                   DidYouMean(name, PresetNames()), fmt::join(PresetNames(), ", "));
}

gin::FileFinder FinderWithPresets(std::vector<std::filesystem::path> search_paths) {
  gin::FileFinder finder{std::move(search_paths), ReadPresetFile};
  for (const PresetFile& file : kPresetFiles) finder.preset_names.emplace_back(file.name);
  return finder;
}

}  // namespace pentad::app
