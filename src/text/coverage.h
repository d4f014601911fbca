#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

namespace pentad::text {

struct Coverage {
  // The texts that hold a missing character, and the index of the first of them.
  int64_t damaged = 0;
  size_t first_damaged = 0;
  // Characters that become unknown or vanish, most frequent first. As added tokens they survive.
  std::vector<std::string> missing;
};

// Finds what a model with this vocabulary could never write. Respelling a character ("…" as "...",
// a no-break space as a space) is no damage, but losing a line break or a tab inside a text is.
Coverage CheckCoverage(const Vocabulary& vocabulary, std::span<const std::string_view> texts);

}  // namespace pentad::text
