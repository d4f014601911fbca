#pragma once

#include "documents/segment.h"

namespace pentad::documents {

// A message's choices, as in "{n, plural, one {# file} other {# files}}", are syntax around texts.
class MessageReader {
 public:
  explicit MessageReader(Escape escape) : escape_(escape) {}

  // A message may come in several texts, with markup between them.
  void Read(std::string_view text, SegmentBuilder& builder);

 private:
  // The length of what is no text at the start.
  size_t SyntaxAt(std::string_view rest);

  Escape escape_;
  // For each open brace, whether it holds a choice's text.
  std::vector<bool> open_;
  bool is_singular_ = false;
};

}  // namespace pentad::documents
