#pragma once

#include <cstdint>
#include <string>

namespace pentad {

// "1,234,567".
std::string WithCommas(int64_t number);

// "42 s", "3 min 05 s", "2 h 10 min".
std::string DurationText(double seconds);

}  // namespace pentad
