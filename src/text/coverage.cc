#include "text/coverage.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "text/appended_tokens.h"
#include "text/tokenizer/tokenizer_coverage.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

// Tokens for runs of spaces. What is left of a run is one space, which starts the next word.
constexpr std::string_view kSpaceRuns[] = {"  ", "    "};

// Tries each distinct character once, so that the texts themselves need not be encoded.
class LossCounter {
 public:
  LossCounter(const VocabularySpec& spec, std::string_view name)
      : vocabulary_(MakeVocabulary(spec, name)),
        appended_(spec, PiecesOf(spec, name), name),
        keeps_runs_(Survives(kSpaceRuns[0])) {
    fates_[U' '] = fates_[U'\u2581'] = Fate::kSurvives;
  }

  void Count(std::string_view text) {
    appended_.finder().Split(
        text, [&](std::string_view stretch) { CountBetweenTokens(stretch); },
        [](const TokenFinder::Match& /*token*/) {});
  }

  std::vector<std::string> Ranked() const {
    std::vector<std::string> missing;
    missing.reserve(losses_.size());
    for (const auto& [token, count] : losses_) missing.push_back(token);
    std::ranges::stable_sort(missing, std::greater<>(),
                             [&](const std::string& token) { return losses_.at(token); });
    return missing;
  }

 private:
  enum class Fate : uint8_t { kUntried, kSurvives, kLost };

  void CountBetweenTokens(std::string_view text) {
    for (const std::string_view run : kSpaceRuns) {
      if (!keeps_runs_ && text.find(run) != std::string_view::npos) ++losses_[std::string(run)];
    }
    if (ToNfc(std::string(text)) == text) return CountCharactersOf(text, {});
    // An accent that is unknown alone may be known on its letter, and the other way round.
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(' ', start), text.size());
      const std::string word(text.substr(start, end - start));
      if (tried_words_.insert(word).second && !Survives(word))
        CountCharactersOf(word, DecodeUtf8(ToNfc(word)));
    }
  }

  // Given the text's composed form, the accents that it joins to their letters count too.
  void CountCharactersOf(std::string_view text, std::u32string_view composed) {
    constexpr char32_t kFirstAccent = U'\u0300';
    for (const char32_t character : DecodeUtf8(text)) {
      Fate& fate = fates_[character];
      if (fate == Fate::kUntried)
        fate = Survives(EncodeUtf8({&character, 1})) ? Fate::kSurvives : Fate::kLost;
      const bool is_joined = !composed.empty() && character >= kFirstAccent &&
                             composed.find(character) == std::u32string_view::npos;
      if (fate == Fate::kLost || is_joined) ++losses_[EncodeUtf8({&character, 1})];
    }
  }

  bool Survives(std::string_view text) const {
    const std::vector<int32_t> ids = vocabulary_->Encode(text);
    return std::ranges::count(ids, vocabulary_->special().unknown) == 0 &&
           ToNfc(vocabulary_->Decode(ids)) == ToNfc(std::string(text));
  }

  std::unique_ptr<Vocabulary> vocabulary_;
  AppendedTokens appended_;
  bool keeps_runs_;
  std::vector<Fate> fates_ = std::vector<Fate>(0x110000);
  std::unordered_set<std::string> tried_words_;
  std::map<std::string, int64_t> losses_;
};

// A target that holds "</s>" would end there. One that closes with " </s>" is meant to.
void StopReadingSpecialTokensIn(std::span<const std::string> targets,
                                const std::vector<std::string>& special, TokenRules& rules) {
  const std::string end_mark = " </s>";
  for (std::string_view target : targets) {
    if (target.ends_with(end_mark)) target.remove_suffix(end_mark.size());
    for (const std::string& token : special) {
      if (target.find(token) != std::string_view::npos) rules.tokens.erase(token);
    }
  }
}

// Where tokens separate words, "{a" and "{ a" are the same. Under these rules they differ.
TokenRules KeepingSpaces(TokenRules rules, const std::vector<std::string>& special) {
  if (!std::exchange(rules.splits_words, false)) return rules;
  for (auto& [token, options] : rules.tokens) {
    const bool is_special = std::ranges::count(special, token) > 0;
    options = {.is_token = options.is_token && is_special,
               .single_word = options.single_word,
               .lstrip = is_special};
  }
  return rules;
}

bool WriteTokensAlike(const VocabularySpec& first, const VocabularySpec& second,
                      std::span<const std::string> targets, std::string_view name) {
  const AppendedTokens appended(first, PiecesOf(first, name), name);
  const auto one = MakeVocabulary(first, name), other = MakeVocabulary(second, name);
  return std::ranges::all_of(targets, [&](const std::string& target) {
    return !appended.finder().Find(target, 0) ||
           one->Decode(one->Encode(target)) == other->Decode(other->Encode(target));
  });
}

}  // namespace

Covering Cover(const VocabularySpec& spec, std::span<const std::string> sources,
               std::span<const std::string> targets, std::string_view name) {
  if (spec.kind == VocabularySpec::Kind::kTokenizer)
    return CoverTokenizer(spec, sources, targets, name);
  const PieceTable table = PiecesOf(spec, name);
  const std::vector<std::string> special = SpecialTokensOf(spec, table);
  TokenRules rules = TokenRules::Parse(spec.rules, name);
  StopReadingSpecialTokensIn(targets, special, rules);
  VocabularySpec as_before = spec, exact = spec;
  as_before.rules = rules.List();
  if (spec.kind == VocabularySpec::Kind::kBytes) return {as_before, {}};
  rules = KeepingSpaces(rules, special);
  exact.rules = rules.List();

  LossCounter counter(exact, name);
  for (const auto texts : {sources, targets}) {
    for (const std::string& text : texts) counter.Count(text);
  }
  const std::vector<std::string> missing = counter.Ranked();
  if (missing.empty() &&
      (exact.rules == as_before.rules || WriteTokensAlike(as_before, exact, targets, name))) {
    return {as_before, {}};
  }
  std::unordered_set<std::string_view> with_ids(spec.added_tokens.begin(), spec.added_tokens.end());
  for (const Piece& piece : table.pieces) with_ids.insert(piece.text);
  for (const std::string& token : missing) {
    // It may have an id that the normaliser, or single_word, kept it from.
    if (with_ids.contains(token)) {
      rules.tokens[token] = {.is_token = true};
    } else {
      exact.added_tokens.push_back(token);
    }
  }
  exact.rules = rules.List();
  return {exact, missing};
}

}  // namespace pentad::text
