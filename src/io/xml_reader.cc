#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/parsing.h"
#include "io/column_names.h"
#include "io/limits.h"
#include "io/record_reader.h"
#include "io/segment_text.h"
#include "text/unicode.h"

namespace pentad::io {
namespace {

// "en-us" for "EN_US".
std::string LanguageTag(std::string language) {
  std::ranges::replace(language, '_', '-');
  return AsciiLower(language);
}

bool SameWrittenLanguage(std::string_view a, std::string_view b) {
  return SameLanguage(a, b) && !DifferInScript(a, b);
}

// What XLIFF says of a unit's translation.
struct UnitMarks {
  bool is_new = false, is_fuzzy = false, is_machines = false, is_approved = false,
       has_empty_sentence = false;
  int source_sentences = 0, target_sentences = 0;

  void Take(const XmlParser::Attributes& attributes) {
    const std::string state = attributes.Get("state");
    is_new |= IsOneOf(state, {"new", "needs-translation", "initial"});
    is_fuzzy |= attributes.Get("state-qualifier") == "fuzzy-match";
    is_machines |=
        (attributes.Get("state-qualifier") == "mt-suggestion" && state.starts_with("needs-")) ||
        (attributes.Get("subState") == "pentad:needs-review" && state == "translated");
    is_approved |= attributes.Get("approved") == "yes" ||
                   IsOneOf(state, {"translated", "signed-off", "final"});
  }

  // Empty if the unit is a pair, or has no target at all.
  std::string_view WhyNoPair(const Record& unit) const {
    const std::string target = FieldText(unit, "target");
    if (target.empty()) return {};
    if (is_new && unit.contains("source") && target == FieldText(unit, "source"))
      return "skipped as an untranslated copy";
    if (is_fuzzy && !is_approved) return "skipped as a fuzzy match that nobody has reviewed";
    if (is_machines) return "skipped as a machine's translation that nobody has reviewed";
    const bool is_partial =
        has_empty_sentence || (target_sentences > 0 && target_sentences < source_sentences);
    return is_partial ? "skipped as partly translated" : "";
  }
};

// TMX 1.1 to 1.4, and XLIFF 1.2 and 2.
class TranslationUnitReader final : public RecordReader, XmlParser::Handler {
 public:
  TranslationUnitReader(LineReader& lines, std::span<const Column> columns, bool earlier_rules,
                        ReadingReport& report)
      : lines_(lines),
        report_(report),
        parser_(lines, *this),
        earlier_rules_(earlier_rules),
        wants_pairs_(!earlier_rules &&
                     (AreDeclared(columns) ||
                      std::ranges::count(columns, Column::kTarget, &Column::role) > 0)) {
    for (const Column& column : earlier_rules ? columns.first(0) : columns) {
      const std::string name = LanguageTag(column.name);
      if (IsOneOf(name, {"source", "target", "1", "2"})) {
        takes_any_languages_ = true;
      } else if (!name.empty() && name != "id") {
        wanted_languages_.push_back(name);
      }
    }
  }

  bool Next(Row& next) override {
    while (units_.empty()) {
      if (parser_.ParseMore()) continue;
      if (!has_other_languages_ || !source_language_.empty()) return false;
      throw InputError(
          "{}: no field or language is called {}. Give source, target or the codes of its languages.",
          lines_.name(), ListOfNames(wanted_languages_));
    }
    next = std::move(units_.front());
    units_.pop_front();
    return true;
  }

  bool Ready() override { return !units_.empty() || lines_.Ready(); }

  std::map<std::string, std::string> Aliases() const override {
    if (is_tmx_) return TmxAliases();
    std::map<std::string, std::string> aliases = {{"1", "source"}, {"2", "target"}};
    aliases.insert({{source_language_, "source"}, {target_language_, "target"}});
    aliases.erase("");
    return aliases;
  }

 private:
  std::map<std::string, std::string> TmxAliases() const {
    if (languages_.empty()) return {};
    std::vector<std::string> others = languages_;
    auto source = std::find(others.begin(), others.end(), source_language_);
    if (source == others.end()) {
      source = std::find_if(others.begin(), others.end(), [&](const std::string& language) {
        return SameLanguage(language, source_language_);
      });
    }
    if (source == others.end()) source = others.begin();
    std::map<std::string, std::string> aliases = {{"1", *source}};
    others.erase(source);
    if (others.size() == 1) aliases["2"] = others[0];
    return aliases;
  }

  void Start(std::span<const std::string> open, const XmlParser::Attributes& attributes) override {
    if (segment_) {
      segment_->Start(open, attributes);
      return Charge(0);
    }
    const std::string& name = open.back();
    if (open.size() == 1) StartDocument(name);
    const std::string_view parent = open.size() > 1 ? open[open.size() - 2] : std::string_view();
    if (name == "header" && is_tmx_) {
      source_language_ = LanguageTag(attributes.Get("srclang"));
    } else if (IsOneOf(name, {"xliff", "file"})) {
      StartFile(LanguageTag(attributes.Get("source-language", "srcLang")),
                LanguageTag(attributes.Get("target-language", "trgLang")));
    } else if (name == "tuv") {
      field_ = LanguageTag(attributes.Get("lang"));
    } else if (name == "data" && parent == "originalData") {
      StartText(attributes.Get("id"), open.size());
    } else if (unit_ &&
               (is_tmx_ ? name == "seg"
                        : IsUnit(parent) && IsOneOf(name, {"source", "seg-source", "target"}))) {
      if (name == "target") marks_.Take(attributes);
      StartText(is_tmx_ ? field_ : name, open.size());
    } else if (!unit_) {
      StartUnit(name, attributes);
    }
    if (IsOneOf(name, {"file", "group", "unit", "trans-unit"})) {
      const std::string translate = attributes.Get("translate");
      locked_.push_back(translate.empty() ? locked_.back() : translate == "no");
    }
  }

  // In XLIFF 1.2, each <file> has its own languages.
  void StartFile(const std::string& from, const std::string& to) {
    if (from.empty()) return;
    const auto is_like = [](const std::string& a, const std::string& b) {
      return a.empty() || b.empty() || SameWrittenLanguage(a, b);
    };
    is_reversed_ = false;
    has_other_languages_ = !std::ranges::all_of(wanted_languages_, [&](const std::string& wanted) {
      return is_like(wanted, from) || is_like(wanted, to);
    });
    if (has_other_languages_) return;
    if (source_language_.empty()) {
      source_language_ = from;
      target_language_ = to;
    }
    if (earlier_rules_ || (is_like(from, source_language_) && is_like(to, target_language_)))
      return;
    is_reversed_ = !wanted_languages_.empty() && is_like(from, target_language_) &&
                   is_like(to, source_language_);
    if (is_reversed_ || (takes_any_languages_ && wanted_languages_.empty())) return;
    parser_.Refuse(fmt::format(
        "this <file> goes from '{0:.20}' to '{1:.20}', but an earlier one from '{2:.20}' to '{3:.20}'. Choose the "
        "languages, as in --source-column {2:.20} --target-column {3:.20}, or give 1 and 2 to keep all.",
        from, to, source_language_, target_language_));
  }

  void StartUnit(const std::string& name, const XmlParser::Attributes& attributes) {
    if (IsOneOf(name, {"tu", "trans-unit", "unit"})) {
      id_ = attributes.Get("id", "tuid");
      codes_.clear();
      unit_bytes_ = 0;
    }
    if (name == "tu" && !earlier_rules_ && IsOneOf(source_language_, {"", "*all*"}))
      source_language_ = LanguageTag(attributes.Get("srclang"));
    if (!IsUnit(name)) return;
    unit_ = Row{parser_.line()};
    (marks_ = {}).Take(attributes);
  }

  void StartText(const std::string& field, size_t depth) {
    field_ = field;
    text_depth_ = depth;
    segment_.emplace(codes_, earlier_rules_);
  }

  void StartDocument(const std::string& root) {
    if (root != "tmx" && root != "xliff") {
      parser_.Refuse(fmt::format("this XML is <{:.40}>, but only TMX and XLIFF are read.", root));
    }
    is_tmx_ = root == "tmx";
    report_.Note(lines_.name(), is_tmx_ ? "reading it as TMX" : "reading it as XLIFF");
  }

  static bool IsUnit(std::string_view name) {
    return IsOneOf(name, {"tu", "trans-unit", "segment"});
  }

  void Text(std::string_view text) override {
    if (!segment_) return;
    segment_->Text(text);
    Charge(0);
  }

  // The text in hand counts too.
  void Charge(size_t bytes) {
    unit_bytes_ += bytes;
    if (unit_bytes_ + (segment_ ? segment_->text().size() : 0) > kMostRecordBytes) {
      parser_.Refuse(fmt::format("this unit is longer than the limit of {} MiB.",
                                 kMostRecordBytes / kMebibyte));
    }
  }

  void End(std::span<const std::string> open) override {
    if (segment_ && open.size() > text_depth_) return segment_->End(open.size());
    if (segment_) {
      constexpr size_t kBytesOfEmptyField = 256;
      const size_t bytes = kBytesOfEmptyField + field_.size() + segment_->text().size();
      EndText(open.back(), *segment_);
      segment_.reset();
      return Charge(bytes);
    }
    if (unit_ && IsUnit(open.back())) {
      EndUnit(std::move(*unit_));
      unit_.reset();
    }
    if (IsOneOf(open.back(), {"file", "group", "unit", "trans-unit"})) locked_.pop_back();
  }

  void EndUnit(Row unit) {
    Record& record = unit.record;
    unit_bytes_ = 0;
    const bool lacks_codes = std::exchange(lacks_codes_, false);
    record[is_tmx_ ? "tuid" : "id"] = std::vector{id_};
    if (!is_tmx_) record.try_emplace("target", std::vector{std::string()});
    const std::string_view why = has_other_languages_       ? "skipped for being in other languages"
                                 : is_tmx_ || !wants_pairs_ ? ""
                                 : locked_.back()           ? "skipped as not to be translated"
                                                            : marks_.WhyNoPair(record);
    if (!why.empty()) return report_.Count(why, lines_.name(), unit.line);
    if (lacks_codes)
      report_.Count("with formatting codes, which are left out", lines_.name(), unit.line);
    if (is_reversed_) std::swap(record["source"], record["target"]);
    units_.push_back(std::move(unit));
  }

  void EndText(const std::string& element, const SegmentText& segment) {
    if (element == "data") {
      codes_[field_] = segment.text();
    } else if (element == "seg-source") {
      marks_.source_sentences = segment.filled_sentences();
    } else if (unit_) {
      lacks_codes_ |= segment.lacks_codes();
      if (element == "target") {
        marks_.target_sentences = segment.filled_sentences();
        marks_.has_empty_sentence = segment.empty_sentences() > 0 && marks_.source_sentences == 0;
      }
      std::get<std::vector<std::string>>(unit_->record[field_])
          .emplace_back(text::TrimSpace(segment.text()));
      NoteLanguage(unit_->record);
    }
  }

  void NoteLanguage(const Record& record) {
    constexpr size_t kMostLanguagesNoted = 100;
    // Another region is a language of its own only beside the first in one unit.
    const auto stands_for = [&](const std::string& language) {
      return language == field_ || (SameLanguage(language, field_) && !record.contains(language) &&
                                    (earlier_rules_ || !DifferInScript(language, field_)));
    };
    if (languages_.size() < kMostLanguagesNoted &&
        std::none_of(languages_.begin(), languages_.end(), stands_for)) {
      languages_.push_back(field_);
    }
  }

  LineReader& lines_;
  ReadingReport& report_;
  XmlParser parser_;
  bool earlier_rules_, wants_pairs_, takes_any_languages_ = false;
  std::vector<std::string> wanted_languages_;
  bool is_tmx_ = false;
  std::string source_language_, target_language_;
  // In order of appearance.
  std::vector<std::string> languages_;
  std::deque<Row> units_;

  // Of the <file> in hand.
  bool has_other_languages_ = false, is_reversed_ = false;
  // Whether each open file, group and unit says, or inherits, translate="no".
  std::vector<bool> locked_ = {false};
  std::optional<Row> unit_;
  std::string id_, field_;
  UnitMarks marks_;
  std::map<std::string, std::string> codes_;
  size_t unit_bytes_ = 0;
  bool lacks_codes_ = false;
  // The open element whose text is wanted, and its depth.
  std::optional<SegmentText> segment_;
  size_t text_depth_ = 0;
};

}  // namespace

std::unique_ptr<RecordReader> OpenXmlRecords(LineReader& lines, std::span<const Column> columns,
                                             bool earlier_rules, ReadingReport& report) {
  return std::make_unique<TranslationUnitReader>(lines, columns, earlier_rules, report);
}

}  // namespace pentad::io
