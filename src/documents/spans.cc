#include "documents/spans.h"

#include <algorithm>

#include "documents/marks.h"
#include "documents/span_patterns.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

constexpr Text kBlockTags =
    U" br hr p div li ul ol tr td th table h1 h2 h3 h4 h5 h6 dt dd blockquote html body title ";
constexpr Text kCodeTags = U" code pre kbd samp tt var script style ";
constexpr Text kCountingNames = U" n count num number total limit amount min max size d i u f ";

std::u32string NameOfTag(Text tag) {
  const size_t start = At(tag, 1) == '/' ? 2 : 1;
  const size_t end = Skip(tag, start, [](char32_t c) { return IsOfWord(c) || IsAmong(c, U"_:-"); });
  return Lowered(tag.substr(start, end - start));
}

// By its last word, as in %d, %(n)d and {file_count}.
bool Counts(Text placeholder) {
  while (!placeholder.empty() && !IsLetter(placeholder.back())) placeholder.remove_suffix(1);
  size_t start = placeholder.size();
  while (IsLetter(At(placeholder, start - 1))) --start;
  return IsListed(Lowered(placeholder.substr(start)), kCountingNames);
}

class SpanFinder {
 public:
  SpanFinder(Text text, const Lacks& lacks) : text_(text), lacks_(lacks) {}

  std::vector<Span> Find() {
    for (size_t place = 0; place < text_.size();) {
      if (AddSpanAt(place)) {
        place = spans_.back().end;
        continue;
      }
      if (IsLetter(text_[place])) after_last_letter_ = place + 1;
      starts_line_ &= text::IsSpace(text_[place++]);
    }
    for (Span& span : spans_) {
      if (span.kind == Span::kOpening && span.partner == 0) span.kind = KindOfLoneTag(span);
    }
    return std::move(spans_);
  }

 private:
  struct OpenTag {
    std::u32string name;
    size_t index;
  };

  bool AddSpanAt(size_t place) {
    const Text rest = text_.substr(place);
    const char32_t first = rest[0], before = At(text_, place - 1);
    if (const std::optional<Mark> mark = MarkOf(first)) {
      AddMark(place, *mark);
    } else if (const size_t length = BreakLength(rest)) {
      Add({place, place + length, Span::kBreak});
    } else if (const size_t bullet = starts_line_ ? BulletLength(rest) : 0) {
      Add({place, place + bullet, Span::kSilent});
    } else if (const size_t address = IsOfWord(before) ? 0 : AddressLength(rest)) {
      Add({place, place + address, Span::kWord});
    } else if (const size_t tag = TagLength(rest)) {
      AddTag({place, place + tag, Span::kOpening});
    } else if (const size_t hole = first == '%' && IsDigit(before) && At(rest, 1) != '%'
                                       ? 0
                                       : PlaceholderLength(rest)) {
      AddWord(place, place + hole, Counts(rest.substr(0, hole)) ? Span::kNumber : Span::kWord, 3);
    } else if (rest.substr(1).starts_with(U"\ufe0f\u20e3")) {
      Add({place, place + 3, Span::kWord});  // A key's cap.
    } else if (IsPicture(first) || (first == U'\u200d' && IsPicture(before))) {
      Add({place, place + 1, Span::kSilent});
    } else if (!text::IsSpace(first) && lacks_(first) &&
               (PlainFormOf(first) == 0 || lacks_(PlainFormOf(first)))) {
      AddLacking(place);
    } else {
      return false;
    }
    return true;
  }

  void AddMark(size_t place, const Mark& mark) {
    const Span span{place, place + 1, mark.kind};
    const std::u32string name(1, Mark{Span::kOpening, mark.index}.character());
    if (mark.kind == Span::kOpening) return Open(name, span);
    if (mark.kind == Span::kClosing) return Close(name, span);
    Add(span);
  }

  void AddLacking(size_t place) {
    const char32_t character = text_[place];
    if (IsOfWord(character)) return AddWord(place, place + 1, Span::kWord, text_.size());
    if (IsSign(character))
      return AddWord(place, place + 1, IsDigit(At(text_, place - 1)) ? Span::kNumber : Span::kWord,
                     text_.size());
    // A sign such as < belongs with its number.
    const size_t number = place + (At(text_, place + 1) == ' ' ? 2 : 1);
    if (IsDigit(At(text_, number)))
      return AddWord(place, Skip(text_, number, IsDigit), Span::kNumber, 3);
    const bool touches_word = IsOfWord(At(text_, place - 1)) != IsOfWord(At(text_, place + 1));
    if (touches_word && !IsLetter(character)) return Add({place, place + 1, Span::kSilent});
    AddWord(place, place + 1, Span::kWord, IsLetter(character) ? 0 : text_.size());
  }

  // It takes in the rest of its word, on a side where that is at most `reach` characters.
  void AddWord(size_t begin, size_t end, Span::Kind kind, size_t reach) {
    const size_t floor = spans_.empty() ? 0 : spans_.back().end, last = Skip(text_, end, IsOfWord);
    size_t first = begin;
    while (first > floor && IsOfWord(text_[first - 1])) --first;
    Add({begin - first <= reach ? first : begin, last - end <= reach ? last : end, kind});
  }

  void AddTag(Span tag) {
    const Text whole = text_.substr(tag.begin, tag.end - tag.begin);
    std::u32string name = NameOfTag(whole);
    if (IsListed(name, kBlockTags)) return Add({tag.begin, tag.end, Span::kBreak});
    if (whole[1] == '!' || name == U"img") return Add({tag.begin, tag.end, Span::kSilent});
    if (whole.ends_with(U"/>")) return Add({tag.begin, tag.end, KindOfLoneTag(tag)});
    if (whole[1] == '/') return Close(name, tag);
    Open(std::move(name), tag);
  }

  void Open(std::u32string name, const Span& tag) {
    constexpr size_t kDeepest = 64;
    if (open_.size() == kDeepest) open_.erase(open_.begin());
    open_.push_back({std::move(name), spans_.size()});
    Add(tag);
  }

  void Close(const std::u32string& name, const Span& tag) {
    const auto found = std::ranges::find(open_.rbegin(), open_.rend(), name, &OpenTag::name);
    if (found == open_.rend()) return Add({tag.begin, tag.end, Span::kSilent});
    const size_t index = found->index;
    open_.erase(found.base() - 1, open_.end());
    const Span opening = spans_[index];
    if (after_last_letter_ > opening.end && !IsListed(name, kCodeTags)) {
      spans_[index].partner = tag.begin;
      return Add({tag.begin, tag.end, Span::kClosing, opening.begin});
    }
    spans_.resize(index);
    const bool is_blank = Skip(text_, opening.end, text::IsSpace) == tag.begin;
    Add({opening.begin, tag.end, is_blank ? Span::kSilent : Span::kWord});
  }

  // One that stands where a word could is taken for a placeholder.
  Span::Kind KindOfLoneTag(const Span& tag) const {
    return IsOfWord(At(text_, tag.begin - 1)) == IsOfWord(At(text_, tag.end)) ? Span::kWord
                                                                              : Span::kSilent;
  }

  // Spans that a model would read as one word become one.
  void Add(const Span& span) {
    starts_line_ = span.kind == Span::kBreak;
    if (!spans_.empty()) {
      Span& last = spans_.back();
      const size_t gap = span.begin - last.end;
      const bool are_one_word = last.kind <= Span::kNumber && span.kind <= Span::kNumber &&
                                (gap == 0 || (gap == 1 && IsAmong(text_[last.end], U"-+/:.=")));
      if (are_one_word || (gap == 0 && last.kind == Span::kSilent && span.kind == Span::kSilent)) {
        last.end = span.end;
        return;
      }
    }
    spans_.push_back(span);
  }

  const Text text_;
  const Lacks& lacks_;
  std::vector<Span> spans_;
  std::vector<OpenTag> open_;
  size_t after_last_letter_ = 0;
  bool starts_line_ = true;
};

}  // namespace

std::vector<Span> FindSpans(Text text, const Lacks& lacks) {
  return SpanFinder(text, lacks).Find();
}

char32_t PlainFormOf(char32_t character) {
  if (IsAmong(character, U"’‘‚ʼ´")) return '\'';
  if (IsAmong(character, U"“”„«»")) return '"';
  return IsAmong(character, U"‐‑–—−") ? '-' : 0;
}

}  // namespace pentad::documents
