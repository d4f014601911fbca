#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace pentad {

// The number after `label` at the start of a line, as in the files of /proc. Nothing if the file or
// the label is absent.
std::optional<int64_t> LabelledNumber(const std::filesystem::path& path, std::string_view label);

}  // namespace pentad
