#include "base/parsing.h"

#include <clocale>
#include <cstdlib>

namespace pentad {

std::optional<double> ParseDecimal(std::string_view text) {
  // libc++ has no from_chars for decimals, and strtod wants the locale's point.
  std::string number(text);
  if (const std::string_view point = std::localeconv()->decimal_point; point != ".") {
    if (number.find(point) != std::string::npos) return std::nullopt;
    if (const size_t dot = number.find('.'); dot != std::string::npos)
      number.replace(dot, 1, point);
  }
  char* end = nullptr;
  const double value = std::strtod(number.c_str(), &end);
  if (number.empty() || end != number.data() + number.size()) return std::nullopt;
  return value;
}

std::vector<std::string_view> SplitAt(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace pentad
