#pragma once

#include <memory>
#include <span>

#include "documents/segment.h"

namespace pentad::documents {

struct Replacement {
  std::u32string text;
  // False for a machine's, which a format marks for review if it can.
  bool is_reviewed = false;
};
// By the index of their segments.
using Replacements = std::map<size_t, Replacement>;

// A text as training data, under the key that it has in any translation of the document.
struct Entry {
  std::string key, text;
  int64_t line = 0;
  // In a bilingual file. It is empty unless it is finished.
  std::string translation = {};
};

// What a format is given to parse.
struct Source {
  std::string text;  // In UTF-8, without a byte-order mark.
  std::string name;
  std::string target_language = {};  // A code, if it is known.
  std::string encoding = "UTF-8";    // Of the file.
};

// A file of one format: the segments that want translating, and the file with others in their
// place.
class Document {
 public:
  virtual ~Document() = default;

  const std::string& name() const { return source_.name; }
  const std::vector<Segment>& segments() const { return segments_; }
  int64_t LineAt(size_t offset) const;
  // The target language that a bilingual file names; empty if there is none.
  const std::string& declared_language() const { return declared_language_; }

  // What a translation must become to be put in. Empty if it would break the file.
  virtual std::optional<std::u32string> Fitted(size_t index, Text translation) const {
    if (segments_[index].is_unsure) return std::nullopt;
    return Tidied(segments_[index], translation);
  }
  // The replacements must have been fitted.
  std::string With(const Replacements& replacements) const;

  // A segment's text with its markup spelled out, and the other way round: empty if a piece is
  // missing.
  std::string Spelled(const Segment& segment, Text text) const;
  std::optional<std::u32string> Marked(const Segment& segment, Text wanted,
                                       std::string_view spelled) const;

  virtual std::vector<Entry> Entries() const;

 protected:
  struct Edit {
    Range range;
    std::string bytes;
  };

  explicit Document(Source source);

  virtual void Parse() = 0;
  // By default, each replacement takes the range of its segment.
  virtual std::vector<Edit> EditsFor(const Replacements& replacements) const;

  std::string_view source() const { return source_.text; }
  const std::string& target_language() const { return source_.target_language; }
  const std::string& encoding() const { return source_.encoding; }
  // `inner` is sorted, and applies within the segment's markup.
  std::string Bytes(const Segment& segment, Text translation,
                    std::span<const Edit> inner = {}) const;
  // Without the tags, and with other markup spelled out.
  std::string PlainText(const Segment& segment) const;
  // The line ending that the file uses.
  std::string_view newline() const;
  [[noreturn]] void Refuse(size_t offset, std::string_view why) const;

  std::vector<Segment> segments_;
  std::string declared_language_;
  // How far parsing has come, for errors.
  size_t reached_ = 0;

 private:
  friend std::unique_ptr<Document> Parsed(std::unique_ptr<Document> document);

  std::string Edited(Range range, std::span<const Edit> edits) const;

  Source source_;
  std::vector<size_t> line_starts_;
};

std::unique_ptr<Document> Parsed(std::unique_ptr<Document> document);

// A line of a source, without its ending.
struct Line {
  Range range;
  size_t next;  // Where the one after it starts.
};
std::vector<Line> LinesOf(std::string_view source);
// Without the ASCII white space around it.
Range Trimmed(std::string_view source, Range range);

}  // namespace pentad::documents
