#include "datasets/document_pairs.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "documents/document_file.h"
#include "io/column_names.h"
#include "io/input_file.h"

namespace pentad::datasets {
namespace {

using documents::Entry;

std::string KindOf(const std::filesystem::path& path) {
  const documents::DocumentFormat* const format = documents::FormatOf(path);
  const std::string name = format != nullptr ? format->name : "";
  return name == "vtt" ? "srt" : name;
}

std::vector<Entry> EntriesOf(const std::filesystem::path& path, const std::string& encoding) {
  return documents::DocumentFile(path, {.encoding = encoding}).document().Entries();
}

// Gives each cue of the translation the key of the source's that it mostly shares its time with.
void MatchTimes(const std::vector<Entry>& sources, std::vector<Entry>& targets) {
  constexpr double kLeastShare = 0.6;
  const auto times_of = [](const Entry& cue) {
    std::pair<double, double> times;
    std::istringstream(cue.key) >> times.first >> times.second;
    return times;
  };
  std::map<std::pair<double, double>, std::string> by_time;
  for (const Entry& cue : sources) by_time[times_of(cue)] = cue.key;
  size_t matched = 0;
  for (Entry& cue : targets) {
    const auto [start, end] = times_of(cue);
    auto other = by_time.lower_bound({start, end});
    if (other != by_time.begin()) --other;
    for (int tries = 0; tries < 2 && other != by_time.end(); ++tries, ++other) {
      const auto [from, to] = other->first;
      if (std::min(end, to) - std::max(start, from) <
          kLeastShare * (std::max(end, to) - std::min(start, from)))
        continue;
      cue.key = other->second;
      ++matched;
      if (other->first == std::pair(start, end)) break;
    }
  }
  // The same cues may have been timed for another cut of the film.
  if (2 * matched >= targets.size() || sources.size() != targets.size()) return;
  for (size_t i = 0; i < targets.size(); ++i) targets[i].key = sources[i].key;
}

void Join(const std::filesystem::path& first, const std::filesystem::path& second,
          const std::string& encoding, io::ReadingReport& report,
          std::vector<DocumentPair>& pairs) {
  const std::string kind = KindOf(first), name = first.string();
  std::vector<Entry> sources = EntriesOf(first, encoding), targets = EntriesOf(second, encoding);
  if (kind == "srt") MatchTimes(sources, targets);
  const bool has_keys = kind == "srt" || kind == "json";
  if (!has_keys && sources.size() != targets.size()) {
    throw InputError(
        "{} has {} texts but {} has {}. Pages are paired in order, so they need the same structure.",
        name, sources.size(), second.string(), targets.size());
  }
  report.Note(name, kind == "srt" ? "pairing it by cue"
                    : has_keys    ? "pairing it by key"
                                  : "pairing its texts in order");
  std::multimap<std::string, const Entry*> by_key;
  for (const Entry& target : targets) by_key.emplace(target.key, &target);
  for (Entry& source : sources) {
    const auto target = by_key.lower_bound(source.key);
    report.CountRow();
    if (target != by_key.end() && target->first == source.key) {
      pairs.push_back(
          {std::move(source.text), by_key.extract(target).mapped()->text, name, source.line});
    } else if (kind == "srt") {
      report.CountDropped("skipped for lack of a cue at the same time", name, source.line);
    } else {
      report.Count("skipped as untranslated", name, source.line);
    }
  }
}

}  // namespace

bool HoldsMessages(const std::filesystem::path& path, const std::string& encoding) {
  try {
    io::ReadingReport quiet(true);
    if (!io::IsRereadable(path) ||
        io::InputFile(path, {.encoding = encoding}, quiet).HoldsPrompts())
      return false;
    // A file of records is no single object, or has a list of objects, or is one record.
    std::vector<std::string> keys;
    for (const Entry& entry : EntriesOf(path, encoding)) keys.push_back(entry.key);
    return !(keys.size() <= 3 && io::FindRoleNames(keys)) &&
           std::ranges::none_of(
               keys, [](const std::string& key) { return key.find(".0.") != std::string::npos; });
  } catch (const InputError&) {
    return false;
  }
}

std::optional<std::vector<DocumentPair>> ReadDocumentPairs(const io::Paths& inputs,
                                                           const io::ReadOptions& options,
                                                           std::span<const io::Column> columns,
                                                           io::ReadingReport& report) {
  if (options.earlier_rules || options.DescribesLayout() || columns.size() != 2 ||
      !io::IsPair(columns))
    return std::nullopt;
  const io::Paths files = io::ExpandInputs(inputs);
  const std::string kind = KindOf(files[0]);
  if (!io::IsOneOf(kind, {"po", "srt", "json", "markdown", "html"}) ||
      std::ranges::any_of(files, [&](const auto& file) { return KindOf(file) != kind; }))
    return std::nullopt;
  std::vector<DocumentPair> pairs;
  if (kind == "po") {
    const std::string named = columns[0].name + ' ' + columns[1].name;
    const bool is_reversed = io::IsOneOf(named, {"msgstr msgid", "msgstr ", " msgid", "2 1"});
    if (!is_reversed && !io::IsOneOf(named, {" ", "msgid msgstr", "msgid ", " msgstr", "1 2"}))
      throw InputError("{} is a gettext catalogue, whose columns are msgid and msgstr.",
                       files[0].string());
    for (const std::filesystem::path& file : files) {
      report.Note(file.string(), "reading it as a gettext catalogue");
      for (Entry& entry : EntriesOf(file, options.encoding)) {
        report.CountRow();
        if (is_reversed && !entry.translation.empty()) std::swap(entry.text, entry.translation);
        entry.translation.empty()
            ? report.Count("skipped as untranslated or fuzzy", file.string(), entry.line)
            : pairs.push_back(
                  {std::move(entry.text), std::move(entry.translation), file.string(), entry.line});
      }
    }
    return pairs;
  }
  const size_t half = files.size() / 2;
  const bool has_two_sides = inputs.size() == 2
                                 ? io::ExpandInputs({inputs[0]}).size() * 2 == files.size()
                                 : files.size() == 2;
  if (kind == "srt" && !has_two_sides)
    throw InputError(
        "{} has subtitles in one language. Give a file of each, or two patterns with as many files.",
        files[0].string());
  if (!has_two_sides || !io::IsUnnamedPair(columns) ||
      (kind == "json" && !(HoldsMessages(files[0], options.encoding) &&
                           HoldsMessages(files[half], options.encoding))))
    return std::nullopt;
  for (size_t i = 0; i < half; ++i)
    Join(files[i], files[half + i], options.encoding, report, pairs);
  return pairs;
}

}  // namespace pentad::datasets
