#pragma once

#include <string>
#include <string_view>

namespace pentad::documents {

// A copy with every byte in its place, in which a parser of CommonMark finds no markup within
// formulas and template tags, and no text in displayed formulas or on the fences of admonitions.
std::string WithExtensionsHidden(std::string_view page);

}  // namespace pentad::documents
