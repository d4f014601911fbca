#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pentad::data {

// The files that a path, a glob or "name@N" stands for, with numbers in their names in numerical
// order. Throws if there are none.
std::vector<std::filesystem::path> ExpandFilePattern(const std::string& pattern);

}  // namespace pentad::data
