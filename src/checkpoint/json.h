#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string_view>

namespace pentad::checkpoint {

inline constexpr uint64_t kLargestJsonFile = uint64_t{16} << 20;

// For text from a stranger. Each value costs the parser far more memory than its few bytes, so
// their nesting and number are checked first. Throws an InputError that gives only the reason.
nlohmann::json ParseJsonObject(std::string_view text, int deepest = 32);

}  // namespace pentad::checkpoint
