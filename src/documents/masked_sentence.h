#pragma once

#include <optional>

#include "documents/sentences.h"

namespace pentad::documents {

// A sentence as a model can read it, and the way back from its translation. A span that is a word
// is given as a short code, and a pair of tags as quotes, since models carry both of those over.
// The other spans are left out. Whatever the model writes, each span is then put back exactly once.
class MaskedSentence {
 public:
  struct Restored {
    std::u32string text;
    // The codes and quotes that the model lost or repeated. Their spans are placed by proportion.
    int misplaced = 0;
  };

  // No code is one that occurs in `reserved`, which the translation may have to contain.
  MaskedSentence(Text text, const Sentence& sentence, const Lacks& lacks, Text reserved = {});

  bool is_in_capitals() const { return is_in_capitals_; }
  // Empty if there are no words to translate.
  const std::u32string& text() const { return masked_; }
  bool has_spans() const { return !holes_.empty(); }

  Restored Restore(Text translation) const;
  // What comes of the start of a translation, if there are no spans.
  std::u32string RestoreStart(Text start) const;

 private:
  struct Hole {
    std::u32string original;
    Span::Kind kind;
    size_t place;  // In `masked_`.
    // A code, a quote or nothing.
    std::u32string stand_in = {};
    // For one that is placed by proportion.
    bool leans_right = false, has_space = false;
  };
  // A part of a translation, and what takes its place.
  struct Edit {
    size_t begin, end;
    std::u32string text;
  };
  using Edits = std::vector<std::optional<Edit>>;

  void Mask(Text text, const Sentence& body, const Lacks& lacks, Text reserved);
  void AddHole(Text text, const Span& span, bool is_quoted, bool has_codes, Text taken);
  void LowerCapitals(const Lacks& lacks);

  int FindCodes(Text translation, Edits& edits) const;
  int FindQuotes(Text translation, Edits& edits) const;
  void PlaceTheRest(Text translation, Edits& edits) const;

  // The head and the tail hold no words, and stay as they are.
  std::u32string head_, masked_, tail_;
  std::vector<Hole> holes_;
  int next_code_ = 1, next_number_ = 0;
  bool is_in_capitals_ = false;
};

// A text as its sentences with words to translate, and all that lies between them.
struct MaskedText {
  struct Part {
    std::u32string gap;  // It comes before the sentence.
    MaskedSentence sentence;
    std::u32string original;
  };

  std::vector<Part> parts;
  std::u32string end;
};

MaskedText MaskText(Text text, const Lacks& lacks, Text reserved = {});

}  // namespace pentad::documents
