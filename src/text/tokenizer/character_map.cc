#include "text/tokenizer/character_map.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/little_endian.h"
#include "base/parsing.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

// A unit is a value, or a node: its byte, two flags and the distance to its children. The child for
// a byte is at their place XOR that byte, and the value is the child for 0.
constexpr uint32_t kIsValue = 1U << 31, kHasValue = 1U << 8, kIsFar = 1U << 9, kLabel = 0xff;
constexpr int kDistanceShift = 10, kFarShift = 8;
constexpr uint32_t kBlockUnits = 256, kNearestFar = 1U << 21;

// The longest in Unicode's compatibility mappings has 33.
constexpr size_t kLongestReplacement = 256;

bool IsChildFor(uint32_t unit, uint32_t byte) { return (unit & (kIsValue | kLabel)) == byte; }

size_t LengthOfGrapheme(std::string_view text) {
  const auto is_ascii = [&](size_t at) { return (text[at] & 0x80) == 0; };
  if (text.size() == 1 || (is_ascii(0) && is_ascii(1) && text[0] != '\r')) return 1;
  std::string_view rest = text;
  utf8proc_int32_t state = 0;
  for (char32_t last = TakeCharacter(rest); !rest.empty();) {
    const size_t length = text.size() - rest.size();
    const char32_t next = TakeCharacter(rest);
    if (utf8proc_grapheme_break_stateful(static_cast<int32_t>(last), static_cast<int32_t>(next),
                                         &state)) {
      return length;
    }
    last = next;
  }
  return text.size();
}

}  // namespace

CharacterMap::CharacterMap(std::string_view compiled) {
  if (compiled.empty()) return;
  const auto require = [](bool holds) {
    if (!holds) throw InputError("its character map is malformed");
  };
  const auto bytes = FromLittleEndian<uint32_t>(compiled);
  compiled.remove_prefix(sizeof bytes);
  require(bytes > 0 && bytes % (kBlockUnits * sizeof(uint32_t)) == 0 && bytes < compiled.size());
  units_.resize(shared_units_ = bytes / sizeof(uint32_t));
  std::memcpy(units_.data(), compiled.data(), bytes);
  replacements_ = compiled.substr(bytes);
  require(replacements_.back() == '\0' && IsValidUtf8(replacements_) && units_[0] < kIsValue);
  for (const std::string_view replacement : SplitAt('\0', replacements_))
    require(replacement.size() <= kLongestReplacement);
  for (uint32_t node = 0; node < units_.size(); ++node) {
    if (units_[node] >= kIsValue) continue;
    require(ChildrenOf(node) < units_.size());
    if ((units_[node] & kHasValue) == 0) continue;
    const size_t start = units_[ChildrenOf(node)] & ~kIsValue;
    require(start < replacements_.size() && StartOfCharacter(replacements_, start) == start);
  }
}

uint32_t CharacterMap::ChildrenOf(uint32_t node) const {
  const uint32_t unit = units_[node];
  return node ^ (unit >> kDistanceShift << ((unit & kIsFar) != 0 ? kFarShift : 0));
}

std::optional<std::string_view> CharacterMap::ShortestRule(std::string_view text) const {
  uint32_t node = 0;
  for (const unsigned char byte : text) {
    node = ChildrenOf(node) ^ byte;
    if (byte == 0 || !IsChildFor(units_[node], byte)) break;
    if ((units_[node] & kHasValue) != 0)
      return replacements_.c_str() + (units_[ChildrenOf(node)] & ~kIsValue);
  }
  return std::nullopt;
}

std::string CharacterMap::Apply(std::string_view valid_utf8) const {
  constexpr size_t kLongestWholeGrapheme = 5;
  if (empty()) return std::string(valid_utf8);
  std::string mapped;
  mapped.reserve(valid_utf8.size());
  while (!valid_utf8.empty()) {
    std::string_view grapheme = valid_utf8.substr(0, LengthOfGrapheme(valid_utf8));
    valid_utf8.remove_prefix(grapheme.size());
    if (grapheme.size() <= kLongestWholeGrapheme) {
      if (const std::optional<std::string_view> replacement = ShortestRule(grapheme)) {
        mapped += *replacement;
        continue;
      }
    }
    while (!grapheme.empty()) {
      const char* const start = grapheme.data();
      TakeCharacter(grapheme);
      const std::string_view character(start, grapheme.data());
      mapped += ShortestRule(character).value_or(character);
    }
  }
  return mapped;
}

bool CharacterMap::HasRule(std::string_view text) const {
  if (empty()) return false;
  uint32_t node = 0;
  for (const unsigned char byte : text) {
    node = ChildrenOf(node) ^ byte;
    if (byte == 0 || !IsChildFor(units_[node], byte)) return false;
  }
  return (units_[node] & kHasValue) != 0;
}

void CharacterMap::SetChildren(uint32_t node, uint32_t children) {
  if ((node ^ children) >= kNearestFar) throw InputError("its character map is too large to edit");
  units_[node] = (units_[node] & (kHasValue | kLabel)) | (node ^ children) << kDistanceShift;
}

void CharacterMap::UnshareChildren(uint32_t node) {
  const uint32_t from = ChildrenOf(node);
  if (from >= shared_units_) return;
  const auto to = static_cast<uint32_t>(units_.size());
  units_.resize(to + kBlockUnits, kIsValue);
  if ((units_[node] & kHasValue) != 0) units_[to] = units_[from];
  for (uint32_t byte = 1; byte < kBlockUnits; ++byte) {
    if (!IsChildFor(units_[from ^ byte], byte)) continue;
    units_[to ^ byte] = units_[from ^ byte];
    SetChildren(to ^ byte, ChildrenOf(from ^ byte));
  }
  SetChildren(node, to);
}

void CharacterMap::Remove(std::string_view text) {
  if (!HasRule(text)) return;
  uint32_t node = 0;
  for (const unsigned char byte : text) {
    UnshareChildren(node);
    node = ChildrenOf(node) ^ byte;
  }
  units_[node] &= ~kHasValue;
}

std::string CharacterMap::Compiled() const {
  if (empty()) return "";
  const auto bytes = static_cast<uint32_t>(units_.size() * sizeof(uint32_t));
  return ToLittleEndian(bytes).append(reinterpret_cast<const char*>(units_.data()), bytes) +
         replacements_;
}

}  // namespace pentad::text
