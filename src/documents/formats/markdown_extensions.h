#pragma once

#include <string>
#include <string_view>

namespace pentad::documents {

// Of a formula at the start; 0 if there is none. As in Pandoc, "$5 or $6" is no formula.
template <typename Char>
size_t FormulaLength(std::basic_string_view<Char> rest) {
  constexpr size_t kLongest = 256;
  const auto is_space = [](Char c) { return c == ' ' || c == '\t' || c == '\n'; };
  if (rest.size() < 2 || rest[0] != '$' || is_space(rest[1]) || (rest[1] >= '0' && rest[1] <= '9'))
    return 0;
  const size_t signs = rest[1] == '$' ? 2 : 1;
  const size_t end = rest.substr(0, kLongest).find(rest.substr(0, signs), signs);
  return end != rest.npos && !is_space(rest[end - 1]) ? end + signs : 0;
}

// A copy with every byte in its place, in which a parser of CommonMark finds no markup within
// formulas and template tags, and no text in displayed formulas or on the fences of admonitions.
std::string WithExtensionsHidden(std::string_view page);

}  // namespace pentad::documents
