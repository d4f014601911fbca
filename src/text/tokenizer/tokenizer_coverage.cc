#include "text/tokenizer/tokenizer_coverage.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "text/languages.h"
#include "text/tokenizer/codec.h"
#include "text/tokenizer/extension.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

// M2M100's class numbers its languages from the end of vocab.json, which therefore cannot grow.
// BART's pieces spell bytes.
bool CanGainPieces(const TokenizerData& data) {
  return data.kind != TokenizerClass::kM2m100 && data.kind != TokenizerClass::kBart &&
         data.target_tokens.empty();
}

// Tries each distinct character of one side once, so that the texts need not be encoded.
class CharacterAudit {
 public:
  CharacterAudit(const Codec& codec, Side side, std::map<std::string, int64_t>& losses)
      : codec_(codec), side_(side), losses_(losses) {
    // No model of SentencePiece can have a piece for U+0000.
    fates_[U' '] = fates_[U'\u2581'] = fates_[0] = Fate::kSurvives;
    for (const char* letter : {"a", "e", "1", "。"}) {
      if (neighbour_.empty() && Survives(letter)) neighbour_ = letter;
    }
  }

  void Count(std::string_view text) {
    if (codec_.data().kind == TokenizerClass::kMarian)
      text.remove_prefix(LeadingTag(text, kMarianTag).size());
    codec_.finder().Split(
        text, [&](std::string_view stretch) { CountStretch(stretch); },
        [](const TokenFinder::Match& /*token*/) {});
  }

 private:
  enum class Fate : uint8_t { kUntried, kSurvives, kLost };

  void CountStretch(std::string_view text) {
    if (ToNfc(std::string(text)) == text) return CountCharacters(text);
    // The map may join an accent to its letter, and either form may be the unknown one.
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(' ', start), text.size());
      const std::string word(text.substr(start, end - start));
      if (tried_words_.insert(word).second && !Survives(word)) CountCharacters(word + ToNfc(word));
    }
  }

  void CountCharacters(std::string_view text) {
    while (!text.empty()) {
      const char32_t character = TakeCharacter(text);
      Fate& fate = fates_[character];
      if (fate == Fate::kUntried) fate = Keeps(character) ? Fate::kSurvives : Fate::kLost;
      if (fate == Fate::kLost) ++losses_[EncodeUtf8({&character, 1})];
    }
  }

  bool Keeps(char32_t character) const {
    const std::string text = EncodeUtf8({&character, 1});
    if (IsWhiteSpace(character) && codec_.data().kind == TokenizerClass::kMbart25) return true;
    // White space at either end is trimmed.
    return Survives(IsSpace(character) ? neighbour_ + text + neighbour_ : text);
  }

  bool Survives(const std::string& text) const {
    const std::vector<int32_t> ids = codec_.Encode(text, side_);
    return std::ranges::count(ids, codec_.data().unknown) == 0 &&
           (!CanGainPieces(codec_.data()) || ToNfc(codec_.Decode(ids, side_)) == ToNfc(text));
  }

  const Codec& codec_;
  Side side_;
  std::map<std::string, int64_t>& losses_;
  std::string neighbour_;
  std::vector<Fate> fates_ = std::vector<Fate>(0x110000);
  std::unordered_set<std::string> tried_words_;
};

void AddRule(std::string_view kind, const std::string& token, VocabularySpec& spec) {
  const std::string rule = std::string(kind) + token;
  if (std::ranges::count(spec.rules, rule) == 0) spec.rules.push_back(rule);
}

// A target that holds "</s>" would end there. One that closes with " </s>" is meant to.
void SpellSpecialTokensIn(std::span<const std::string> targets, const TokenizerData& data,
                          VocabularySpec& spec) {
  const auto& [pad, end, unknown, start] = spec.special;
  for (const auto& [id, token] : data.whole_tokens) {
    const std::string& text = data.tokens[id];
    if (id != pad && id != end && id != unknown && text != "<s>") continue;
    const std::string closing = id == end ? " " + text : "";
    const auto holds_it = [&](std::string_view target) {
      if (target.ends_with(closing)) target.remove_suffix(closing.size());
      return target.find(text) != std::string_view::npos;
    };
    if (std::ranges::any_of(targets, holds_it)) AddRule(kSpelledRule, text, spec);
  }
}

}  // namespace

Covering CoverTokenizer(const VocabularySpec& spec, std::span<const std::string> sources,
                        std::span<const std::string> targets, std::string_view name) {
  Covering covering{spec, {}};
  SpellSpecialTokensIn(targets, SharedCodec(spec, name)->data(), covering.spec);
  const std::shared_ptr<const Codec> codec = SharedCodec(covering.spec, name);
  std::map<std::string, int64_t> losses;
  for (const Side side : {Side::kSource, Side::kTarget}) {
    CharacterAudit audit(*codec, side, losses);
    for (const std::string& text : side == Side::kSource ? sources : targets) audit.Count(text);
  }
  for (const auto& [character, count] : losses) covering.missing.push_back(character);
  std::ranges::stable_sort(covering.missing, std::greater<>(),
                           [&](const std::string& character) { return losses.at(character); });

  const TokenizerData& data = codec->data();
  if (losses.empty() || !data.target_tokens.empty()) return covering;
  const std::unordered_set<std::string_view> with_ids(data.tokens.begin(), data.tokens.end());
  for (const std::string& character : covering.missing) {
    if (!with_ids.contains(character)) covering.spec.added_tokens.push_back(character);
    if (CanGainPieces(data)) AddRule(kPieceRule, character, covering.spec);
  }
  return covering;
}

}  // namespace pentad::text
