#pragma once

#include <optional>

#include "documents/spans.h"

// In the text of a document's segment, one private-use character stands for each piece of markup.
namespace pentad::documents {

inline constexpr char32_t kFirstMark = 0x100000;
inline constexpr int kMarksOfAKind = 8192;

struct Mark {
  Span::Kind kind;
  // The two tags of a pair share it. For kNumber, it is a value that the placeholder may take,
  // which the model is shown so that the words agree with it.
  int index;

  char32_t character() const { return kFirstMark + kind * kMarksOfAKind + index; }
};

inline bool IsMark(char32_t character) {
  return character >= kFirstMark && character < kFirstMark + (Span::kBreak + 1) * kMarksOfAKind;
}

inline std::optional<Mark> MarkOf(char32_t character) {
  if (!IsMark(character)) return std::nullopt;
  const auto number = static_cast<int>(character - kFirstMark);
  return Mark{static_cast<Span::Kind>(number / kMarksOfAKind), number % kMarksOfAKind};
}

inline bool IsMarkOf(Span::Kind kind, char32_t character) {
  const std::optional<Mark> mark = MarkOf(character);
  return mark && mark->kind == kind;
}

}  // namespace pentad::documents
