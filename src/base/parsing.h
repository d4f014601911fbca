#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small pieces of text. None of this follows the locale, which a host program may have set.
namespace pentad {

// Nothing unless all of `text` is one number.
template <typename Integer = int64_t>
std::optional<Integer> ParseWholeNumber(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Likewise, as strtod reads it. It may be infinite or NaN.
std::optional<double> ParseDecimal(std::string_view text);

// Keeps empty parts, so there is always at least one.
std::vector<std::string_view> SplitAt(char separator, std::string_view text);

std::string AsciiLower(std::string_view text);

}  // namespace pentad
