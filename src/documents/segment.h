#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "documents/marks.h"

namespace pentad::documents {

// Bytes of a document.
struct Range {
  size_t begin = 0, end = 0;

  std::string_view In(std::string_view source) const { return source.substr(begin, end - begin); }
};

// What a mark stands for: a range of the document, followed by bytes of its own.
struct Markup {
  Range range = {};
  std::string bytes = {};
  // Whether it is a tag that only works close around whole words, as Markdown's emphasis does.
  bool is_tight = false;
};

// A place where the document goes on in a new line or cue, in the middle of a text.
struct Wrap {
  size_t place;  // In the segment's text.
  std::string bytes;
  // Whether it must stay, with words on both sides and no tag open.
  bool is_firm = false;
};

// Appends the character at `place`, as its format must write it. `line` runs between two wraps.
using Escape = void (*)(Text line, size_t place, std::string& out);

// A text of a document that is translated on its own: a paragraph, a message or a few cues.
struct Segment {
  Range range = {};
  std::u32string text = {};  // With marks.
  std::map<char32_t, Markup> markup = {};
  std::vector<Wrap> wraps = {};
  Escape escape = nullptr;
  // Whether it lies within the markup of another, as an attribute does.
  bool is_inner = false;
  // Whether its markup could not be placed for certain, so that it must stay as it is.
  bool is_unsure = false;
};

// The most characters in a segment.
inline constexpr size_t kLongestSegment = 1 << 20;

class SegmentBuilder {
 public:
  // It throws std::length_error past a limit.
  explicit SegmentBuilder(Escape escape) : segment_{.escape = escape} {}

  void AddText(std::string_view text);
  // As AddText, but a line break within a sentence becomes a wrap.
  void AddLines(std::string_view text);
  // Takes a word, a break or something silent.
  void Add(Span::Kind kind, const Markup& markup);
  // A placeholder for a number such as `sample`.
  void AddNumber(int sample, const Markup& markup);
  // Tags pair by their names. One that finds no partner is silent.
  void Open(const std::string& name, const Markup& markup);
  void Close(const std::string& name, const Markup& markup);
  void AddWrap(std::string bytes, bool is_firm = false);

  const std::u32string& text() const { return segment_.text; }
  Segment Finish(Range range) &&;

 private:
  struct OpenTag {
    std::string name;
    size_t place;
  };

  void Append(char32_t character);
  char32_t NewMark(Span::Kind kind, const Markup& markup);
  void Silence(const OpenTag& tag);

  Segment segment_;
  std::vector<OpenTag> open_;
  int marks_ = 0;
  bool wrap_needs_space_ = false;
};

// A translation that the segment can take: it has each mark once, tags nest, and there is no
// control character that the source lacks.
std::u32string Tidied(const Segment& segment, Text translation);

// A tidy translation in the document's own syntax, with its words shared out among the segment's
// lines. `bytes_of` gives those of a piece of markup.
std::string Written(const Segment& segment, Text translation,
                    const std::function<std::string(const Markup&)>& bytes_of);

// An Escape that changes nothing.
void WriteAsItIs(Text line, size_t place, std::string& out);

}  // namespace pentad::documents
