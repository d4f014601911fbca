#include "jobs/habits.h"

#include <fmt/ranges.h>

#include <set>

#include "base/log.h"
#include "base/wording.h"
#include "decode/passage.h"
#include "documents/review.h"
#include "text/unicode.h"

namespace pentad::jobs {
namespace {

// In tokens, with the end token and the frame.
int64_t LongestOf(const plan::Texts& texts, bool are_targets, const text::Vocabulary& vocabulary,
                  const plan::Settings& settings) {
  const text::Frame& frame = vocabulary.frame();
  const int64_t around =
      1 + (are_targets ? std::ssize(frame.before_target)
                       : std::ssize(frame.before_source) + std::ssize(frame.after_source));
  std::vector<std::string_view> longest(texts.begin(), texts.end());
  // The one with the most tokens is nearly always among those with the most bytes.
  const size_t tried = std::min<size_t>(longest.size(), 64);
  std::ranges::partial_sort(longest, longest.begin() + static_cast<int64_t>(tried), std::greater(),
                            &std::string_view::size);
  int64_t most = 0;
  for (const std::string_view text : std::span(longest).first(tried)) {
    most = std::max(most, around + std::ssize(are_targets ? vocabulary.EncodeTarget(text)
                                                          : vocabulary.Encode(text)));
    if (most <= settings.LongestText() || settings.AllowsCuts()) continue;
    throw InputError(
        "{} has {} tokens, and the limit is {}{}. --truncate shortens such texts, and --max-source-length and --max-target-length set other limits.",
        are_targets ? "a target" : "an input", WithCommas(most), WithCommas(settings.LongestText()),
        LogMayQuoteData()
            ? fmt::format(". It begins {}",
                          Spelled(std::string(text.substr(0, text::StartOfCharacter(text, 60)))))
            : "");
  }
  return most;
}

// An input that lists the choices holds its label too, but not that one alone.
bool IsTakenFrom(std::string_view input, std::string_view target,
                 const std::map<std::string_view, size_t>& all) {
  const auto is_there = [&](std::string_view text) {
    return input.find(text) != std::string::npos;
  };
  return target.size() > 2 && is_there(target) && std::ranges::none_of(all, [&](const auto& other) {
           return other.first != target && is_there(other.first);
         });
}

// Empty unless the targets are a few short texts, each of which answers many different inputs.
plan::Texts LabelsOf(const data::TextSample& sample) {
  constexpr size_t kMostLabels = 256, kLongestLabel = 64, kInputsForLabel = 5;
  std::map<std::string_view, size_t> counts;
  for (const std::string& target : sample.targets) {
    ++counts[target];
    if (counts.size() > kMostLabels || target.size() > kLongestLabel) return {};
  }
  std::set<std::string> inputs;
  size_t extracted = 0;
  for (size_t i = 0; i < sample.sources.size(); ++i) {
    if (inputs.size() < kInputsForLabel * kMostLabels)
      inputs.insert(text::ComparisonKey(sample.sources[i]));
    extracted += IsTakenFrom(sample.sources[i], sample.targets[i], counts);
  }
  // Targets that came only once are a sign of others that never did.
  const size_t lone =
      std::ranges::count_if(counts, [](const auto& entry) { return entry.second == 1; });
  const size_t examples = sample.targets.size();
  if (counts.size() < 2 || inputs.size() < kInputsForLabel * counts.size() ||
      100 * lone > examples || 10 * extracted > 9 * examples)
    return {};
  plan::Texts labels;
  for (const auto& [label, count] : counts) labels.emplace_back(label);
  return labels;
}

// Of the pairs.
struct Shares {
  double alike = 0, single = 0, punctuated = 0;
  // Those whose source has spans or is in capitals, by whether the target keeps to that.
  double keeping = 0, editing = 0;
};

// Nothing if the source has no spans and is not in capitals.
std::optional<bool> KeepsForm(documents::Text source, documents::Text target) {
  std::optional<bool> keeps;
  if (documents::IsInCapitals(source)) keeps = std::ranges::none_of(target, documents::IsLower);
  for (const documents::Span& span : documents::FindSpans(source, [](char32_t) { return false; })) {
    if (span.kind != documents::Span::kBreak)
      keeps = keeps.value_or(true) &&
              target.find(source.substr(span.begin, span.end - span.begin)) != target.npos;
  }
  return keeps;
}

// A target is like its source if it is prose of about the same length that ends in the same way.
Shares SharesIn(const data::TextSample& sample, const decode::TextOptions& handling) {
  constexpr size_t kPairsRead = 1000;
  const size_t stride = 1 + sample.targets.size() / kPairsRead;
  Shares shares;
  double pairs = 0;
  for (size_t i = 0; i < sample.targets.size(); i += stride, ++pairs) {
    std::string_view input = sample.sources[i];
    if (input.size() >= handling.before.size() + handling.after.size())
      input = input.substr(handling.before.size(),
                           input.size() - handling.before.size() - handling.after.size());
    const std::u32string source =
                             text::DecodeUtf8(input.substr(decode::TranslationPromptLength(input))),
                         target = text::DecodeUtf8(sample.targets[i]);
    const auto sentences_in = [](documents::Text text) {
      return documents::SplitSentences(text,
                                       documents::FindSpans(text, [](char32_t) { return false; }))
          .size();
    };
    const auto is_plain = [](documents::Text text) {
      return text.find_first_of(U"{[=\n") == documents::Text::npos;
    };
    const bool has_stop = documents::EndsLikeSentence(source);
    const double ratio =
        (documents::LengthInLetters(target) + 5) / (documents::LengthInLetters(source) + 5);
    shares.alike += ratio > 0.55 && ratio < 1.8 &&
                    has_stop == documents::EndsLikeSentence(target) &&
                    is_plain(source) == is_plain(target) &&
                    sentences_in(target) <= sentences_in(source) + 1 && sentences_in(target) > 0;
    if (const std::optional<bool> keeps = KeepsForm(source, target))
      ++(*keeps ? shares.keeping : shares.editing);
    shares.single += sentences_in(source) == 1;
    shares.punctuated += has_stop && std::ranges::any_of(source, [](char32_t c) {
                           return documents::IsLetter(c) && !documents::IsUpper(c);
                         });
  }
  return {shares.alike / pairs, shares.single / pairs, shares.punctuated / pairs,
          shares.keeping / pairs, shares.editing / pairs};
}

}  // namespace

void LearnHabits(const data::TextSample& sample, bool is_one_task,
                 const text::Vocabulary& vocabulary, plan::Settings& settings) {
  plan::Decoding& decoding = settings.decoding;
  // So that a missing tag is reported before the first step, and not on the way.
  for (const std::string& source : sample.sources) vocabulary.RequireLanguageIn(source);
  LongestOf(sample.sources, false, vocabulary, settings);
  const int64_t longest = LongestOf(sample.targets, true, vocabulary, settings);
  if (!settings.IsGiven(&decoding.least_room))
    decoding.least_room = std::max(plan::Decoding().least_room, longest + longest / 4);
  if (!is_one_task || sample.sources.size() != sample.targets.size() || sample.targets.empty())
    return;

  if (settings.data.label_names.empty() && !settings.IsGiven(&decoding.labels)) {
    decoding.labels = LabelsOf(sample);
    if (!decoding.labels.empty())
      LogInfo("The targets are {} labels, so the model will give only those, except with --raw.",
              decoding.labels.size());
  }
  if (settings.IsGiven(&decoding.by_sentence)) return;
  const std::optional<bool> inherited = std::exchange(decoding.by_sentence, {});
  const decode::TextOptions handling = settings.TextHandling(decoding);
  const Shares shares = SharesIn(sample, handling);
  // A translator that learns another task from whole texts must be given those whole.
  if (vocabulary.translates() && shares.single < 0.75) decoding.by_sentence = false;
  if (shares.alike < 0.7 || handling.by_sentence.has_value() || !handling.labels.empty()) return;
  // Protecting spans would undo the work of a model that redacts or tidies them.
  const bool edits = shares.editing > std::max(0.02, shares.keeping);
  decoding.by_sentence = edits || shares.single < 0.75 ? false
                         : shares.punctuated > 0.2     ? true
                                                       : inherited;
  if (decoding.by_sentence.value_or(false))
    LogInfo("The pairs are of single sentences, so the model will work sentence by sentence.");
}

}  // namespace pentad::jobs
