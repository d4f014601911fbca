#include "base/labelled_number.h"

#include <fstream>
#include <sstream>
#include <string>

namespace pentad {

std::optional<int64_t> LabelledNumber(const std::filesystem::path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    int64_t number = 0;
    if (line.starts_with(label) && std::istringstream(line.substr(label.size())) >> number) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace pentad
