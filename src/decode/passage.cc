#include "decode/passage.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "documents/review.h"
#include "text/unicode.h"

namespace pentad::decode {
namespace {

// Chinese and Japanese leave no gap between sentences, but their translations may need one.
void Append(std::u32string& text, const std::u32string& gap, const std::u32string& sentence) {
  const bool needs_space = gap.empty() && !text.empty() && !sentence.empty() &&
                           !documents::IsUnspaced(text.back()) &&
                           !documents::IsUnspaced(sentence.front());
  text.append(needs_space ? U" " : gap).append(sentence);
}

}  // namespace

// A translation of one sentence, or of the first few.
struct Passage::Candidate {
  std::u32string text = {};
  double score = 0;
  int64_t tokens = 0;
  int misplaced = 0;
  bool is_cut = false;
  std::set<std::string> flags = {};
  std::vector<std::span<const TokenOdds>> odds = {};  // Of each sentence.

  // One whose spans the model placed itself comes first.
  bool operator<(const Candidate& other) const {
    return std::pair(misplaced, -score) < std::pair(other.misplaced, -other.score);
  }
};

Translation Passage::Join(std::span<const std::vector<Hypothesis>> results) const {
  if (!refusal_.empty()) return {.refusal = refusal_};
  Translation translation;
  if (is_split_) {
    const std::vector<Candidate> candidates = JoinSentences(results);
    translation = {.outputs = {},
                   .flags = {candidates[0].flags.begin(), candidates[0].flags.end()}};
    for (const Candidate& one : candidates) {
      translation.outputs.push_back(
          {.text = text::EncodeUtf8(
               one.is_cut && one.tokens == most_tokens_ ? one.text : one.text + masked_.end),
           .score = one.score,
           .tokens = one.tokens,
           .hit_length_limit = one.is_cut});
      std::vector<TokenOdds>& odds = translation.outputs.back().odds;
      for (const std::span<const TokenOdds> own : one.odds)
        odds.insert(odds.end(), own.begin(), own.end());
    }
  } else if (!results.empty()) {
    translation = JoinWhole(results[0]);
  }
  translation.source_tokens_cut = source_tokens_cut_;
  if (source_tokens_cut_ > 0 || translation.best().hit_length_limit)
    translation.flags.emplace_back("truncated");
  return translation;
}

Translation Passage::JoinWhole(const std::vector<Hypothesis>& hypotheses) const {
  const GeneratorOptions& options = maker_->options_;
  const TokenLists& labels = options.search.steering.labels;
  Translation translation{.outputs = {}};
  for (const auto& [tokens, score, ended, odds] : hypotheses) {
    const size_t label = std::ranges::find(labels, tokens) - labels.begin();
    translation.outputs.push_back({.text = label < labels.size()
                                               ? options.text.labels[label]
                                               : maker_->vocabulary_.Decode(tokens),
                                   .score = score,
                                   .tokens = std::ssize(tokens) + (ended ? 1 : 0),
                                   .hit_length_limit = !ended,
                                   .odds = odds});
  }
  if (labels.empty()) {
    const std::u32string made = text::DecodeUtf8(translation.best().text),
                         given = text::DecodeUtf8(input_);
    if (documents::HasOtherNumbers(made, given) && documents::HasOtherNumbers(given, {}))
      translation.flags.emplace_back("numbers");
    if (documents::HasRunaway(made, given)) translation.flags.emplace_back("repeats");
  } else if (options.search.method != SearchOptions::Method::kSample) {
    double total = 0;
    for (const std::string& label : options.text.labels) {
      const auto found = std::ranges::find(translation.outputs, label, &Translation::Output::text);
      const bool is_found = found != translation.outputs.end();
      total += translation.probabilities
                   .emplace_back(label, is_found ? std::exp(found->score - hypotheses[0].score) : 0)
                   .second;
    }
    for (auto& [label, probability] : translation.probabilities) probability /= total;
  }
  return translation;
}

Passage::Candidate Passage::CandidateOf(const Part& part, const Hypothesis& hypothesis) const {
  const std::u32string& given = part.sentence.text();
  const std::u32string made = text::DecodeUtf8(maker_->vocabulary_.Decode(hypothesis.tokens)),
                       kept = documents::WithoutRunaways(made, given);
  auto [text, misplaced] = part.sentence.Restore(kept);
  Candidate candidate{.text = std::move(text),
                      .score = hypothesis.score,
                      .tokens = std::ssize(hypothesis.tokens) + (hypothesis.ended ? 1 : 0),
                      .misplaced = misplaced,
                      .is_cut = !hypothesis.ended,
                      .odds = {hypothesis.odds}};
  if (kept != made) candidate.flags.insert("repeats");
  if (documents::HasOddLength(kept, given)) candidate.flags.insert("length");
  if (misplaced > 0) {
    candidate.flags.insert("placeholders");
  } else if (documents::HasOtherNumbers(given, kept) || documents::HasOtherNumbers(kept, given)) {
    candidate.flags.insert("numbers");
  }
  return candidate;
}

std::vector<Passage::Candidate> Passage::JoinSentences(
    std::span<const std::vector<Hypothesis>> results) const {
  const bool are_samples = maker_->options_.search.method == SearchOptions::Method::kSample;
  std::vector<Candidate> joined(1);
  size_t most = 1;
  for (size_t index = 0; index < results.size(); ++index) {
    const Part& part = masked_.parts[index];
    most = std::max(most, results[index].size());
    std::vector<Candidate> own;
    for (const Hypothesis& hypothesis : results[index])
      own.push_back(CandidateOf(part, hypothesis));
    std::ranges::stable_sort(own, std::less());

    // The best few of a sum are among those whose ranks have a small product.
    std::vector<Candidate> longer;
    for (size_t first = 0; first < joined.size(); ++first) {
      for (size_t second = 0; second < own.size(); ++second) {
        if (are_samples ? first != second && joined.size() > 1 : (first + 1) * (second + 1) > most)
          continue;
        Candidate both = joined[first], next = own[second];
        if (const int64_t room = most_tokens_.value_or(INT64_MAX) - both.tokens;
            next.tokens > room) {
          Hypothesis start = results[index][0];
          start.tokens.resize(std::min<size_t>(room, start.tokens.size()));
          next.text = room > 0 ? CandidateOf(part, start).text : U"";
          next.tokens = room;
          next.is_cut = true;
        }
        if (next.tokens > 0) Append(both.text, part.gap, next.text);
        both.score += next.score;
        both.tokens += next.tokens;
        both.misplaced += next.misplaced;
        both.is_cut |= next.is_cut;
        both.flags.merge(next.flags);
        if (const std::span<const TokenOdds> odds = next.odds[0]; !odds.empty())
          both.odds.push_back(odds.first(std::min(next.tokens, std::ssize(odds))));
        longer.push_back(std::move(both));
      }
    }
    std::ranges::stable_sort(longer, std::less());
    longer.resize(std::min(longer.size(), most));
    joined = std::move(longer);
  }
  return joined;
}

std::string Passage::Start(std::span<const std::vector<Hypothesis>> results,
                           const std::vector<int32_t>& next) const {
  const text::Vocabulary& vocabulary = maker_->vocabulary_;
  if (!is_split_)
    return maker_->options_.search.steering.labels.empty() ? vocabulary.DecodeStart(next) : "";
  Candidate start = JoinSentences(results)[0];
  if (start.is_cut || results.size() == masked_.parts.size()) return text::EncodeUtf8(start.text);
  // Where spans go, and whether a run is a runaway, is known only later.
  const Part& part = masked_.parts[results.size()];
  const size_t room =
      std::min<size_t>(next.size(), most_tokens_.value_or(INT64_MAX) - start.tokens);
  const std::u32string made = text::DecodeUtf8(vocabulary.DecodeStart(std::span(next).first(room)));
  const documents::Text settled = documents::BeforeAnyRepeat(made);
  if (!part.sentence.has_spans() && !settled.empty())
    Append(start.text, part.gap, part.sentence.RestoreStart(settled));
  return text::EncodeUtf8(start.text);
}

}  // namespace pentad::decode
