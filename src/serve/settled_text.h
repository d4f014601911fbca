#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// Which part of an output that is still growing is sure to stay.
namespace pentad::serve {

// Where the stop string that is complete first begins. More text never changes that.
std::optional<size_t> FindStop(std::string_view text, std::span<const std::string> stops);

// Leaves off what may yet become a stop string or a character of several bytes.
std::string_view SettledPart(std::string_view text, std::span<const std::string> stops);

}  // namespace pentad::serve
