#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::text {

// SentencePiece's compiled normalisation rules: a double-array trie, whose leaves point into a list
// of replacements.
class CharacterMap {
 public:
  // `compiled` is empty if there are no rules. Throws InputError, with a clause that does not name
  // the file, if a search could leave it.
  explicit CharacterMap(std::string_view compiled);

  bool empty() const { return units_.empty(); }

  // As the tokenizers library does it, which unlike SentencePiece replaces the whole of a short
  // grapheme by the rule for its shortest prefix.
  std::string Apply(std::string_view valid_utf8) const;

  // Drops the rule for exactly this text, if there is one.
  void Remove(std::string_view text);

  std::string Compiled() const;

 private:
  std::optional<std::string_view> ShortestRule(std::string_view text) const;
  bool HasRule(std::string_view text) const;
  uint32_t ChildrenOf(uint32_t node) const;
  void SetChildren(uint32_t node, uint32_t children);
  void UnshareChildren(uint32_t node);

  std::vector<uint32_t> units_;
  // Several nodes may have the same children among this many first units.
  size_t shared_units_ = 0;
  // Each ends in a zero byte.
  std::string replacements_;
};

}  // namespace pentad::text
