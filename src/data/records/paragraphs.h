#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pentad::data {

// The paragraphs of a text file, trimmed. In a hard-wrapped file blank lines separate them; in any
// other, every line is one.
std::vector<std::string> ReadParagraphs(const std::filesystem::path& path);

}  // namespace pentad::data
