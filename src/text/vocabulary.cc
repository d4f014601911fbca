#include "text/vocabulary.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "text/appended_tokens.h"
#include "text/languages.h"
#include "text/long_text.h"
#include "text/normalizer.h"
#include "text/piece_table.h"
#include "text/tokenizer/tokenizer_vocabulary.h"
#include "text/unicode.h"
#include "text/vocabulary_spec.h"

namespace pentad::text {
namespace {

// What both kinds of vocabulary do with their appended tokens.
class ExtendedVocabulary : public Vocabulary {
 public:
  int32_t size() const final { return appended_.end_id(); }
  int32_t sentinel_count() const override { return appended_.sentinel_count(); }
  int32_t SentinelId(int32_t index) const final {
    return Vocabulary::SentinelId(index) - appended_.added_count();
  }

  void RequireLanguageIn(std::string_view source) const final {
    RequireOneTag(LeadingTag(TrimStart(source), kMadladTag), tags_, languages_);
  }
  std::vector<int32_t> language_ids() const final { return IdsOf(tags_); }
  LanguageRange language_range() const final { return {PlainCodesOf(tags_), PlainCodesOf(tags_)}; }
  bool translates() const final { return !tags_.empty(); }

  void SetLanguages(const Languages& given, LanguageCodes tags, std::string_view name) {
    tags_ = std::move(tags);
    if (tags_.empty()) return RefuseLanguages(given, name);
    if (!given.source.empty()) languages_.source = AnyLanguage(given.source, kSourceLanguageFlag);
    if (given.target.empty()) return;
    languages_.target = FindLanguage(given.target, tags_, kTargetLanguageFlag, name).text;
    // MADLAD learnt its tags as text, and so after the mark of a space.
    frame_.before_source = Encode(languages_.target);
  }

 protected:
  ExtendedVocabulary(const SpecialIds& special, AppendedTokens appended)
      : Vocabulary(special), appended_(std::move(appended)) {}

  AppendedTokens appended_;
  LanguageCodes tags_;
};

// ByT5's vocabulary.
class Utf8Vocabulary final : public ExtendedVocabulary {
 public:
  Utf8Vocabulary(const SpecialIds& special, AppendedTokens appended, std::string_view name)
      : ExtendedVocabulary(special, std::move(appended)) {
    if (std::max({special.pad, special.end, special.unknown}) >= kFirstByteId) {
      throw InputError("{} is of bytes, so its special ids must be below {}.", name, kFirstByteId);
    }
  }

  // ByT5 has no extra ids: its sentinels are the last bytes. These stop short of ASCII.
  int32_t sentinel_count() const override {
    return appended_.sentinel_count() > 0 ? appended_.sentinel_count() : 128;
  }

  std::vector<int32_t> Encode(std::string_view text) const override {
    std::vector<int32_t> ids;
    ids.reserve(text.size());
    const auto append = [&](std::string_view bytes) {
      for (const unsigned char byte : bytes) ids.push_back(kFirstByteId + byte);
    };
    appended_.finder().Split(text, append,
                             [&](const TokenFinder::Match& token) { ids.push_back(token.id); });
    return ids;
  }

 private:
  // As in seqio and transformers, unknown ids and broken sequences leave no trace.
  std::string DecodeChecked(const std::vector<int32_t>& ids) const override {
    std::string bytes;
    for (const int32_t id : ids) {
      if (id >= appended_.first_id()) {
        bytes += appended_.TextOf(id);
      } else if (id >= kFirstByteId) {
        bytes += static_cast<char>(id - kFirstByteId);
      }
    }
    return WithoutInvalidUtf8(bytes);
  }
};

// SentencePiece sees every appended token as one placeholder piece. A text therefore goes through
// it whole, and only its true start gains a space or its true end loses one.
class SentencePieceVocabulary final : public ExtendedVocabulary {
 public:
  SentencePieceVocabulary(const SpecialIds& ids, AppendedTokens appended, const PieceTable& table,
                          std::string_view name)
      : ExtendedVocabulary(ids, std::move(appended)),
        splits_words_(appended_.rules().splits_words),
        composes_(table.settings.character_map.empty() && !splits_words_),
        normalize_(splits_words_ ? table.settings.character_map : "", name) {
    if (!processor_.LoadFromSerializedProto(ModelWithPlaceholder(table)).ok())
      ThrowDamagedModel(name);
    // MADLAD has no <pad>, and pads with <s>.
    const bool pads_with_start = processor_.pad_id() < 0 && ids != SpecialIds();
    if ((pads_with_start ? processor_.bos_id() : processor_.pad_id()) != ids.pad || ids.pad < 0 ||
        ids.end < 0 || processor_.eos_id() != ids.end || processor_.unk_id() != ids.unknown) {
      throw InputError(
          "{0} has the special ids pad={1}, eos={2}, unk={3}, but the model needs {4}, {5} and "
          "{6}. "
          "Train it with --pad_id={4} --eos_id={5} --unk_id={6} --bos_id=-1.",
          name, processor_.pad_id(), processor_.eos_id(), processor_.unk_id(), ids.pad, ids.end,
          ids.unknown);
    }
    if (const int id = processor_.PieceToId(kSpacePiece); id != ids.unknown) space_id_ = id;
    raw_tokens_.Add(std::string(kPlaceholder), ids.unknown);
    for (const auto& [id, token] : appended_.all_tokens()) AddToken(id, token, name);
    for (const Piece& piece : table.pieces) reach_ = std::max(reach_, 2 * piece.text.size());
    if (splits_words_) FindUnmappedSpaces();
  }

  std::vector<int32_t> Encode(std::string_view text) const override {
    return EncodeInParts(text, reach_, std::bind_front(&SentencePieceVocabulary::EncodePart, this));
  }

 private:
  // Two noncharacters, which Unicode keeps for a program's own use.
  static constexpr std::string_view kPlaceholder = "\ufdd0\ufdef";

  int32_t placeholder_id() const { return appended_.first_id(); }

  // A text with a placeholder for each token.
  struct Masked {
    std::string text;
    std::vector<TokenFinder::Match> tokens = {};
  };

  std::string ModelWithPlaceholder(PieceTable table) const {
    table.pieces.push_back({std::string(kPlaceholder), 0, Piece::Type::kUserDefined});
    if (!splits_words_) return EncodePieces(table.pieces) + table.encoded_settings;
    for (Piece& piece : table.pieces) {
      if (piece.text.find(kSpacePiece, 1) != std::string::npos) piece.type = Piece::Type::kUnused;
    }
    table.settings.collapses_spaces = table.settings.marks_word_starts = true;
    return EncodePieces(table.pieces) + table.encoded_settings + EncodeSettings(table.settings);
  }

  void AddToken(int32_t id, const std::string& token, std::string_view name) {
    reach_ = std::max(reach_, 2 * token.size());
    const TokenOptions options = appended_.rules().Of(token);
    // To transformers, the sentinels and the special tokens are pieces too.
    const bool is_also_piece = appended_.IsSentinel(id) || id == special().pad ||
                               id == special().end || id == special().unknown;
    if (!options.normalized || !splits_words_) {
      raw_tokens_.Add(token, id, options, is_also_piece);
    } else if (const std::string normalized = normalize_(token); !IsBlank(normalized)) {
      normalized_tokens_.Add(normalized, id, options, is_also_piece);
    } else {
      throw InputError(
          "{} has the added token {:?} with normalized=True, so transformers would take any space "
          "for it. Set 'normalized' to false for it in the tokenizer's files.",
          name, token);
    }
  }

  void FindUnmappedSpaces() {
    constexpr char32_t kLastSpace = U'\u3000';
    for (char32_t character = '\t'; character <= kLastSpace; ++character) {
      // Unicode's white space lacks ASCII's four separators.
      if (!IsSpace(character) || (character > '\r' && character <= ' ')) continue;
      const std::string space = EncodeUtf8({&character, 1});
      if (normalize_(space) == space) unmapped_spaces_.push_back(space);
    }
  }

  void MaskTokens(const TokenFinder& finder, std::string_view text, Masked& masked) const {
    const auto between = [&](std::string_view stretch) {
      if (&finder == &raw_tokens_ && !normalized_tokens_.empty())
        return MaskTokens(normalized_tokens_, normalize_(stretch), masked);
      masked.text += stretch;
    };
    finder.Split(text, between, [&](const TokenFinder::Match& token) {
      masked.tokens.push_back(token);
      masked.text.append(kPlaceholder).append(splits_words_ && token.stands_apart ? " " : "");
    });
  }

  // What comes before a part that follows is one more placeholder.
  void EncodePart(std::string_view text, bool follows, std::vector<int32_t>& ids) const {
    Masked masked{std::string(follows ? kPlaceholder : "")};
    MaskTokens(raw_tokens_, text, masked);
    for (const std::string& space : unmapped_spaces_) {
      for (size_t at = 0; (at = masked.text.find(space, at)) != std::string::npos;)
        masked.text.replace(at, space.size(), space.size(), ' ');
    }
    const bool starts_with_token = !follows && masked.text.starts_with(kPlaceholder);

    std::vector<int32_t> plain = EncodePlain(std::move(masked.text));
    if (follows) DropOverlap(ids, plain);
    size_t next = 0;
    for (const int32_t id : plain) {
      if (id != placeholder_id() || next == masked.tokens.size()) {
        ids.push_back(id != placeholder_id() ? id : special().unknown);
        continue;
      }
      const TokenFinder::Match& token = masked.tokens[next];
      // A sentinel includes the space before it, like the "▁<extra_id_0>" of T5's files.
      const bool drops_space =
          splits_words_ ? token.stands_apart
                        : appended_.IsSentinel(token.id) || (next == 0 && starts_with_token);
      if (drops_space && !ids.empty() && ids.back() == space_id_) ids.pop_back();
      ids.push_back(token.id);
      ++next;
    }
  }

  // A run of unknown characters is one id, even across two parts.
  void DropOverlap(const std::vector<int32_t>& before, std::vector<int32_t>& part) const {
    auto end = std::ranges::find(part, placeholder_id());
    if (end == part.end()) return;
    const bool after_unknown = !before.empty() && before.back() == special().unknown;
    if (++end != part.end() && *end == special().unknown && after_unknown) ++end;
    part.erase(part.begin(), end);
  }

  std::vector<int32_t> EncodePlain(std::string text) const {
    std::vector<int32_t> ids;
    const auto status = processor_.Encode(composes_ ? ToNfc(std::move(text)) : text, &ids);
    if (!status.ok()) throw Error("SentencePiece cannot encode a text: {}", status.ToString());
    return ids;
  }

  // A run of pieces after a token starts with the placeholder, and so keeps its first space.
  std::string DecodeRun(const std::vector<int32_t>& run) const {
    std::string text;
    const auto status = processor_.Decode(run, &text);
    if (!status.ok()) throw Error("SentencePiece cannot decode ids: {}", status.ToString());
    if (!run.empty() && run[0] == placeholder_id()) text.erase(0, kPlaceholder.size());
    return text;
  }

  std::string DecodeChecked(const std::vector<int32_t>& ids) const override {
    std::string text;
    std::vector<int32_t> run;
    for (const int32_t id : ids) {
      if (id < appended_.first_id()) {
        run.push_back(id);
        continue;
      }
      text += DecodeRun(run);
      if (appended_.IsSentinel(id) && !text.empty()) text += ' ';
      text += appended_.TextOf(id);
      run = {placeholder_id()};
    }
    return text + DecodeRun(run);
  }

  sentencepiece::SentencePieceProcessor processor_;
  bool splits_words_;
  // A model with a character map of its own must see the text as its other users give it.
  bool composes_;
  Normalizer normalize_;
  TokenFinder raw_tokens_, normalized_tokens_;
  // The white space that separates words, though the character map leaves it as it is.
  std::vector<std::string> unmapped_spaces_;
  int32_t space_id_ = -1;
  // In bytes, well beyond any one token.
  size_t reach_ = 256;
};

std::unique_ptr<Vocabulary> MakeExtendedVocabulary(const VocabularySpec& spec,
                                                   std::string_view name) {
  const PieceTable table = PiecesOf(spec, name);
  AppendedTokens appended(spec, table, name);
  std::unique_ptr<ExtendedVocabulary> vocabulary;
  if (spec.kind == VocabularySpec::Kind::kBytes) {
    vocabulary = std::make_unique<Utf8Vocabulary>(spec.special, std::move(appended), name);
  } else {
    vocabulary =
        std::make_unique<SentencePieceVocabulary>(spec.special, std::move(appended), table, name);
  }
  if (spec.special.decoder_start < 0 || spec.special.decoder_start >= vocabulary->size()) {
    throw InputError("{} has {} tokens, so the decoder cannot start from the id {}.", name,
                     vocabulary->size(), spec.special.decoder_start);
  }
  vocabulary->SetLanguages(spec.languages, MadladTagsOf(spec, table), name);
  return vocabulary;
}

}  // namespace

int32_t Vocabulary::SentinelId(int32_t index) const {
  if (index < 0 || index >= sentinel_count()) {
    throw InputError(
        "the vocabulary has {} sentinels, so there is no <extra_id_{}>. Give it more extra_ids, or "
        "corrupt fewer spans in each example.",
        sentinel_count(), index);
  }
  return size() - 1 - index;
}

std::string Vocabulary::Decode(std::span<const int32_t> ids) const {
  std::vector<int32_t> checked;
  for (const int32_t id : ids) {
    if (id == special_.end) break;
    if (id != special_.pad) checked.push_back(id >= 0 && id < size() ? id : special_.unknown);
  }
  return DecodeChecked(checked);
}

uint64_t HashOfTokens(const VocabularySpec& spec) {
  uint64_t hash =
      HashText(fmt::format("{} {}", spec.extra_ids, spec.model.size()), HashText(spec.model));
  for (const std::string& token : spec.added_tokens)
    hash = HashText(fmt::format(" {}:{}", token.size(), token), hash);
  for (const std::string& rule : spec.rules)
    hash = HashText(fmt::format(" rule {}:{}", rule.size(), rule), hash);
  return hash;
}

std::unique_ptr<Vocabulary> MakeVocabulary(const VocabularySpec& spec, std::string_view name) {
  const uint64_t hash = HashOfTokens(spec);
  std::unique_ptr<Vocabulary> vocabulary = spec.kind == VocabularySpec::Kind::kTokenizer
                                               ? MakeTokenizerVocabulary(spec, hash, name)
                                               : MakeExtendedVocabulary(spec, name);
  const auto& [pad, end, unknown, start] = vocabulary->special();
  const auto& [source, target] = vocabulary->languages();
  const bool is_as_t5 = vocabulary->special() == SpecialIds() && source.empty() && target.empty();
  vocabulary->set_fingerprint(is_as_t5 ? hash
                                       : HashText(fmt::format(" {} {} {} {} {} {}", pad, end,
                                                              unknown, start, source, target),
                                                  hash));
  return vocabulary;
}

VocabularySpec WithLanguage(VocabularySpec spec, const std::string& code) {
  if (spec.kind == VocabularySpec::Kind::kTokenizer) return WithTokenizerLanguage(spec, code);
  const LanguageCodes tags = MadladTagsOf(spec, PiecesOf(spec, "the vocabulary"));
  spec.added_tokens.push_back(NewLanguageCode(code, kMadladTag, tags));
  return spec;
}

bool SameVocabulary(const VocabularySpec& a, const VocabularySpec& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == VocabularySpec::Kind::kTokenizer) return SameTokenizer(a, b);
  if (a.special != b.special || a.added_tokens != b.added_tokens) return false;
  constexpr std::string_view kName = "the vocabulary";
  const PieceTable first = PiecesOf(a, kName), second = PiecesOf(b, kName);
  return CountSentinels(a, first, kName) == CountSentinels(b, second, kName) &&
         std::ranges::equal(first.pieces, second.pieces, {}, &Piece::text, &Piece::text);
}

}  // namespace pentad::text
