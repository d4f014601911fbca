#include "data/text_pair.h"

#include <fmt/format.h>

#include "base/random.h"

namespace pentad::data {

std::string Fingerprint(std::span<const TextPair> pairs) {
  // This byte never occurs in UTF-8, so moving text across a boundary changes what is hashed.
  constexpr std::string_view kBoundary = "\xff";
  uint64_t hash = HashText("");
  for (const TextPair& pair : pairs) {
    hash = HashText(kBoundary, HashText(pair.source, hash));
    hash = HashText(kBoundary, HashText(pair.target, hash));
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace pentad::data
