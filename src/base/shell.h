#pragma once

#include <string>
#include <string_view>

namespace pentad {

// As one word of a command that a message suggests.
std::string QuotedForShell(std::string_view word);

}  // namespace pentad
