#pragma once

#include <span>
#include <string>

namespace pentad::data {

struct TextPair {
  std::string source;
  std::string target;

  bool operator==(const TextPair&) const = default;
};

// Sixteen hex digits that depend on every pair and on their order. They are the same on every
// platform and in every version, so they may be stored.
std::string Fingerprint(std::span<const TextPair> pairs);

}  // namespace pentad::data
