#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pentad::text {

std::string EncodeBase64(std::string_view bytes);

// Empty if `text` has a character outside the alphabet.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace pentad::text
