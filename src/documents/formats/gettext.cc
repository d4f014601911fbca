#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/parsing.h"
#include "documents/formats/formats.h"
#include "documents/formats/plural_forms.h"
#include "documents/formats/po_entries.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

// The length of a conversion of printf's, Python's or Ruby's at the start, other than "%%"; 0 if
// there is none.
size_t DirectiveLength(Text rest) {
  const Text ahead = rest.substr(0, 256);
  if (rest.starts_with(U"%{")) return ahead.find('}') + 1;
  const bool is_rubys = rest.starts_with(U"%<") && !rest.starts_with(U"%<PRI");
  size_t end = rest.starts_with(U"%(") || is_rubys ? ahead.find(is_rubys ? '>' : ')') + 1 : 1;
  if (!rest.starts_with('%') || end == 0) return 0;
  end = Skip(rest, end, [](char32_t c) { return IsDigit(c) || IsAmong(c, U"$#+-.*' "); });
  if (rest.substr(end).starts_with(U"<PRI")) return rest.substr(0, end + 16).find('>') + 1;
  end = Skip(rest, end, [](char32_t c) { return IsAmong(c, U"hlzjtLq"); });
  return (IsLetter(At(rest, end)) && rest[end] < 0x80) || At(rest, end) == '@' ? end + 1 : 0;
}

std::vector<std::u32string> DirectivesIn(Text text) {
  std::vector<std::u32string> found;
  for (size_t at = 0; (at = text.find('%', at)) != Text::npos;) {
    const size_t length = DirectiveLength(text.substr(at));
    if (length > 0) found.emplace_back(text.substr(at, length));
    at += length > 0 ? length : At(text, at + 1) == '%' ? 2 : 1;
  }
  return found;
}

bool TakesNextArgument(Text directive) {
  return directive.find_first_of(U"$({") == Text::npos &&
         (directive[1] != '<' || directive.back() == '>');
}

bool HasFormat(const PoEntry& entry, std::initializer_list<const char*> kinds) {
  return std::ranges::any_of(
      kinds, [&](const char* kind) { return entry.HasFlag(fmt::format("{}-format", kind)); });
}

bool CanNumberArguments(const PoEntry& entry) {
  return HasFormat(entry, {"c", "objc", "php", "perl", "javascript", "awk", "ruby"});
}

bool HasDirectives(const PoEntry& entry) {
  return CanNumberArguments(entry) || HasFormat(entry, {"python", "lua"});
}

// The marks in the text that stand for conversions which take the next argument.
std::u32string ArgumentsIn(const Segment& segment, Text text) {
  std::u32string marks;
  for (const char32_t character : text) {
    const auto markup = segment.markup.find(character);
    if (markup != segment.markup.end() && markup->second.bytes.starts_with('%') &&
        TakesNextArgument(text::DecodeUtf8(markup->second.bytes)))
      marks += character;
  }
  return marks;
}

// With the source's conversions, in the order of its arguments, and any other per cent sign
// doubled.
std::optional<std::u32string> WithDirectivesOf(Text source, Text translation) {
  const std::vector<std::u32string> wanted = DirectivesIn(source);
  std::multiset<std::u32string> left(wanted.begin(), wanted.end());
  auto in_turn = wanted.begin();
  std::u32string text;
  for (size_t at = 0; at < translation.size();) {
    const Text rest = translation.substr(at);
    const auto own = left.find(std::u32string(rest.substr(0, DirectiveLength(rest))));
    if (own == left.end()) {
      text += rest[0] == '%' ? U"%%" : rest.substr(0, 1);
      at += rest.starts_with(U"%%") ? 2 : 1;
      continue;
    }
    text += TakesNextArgument(*own)
                ? *(in_turn = std::find_if(in_turn, wanted.end(), TakesNextArgument))++
                : *own;
    at += own->size();
    left.erase(own);
  }
  return left.empty() ? std::optional(text) : std::nullopt;
}

bool HasText(const PoEntry& entry) {
  return std::ranges::any_of(entry.translations,
                             [](const PoString& form) { return !form.text.empty(); });
}

class Catalogue : public Document {
 public:
  explicit Catalogue(Source source) : Document(std::move(source)) {}

  std::optional<std::u32string> Fitted(size_t index, Text translation) const override {
    const Segment& segment = segments_[index];
    const PoEntry& entry = entries_[owners_[index]];
    std::u32string text = Tidied(segment, translation);
    // msgfmt demands that both have a line break at either end, or neither.
    const Text from = segment.text;
    if (text.empty() || text.starts_with('\n') != from.starts_with('\n') ||
        text.ends_with('\n') != from.ends_with('\n'))
      return std::nullopt;
    if (!HasDirectives(entry)) return text;
    Segment numbered = segment;
    if (const std::u32string order = ArgumentsIn(segment, from);
        order != ArgumentsIn(segment, text)) {
      for (size_t index = 0; index < order.size(); ++index) {
        std::string& directive = numbered.markup.at(order[index]).bytes;
        if (!CanNumberArguments(entry) || directive.find('*') != std::string::npos)
          return std::nullopt;
        directive.insert(1, fmt::format("{}$", index + 1));
      }
    }
    return WithDirectivesOf(text::DecodeUtf8(Spelled(numbered, from)),
                            text::DecodeUtf8(Spelled(numbered, text)));
  }

  std::vector<Entry> Entries() const override {
    std::vector<Entry> all;
    for (const PoEntry& entry : entries_) {
      if (entry.is_header()) continue;
      const auto add = [&](const PoString& id, size_t form) {
        const bool is_finished = !entry.HasFlag("fuzzy") && form < entry.translations.size();
        all.push_back({entry.context.text + '\4' + id.text, id.text, LineAt(id.range.begin),
                       is_finished ? entry.translations[form].text : ""});
      };
      const size_t forms = entry.translations.size(), singular = forms == 6 ? 1 : 0;
      if (!entry.plural_id || forms > 1) add(entry.id, entry.plural_id ? singular : 0);
      if (entry.plural_id) add(entry.plural_id, forms == 6 ? 3 : std::min<size_t>(forms - 1, 1));
    }
    return all;
  }

 private:
  void Parse() override {
    entries_ = ReadPoEntries(source(),
                             [this](size_t offset, std::string_view why) { Refuse(offset, why); });
    if (!entries_.empty() && entries_[0].is_header()) header_ = entries_[0].translations[0].text;
    declared_language_ = HeaderField("Language");
    // Some projects, such as Django, keep an empty English catalogue as their template.
    is_template_ = (declared_language_.empty() ||
                    (declared_language_ == "en" && !target_language().empty())) &&
                   std::ranges::none_of(entries_, [](const PoEntry& entry) {
                     return !entry.is_header() && HasText(entry);
                   });
    if (is_template_) declared_language_.clear();
    for (size_t index = 0; index < entries_.size(); ++index) {
      const PoEntry& entry = entries_[index];
      reached_ = entry.id.range.begin;
      if (entry.id.text.empty() || HasText(entry)) continue;
      if (!entry.plural_id) AddForm(index, entry.id, {});
      for (const int sample : entry.plural_id ? Forms().samples : std::vector<int>()) {
        const bool shows_as_much = DirectivesIn(text::DecodeUtf8(entry.id.text)).size() ==
                                   DirectivesIn(text::DecodeUtf8(entry.plural_id.text)).size();
        AddForm(
            index,
            sample == 1 && (shows_as_much || !Forms().shares_singular) ? entry.id : entry.plural_id,
            sample);
      }
    }
  }

  std::string HeaderField(std::string_view name) const {
    for (const std::string_view line : SplitAt('\n', header_)) {
      if (line.starts_with(fmt::format("{}:", name)))
        return std::string(text::TrimSpace(line.substr(name.size() + 1)));
    }
    return "";
  }

  std::string Language() const {
    return declared_language_.empty() ? target_language() : declared_language_;
  }

  // The number of forms that the header gives; 0 if it is a template's.
  int64_t DeclaredForms() const {
    if (is_template_ && PluralFormsOf(Language()) != nullptr) return 0;
    const std::string rule = HeaderField("Plural-Forms");
    const size_t sign = rule.find('=') + 1;
    return std::clamp<int64_t>(
        ParseWholeNumber(text::TrimSpace(rule.substr(sign, rule.find(';') - sign))).value_or(0), 0,
        16);
  }

  PluralForms Forms() const {
    const PluralForms* const known = PluralFormsOf(Language());
    const int64_t declared = DeclaredForms();
    if (known != nullptr && (declared == 0 || declared == std::ssize(known->samples)))
      return *known;
    // Until there is a language, nothing is written.
    PluralForms own{"", std::vector(declared > 0 ? declared : 2, 37), true};
    if (own.samples.size() > 1) own.samples[0] = 1;
    return own;
  }

  void AddForm(size_t owner, const PoString& id, std::optional<int> sample) {
    SegmentBuilder builder(EscapePo);
    builder.AddLines(id.text);
    Segment segment = std::move(builder).Finish(id.range);
    MarkDirectives(HasDirectives(entries_[owner]), sample, segment);
    segments_.push_back(std::move(segment));
    owners_.push_back(owner);
  }

  // The first conversion of a whole number is taken for the count, or else one that is named so.
  static std::optional<size_t> CountAmong(const std::vector<std::u32string>& directives) {
    auto count = std::ranges::find_if(directives, [](Text one) {
      return IsAmong(one.back(), U"diu>") && one.find(' ') == Text::npos;
    });
    if (count == directives.end()) {
      count = std::ranges::find_if(directives, [](Text one) {
        return one.find(U"count") != Text::npos || one.starts_with(U"%(n)") ||
               one.starts_with(U"%(num");
      });
    }
    return count != directives.end() ? std::optional<size_t>(count - directives.begin())
                                     : std::nullopt;
  }

  // Conversions that look alike get marks, so that a translation may change their order.
  static void MarkDirectives(bool is_format, std::optional<int> sample, Segment& segment) {
    const std::vector<std::u32string> directives = DirectivesIn(segment.text);
    const std::optional<size_t> count = sample ? CountAmong(directives) : std::nullopt;
    const bool marks_all = is_format && std::ranges::count_if(directives, TakesNextArgument) > 1;
    size_t place = 0;
    int free_index = kMarksOfAKind;
    for (size_t index = 0; index < directives.size(); ++index) {
      while (!Text(segment.text)
                  .substr(place = segment.text.find('%', place))
                  .starts_with(directives[index]))
        place += At(segment.text, place + 1) == '%' ? 2 : 1;
      if (index != count && !marks_all) {
        place += directives[index].size();
        continue;
      }
      const char32_t mark = index == count
                                ? Mark{Span::kNumber, sample.value_or(0)}.character()
                                : Mark{Span::kWord, std::max(--free_index, 0)}.character();
      if (!segment.markup.emplace(mark, Markup{.bytes = text::EncodeUtf8(directives[index])})
               .second)
        throw std::length_error("this text has more than the limit of 8,192 placeholders");
      segment.text.replace(place++, directives[index].size(), 1, mark);
    }
  }

  std::vector<Edit> EditsFor(const Replacements& replacements) const override {
    std::vector<Edit> edits;
    bool has_plurals = false;
    for (size_t first = 0, end = 0; first < segments_.size(); first = end) {
      const PoEntry& entry = entries_[owners_[first]];
      while (end < segments_.size() && owners_[end] == owners_[first]) ++end;
      std::string lines;
      bool is_whole = true, is_reviewed = true;
      for (size_t index = first; index < end && (is_whole = replacements.contains(index));
           ++index) {
        const Replacement& form = replacements.at(index);
        is_reviewed &= form.is_reviewed && !entry.plural_id;
        if (index > first) lines += newline();
        lines += PoLines(entry.plural_id ? fmt::format("msgstr[{}]", index - first) : "msgstr",
                         Bytes(segments_[index], form.text), newline());
      }
      if (!is_whole) continue;
      if (entry.plural_id && DeclaredForms() == 0 && Forms().rule.empty()) {
        Refuse(
            entry.id.range.begin,
            Language().empty()
                ? "the plural forms depend on the language. Give --target-language."
                : "the plural forms of this language are not known. Give Plural-Forms in the header.");
      }
      has_plurals |= static_cast<bool>(entry.plural_id);
      edits.push_back(
          {{entry.translations.front().range.begin, entry.translations.back().range.end}, lines});
      if (is_reviewed || entry.HasFlag("fuzzy")) continue;
      const size_t place = entry.flags_range ? entry.flags_range->begin : entry.place_for_flags;
      edits.push_back(
          {{place, place}, entry.flags_range ? " fuzzy," : fmt::format("#, fuzzy{}", newline())});
    }
    if (!edits.empty()) AddHeaderEdit(has_plurals, edits);
    return edits;
  }

  // What a template leaves open, without which the translations could not be used.
  void AddHeaderEdit(bool has_plurals, std::vector<Edit>& edits) const {
    std::string header = header_;
    const auto set = [&](std::string_view name, std::string_view value) {
      const size_t start = ("\n" + header).find(fmt::format("\n{}:", name));
      const std::string line = fmt::format("{}: {}", name, value);
      if (start != std::string::npos) {
        header.replace(start, header.find('\n', start) - start, line);
      } else {
        header += (header.empty() || header.ends_with('\n') ? "" : "\n") + line + '\n';
      }
    };
    const std::string type = AsciiLower(HeaderField("Content-Type"));
    if (type.empty() || type.ends_with("=charset") || type.ends_with("ascii"))
      set("Content-Type", "text/plain; charset=" + encoding());
    std::string language = target_language();
    std::ranges::replace(language, '-', '_');
    if (declared_language_.empty() && !language.empty()) set("Language", language);
    if (DeclaredForms() == 0 && !Forms().rule.empty() &&
        (has_plurals || !HeaderField("Plural-Forms").empty()))
      set("Plural-Forms", Forms().rule);
    if (header == header_) return;
    const std::string lines =
        PoLines("msgstr", Bytes({.escape = EscapePo}, text::DecodeUtf8(header)), newline());
    if (entries_[0].is_header()) return edits.push_back({entries_[0].translations[0].range, lines});
    edits.insert(edits.begin(), {{}, fmt::format("msgid \"\"{0}{1}{0}{0}", newline(), lines)});
  }

  std::vector<PoEntry> entries_;
  std::vector<size_t> owners_;  // The entry of each segment.
  std::string header_;
  bool is_template_ = false;
};

}  // namespace

std::unique_ptr<Document> ParseGettext(Source source) {
  return Parsed(std::make_unique<Catalogue>(std::move(source)));
}

}  // namespace pentad::documents
