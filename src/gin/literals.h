#pragma once

#include <string>
#include <string_view>

#include "gin/expression.h"

namespace pentad::gin {

// The value of a Python integer or float. The sign is given apart because -2^63 has no opposite.
Expression ParseNumber(std::string_view text, bool negative, const Location& location);

// Decodes the backslash escapes in the text between the quotes of a Python string or bytes literal.
std::string Unescape(std::string_view body, bool is_bytes, const Location& location);

}  // namespace pentad::gin
