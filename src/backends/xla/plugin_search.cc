#include "backends/xla/plugin_search.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/error.h"
#include "base/process.h"

namespace pentad::xla {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kPlatforms = {"tpu", "cuda", "rocm", "cpu"};

std::vector<std::string> ListIn(const char* variable, char separator) {
  const char* const value = std::getenv(variable);
  std::istringstream text(value != nullptr ? value : "");
  std::vector<std::string> items;
  for (std::string item; std::getline(text, item, separator);) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

std::vector<fs::path> EntriesOf(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> entries;
  for (const auto& entry : fs::directory_iterator(folder, absent)) entries.push_back(entry.path());
  // The newest version first.
  std::ranges::sort(entries, std::greater());
  return entries;
}

std::string PlatformIn(const std::string& name) {
  for (const std::string& platform : kPlatforms) {
    if (name.find(platform) != std::string::npos) return platform;
  }
  return name.find("gpu") != std::string::npos ? "cuda" : "other";
}

std::vector<fs::path> PythonPackageFolders() {
  std::vector<fs::path> folders, prefixes;
  for (const std::string& folder : ListIn("PYTHONPATH", ':')) folders.emplace_back(folder);
  // The wheel's program is PACKAGES/pentad/bin/pentad.
  if (const fs::path own = ExecutablePath().parent_path().parent_path().parent_path();
      own.filename().string().ends_with("-packages"))
    folders.push_back(own);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const std::string& prefix : ListIn(variable, '\n')) prefixes.emplace_back(prefix);
  }
  for (const std::string& folder : ListIn("PATH", ':')) {
    std::error_code unreadable;
    if (fs::exists(fs::path(folder) / "python3", unreadable))
      prefixes.push_back(fs::path(folder) / "..");
  }
  for (const std::string& home : ListIn("HOME", '\n'))
    prefixes.push_back(fs::path(home) / ".local");
  // Where Debian's and Colab's pip put things.
  prefixes.emplace_back("/usr/local");
  for (const fs::path& prefix : prefixes) {
    for (const fs::path& python : EntriesOf(prefix / "lib")) {
      if (!python.filename().string().starts_with("python3")) continue;
      folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
    }
  }
  return folders;
}

}  // namespace

std::vector<PluginFile> InstalledPlugins() {
  std::vector<PluginFile> found;
  const auto add = [&](const fs::path& file, const std::string& name = "") {
    std::error_code absent;
    const auto is_same = [&](const PluginFile& other) {
      return fs::equivalent(other.file, file, absent);
    };
    if (!fs::is_regular_file(file, absent) || std::ranges::any_of(found, is_same)) return;
    found.push_back({PlatformIn(name + " " + file.filename().string()), file.lexically_normal()});
  };
  for (const std::string& entry : ListIn("PJRT_NAMES_AND_LIBRARY_PATHS", ',')) {
    add(entry.substr(entry.find(':') + 1), entry.substr(0, entry.find(':')));
  }
  for (const std::string& file : ListIn("PJRT_LIBRARY_PATH", '\n')) add(file);
  for (const std::string& file : ListIn("TPU_LIBRARY_PATH", '\n')) add(file, "tpu");
  for (const fs::path& packages : PythonPackageFolders()) {
    add(packages / "libtpu/libtpu.so");
    for (const char* family : {"jax_plugins", "xla_plugins"}) {
      for (const fs::path& package : EntriesOf(packages / family)) {
        for (const fs::path& file : EntriesOf(package)) {
          if (file.extension() == ".so" || file.extension() == ".dylib") add(file);
        }
      }
    }
  }
  return found;
}

PluginFile ChoosePlugin(const fs::path& wanted) {
  if (!wanted.empty() && std::ranges::count(kPlatforms, wanted.string()) == 0) {
    return {PlatformIn(wanted.filename().string()), wanted};
  }
  const std::vector<PluginFile> installed = InstalledPlugins();
  for (const std::string& platform : wanted.empty()
                                         ? std::vector<std::string>{"cuda", "rocm", "other", "cpu"}
                                         : std::vector{wanted.string()}) {
    const auto plugin = std::ranges::find(installed, platform, &PluginFile::platform);
    if (plugin != installed.end()) return *plugin;
  }
  if (!wanted.empty()) {
    throw InputError("found no PJRT plugin for {}. Install it with: {}", wanted.string(),
                     InstallCommand(wanted.string()));
  }
  if (!installed.empty())
    throw InputError("only the TPU plugin is installed. To load it, give --plugin tpu.");
  throw InputError(
      "the xla back end needs a PJRT plugin, and none is installed. "
      "Install one in the active Python environment, or give --plugin FILE:\n"
      "  NVIDIA GPU: {}\n"
      "  TPU:        {}\n"
      "  CPU:        {}",
      InstallCommand("cuda") + " (with Python 3.12 or later)",
      InstallCommand("tpu") + " (then give --plugin tpu)", InstallCommand("cpu"));
}

std::string InstallCommand(const std::string& platform) {
  return platform == "cuda"   ? "pip install 'jax-cuda13-plugin[with-cuda]==0.11.2'"
         : platform == "rocm" ? "pip install jax-rocm7-pjrt"
         : platform == "tpu"  ? "pip install libtpu"
                              : "pip install xla-cpu-pjrt==0.0.1";
}

}  // namespace pentad::xla
