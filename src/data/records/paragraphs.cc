#include "data/records/paragraphs.h"

#include <algorithm>

#include "data/line_reader.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

int64_t CountCharacters(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

// Blank lines alone do not show it: WikiText has them around headings, and a paragraph a line.
bool IsHardWrapped(const std::vector<std::string>& lines) {
  constexpr int64_t kWidestWrap = 120;
  // Keeps a stray blank line from turning a list of sentences into two huge paragraphs.
  constexpr int64_t kMostLinesPerParagraph = 50;
  int64_t filled = 0;
  int64_t wide = 0;
  int64_t paragraphs = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].empty()) continue;
    ++filled;
    wide += CountCharacters(lines[i]) > kWidestWrap;
    paragraphs += i == 0 || lines[i - 1].empty();
  }
  return paragraphs > 1 && filled <= paragraphs * kMostLinesPerParagraph && wide * 50 <= filled;
}

}  // namespace

std::vector<std::string> ReadParagraphs(const std::filesystem::path& path) {
  std::vector<std::string> lines = ReadLines(path);
  for (std::string& line : lines) line = std::string(text::TrimSpace(line));
  const bool wrapped = IsHardWrapped(lines);
  std::vector<std::string> paragraphs;
  bool continues = false;
  for (std::string& line : lines) {
    if (line.empty()) {
      continues = false;
    } else if (continues) {
      paragraphs.back().append(" ").append(line);
    } else {
      paragraphs.push_back(std::move(line));
      continues = wrapped;
    }
  }
  return paragraphs;
}

}  // namespace pentad::data
