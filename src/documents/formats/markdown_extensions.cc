#include "documents/formats/markdown_extensions.h"

#include <algorithm>

#include "documents/document.h"
#include "documents/formats/html_text.h"

namespace pentad::documents {
namespace {

void HideMarkupIn(std::string_view line, char* copy) {
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = line.substr(at),
                           own = rest.substr(
                               0, std::max(FormulaLength(rest), TemplateTagLength(rest)));
    at += rest[0] == '\\' ? 1 : 0;
    if (own.empty() || own.find('`') != std::string_view::npos ||
        own.find("](") != std::string_view::npos)
      continue;
    std::replace_if(
        copy + at, copy + at + own.size(),
        [](char c) { return std::string_view("*_[]<\\~&").find(c) != std::string_view::npos; },
        'x');
    at += own.size() - 1;
  }
}

}  // namespace

std::string WithExtensionsHidden(std::string_view page) {
  constexpr size_t kMostLinesOfFormula = 100;
  std::string copy(page);
  const std::vector<Line> lines = LinesOf(page);
  const auto text_of = [&](size_t index) {
    const std::string_view line = Trimmed(page, lines[index].range).In(page);
    return line.substr(std::min(line.find_first_not_of("> "), line.size()));
  };
  // An empty heading ends a paragraph, and has no words.
  const auto replace = [&](std::string_view line, std::string_view heading) {
    char* const start = copy.data() + (line.data() - page.data());
    std::fill_n(start, line.size(), ' ');
    std::ranges::copy(heading.substr(0, line.size()), start);
  };
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = text_of(index);
    const bool is_formula = line.starts_with("$$") && line.find("$$", 2) == line.size() - 2;
    if (line.starts_with(":::") || is_formula) {
      replace(line, "#");
    } else if (line.starts_with("!!! ") || line.starts_with("??? ") || line.starts_with("???+ ")) {
      // In a list's item, the indented text that follows is not taken for code.
      replace(line, "-   #");
    } else if (line.starts_with("$$") && line.find("$$", 2) == std::string_view::npos) {
      const size_t limit = std::min(lines.size(), index + kMostLinesOfFormula);
      size_t last = index + 1;
      while (last < limit && text_of(last).find("$$") == std::string_view::npos &&
             !text_of(last).starts_with("```"))
        ++last;
      if (last == limit || !text_of(last).ends_with("$$")) continue;
      for (; index < last; ++index) replace(text_of(index), "#");
      replace(text_of(last), "#");
    } else {
      HideMarkupIn(line, copy.data() + (line.data() - page.data()));
    }
  }
  return copy;
}

}  // namespace pentad::documents
