#include "data/records/file_patterns.h"

#include <glob.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "data/records/example_files.h"
#include "data/records/parsing.h"

namespace pentad::data {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDecimalDigits = "0123456789";

bool IsPlainFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// The name with every number padded to one width.
std::string NumericalSortKey(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const size_t digits = std::min(name.find_first_not_of(kDecimalDigits), name.size());
    key += digits > 0 ? fmt::format("{:0>20}", name.substr(0, digits)) : std::string(1, name[0]);
    name.remove_prefix(std::max<size_t>(digits, 1));
  }
  return key;
}

std::vector<fs::path> GlobFiles(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> closer(&matches, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) != 0) return {};
  std::vector<std::pair<std::string, fs::path>> keyed;
  for (size_t i = 0; i < matches.gl_pathc; ++i) {
    const char* match = matches.gl_pathv[i];
    if (IsPlainFile(match)) keyed.emplace_back(NumericalSortKey(match), match);
  }
  std::sort(keyed.begin(), keyed.end());
  std::vector<fs::path> files;
  files.reserve(keyed.size());
  for (auto& [key, path] : keyed) files.push_back(std::move(path));
  return files;
}

// "name@2.ext" is name-00000-of-00002.ext and name-00001-of-00002.ext. Empty for other patterns.
std::vector<fs::path> NumberedShards(const std::string& pattern) {
  const size_t at = pattern.find_last_of("@/");
  if (at == std::string::npos || pattern[at] != '@') return {};
  const size_t end = std::min(pattern.find('.', at), pattern.size());
  const int64_t count = ParseWholeNumber(pattern.substr(at + 1, end - at - 1)).value_or(0);
  std::vector<fs::path> files;
  for (int64_t i = 0; i < count; ++i) {
    files.emplace_back(pattern.substr(0, at) + "-" + ShardSuffix(i, count) + pattern.substr(end));
    if (!IsPlainFile(files.back())) {
      throw InputError("{} is missing, though {} includes it.", files.back().string(), pattern);
    }
  }
  return files;
}

}  // namespace

std::vector<fs::path> ExpandFilePattern(const std::string& pattern) {
  if (IsPlainFile(pattern)) return {pattern};
  std::vector<fs::path> files = NumberedShards(pattern);
  if (files.empty()) files = GlobFiles(pattern);
  if (files.empty()) {
    throw InputError(
        "no file matches {}.{}", pattern,
        pattern.find("://") != std::string::npos ? " Copy the files to this machine." : "");
  }
  return files;
}

}  // namespace pentad::data
