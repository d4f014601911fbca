#include "text/tokenizer/tokenizer_vocabulary.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "text/languages.h"
#include "text/tokenizer/codec.h"
#include "text/tokenizer/extension.h"

namespace pentad::text {
namespace {

// For a side of a Marian model that has no tags. `own` is what the model says of that side.
std::string MarianLanguage(const std::string& typed, const std::string& own, std::string_view flag,
                           std::string_view name) {
  if (typed.empty()) return NamesOneLanguage(own) ? own : "";
  if (typed == own) return own;
  // Pentad does not know the members of a group, but a target with no tags is no group.
  const bool is_fixed = NamesOneLanguage(own) || (flag == kTargetLanguageFlag && !own.empty());
  return is_fixed ? FindLanguage(typed, {{own, -1}}, flag, name).text : AnyLanguage(typed, flag);
}

class TokenizerVocabulary final : public Vocabulary {
 public:
  TokenizerVocabulary(std::shared_ptr<const Codec> codec, const VocabularySpec& spec,
                      std::string_view name)
      : Vocabulary(spec.special), codec_(std::move(codec)), name_(name) {
    CheckSpecialIds();
    frame_.before_source = data().before_source;
    frame_.ends_source = data().ends_source;
    if (data().kind == TokenizerClass::kBart) frame_.before_target = frame_.before_source;
    if (data().kind == TokenizerClass::kMarian) {
      SetMarianLanguages(spec.languages);
    } else if (codes().empty()) {
      RefuseLanguages(spec.languages, name);
    } else {
      SetFramedLanguages(spec.languages);
    }
  }

  int32_t size() const override {
    return static_cast<int32_t>(std::max(data().tokens.size(), data().target_tokens.size()));
  }

  std::vector<int32_t> Encode(std::string_view text) const override {
    return codec_->Encode(text, Side::kSource);
  }
  std::vector<int32_t> EncodeTarget(std::string_view text) const override {
    return codec_->Encode(text, Side::kTarget);
  }

  std::string DecodeStart(std::span<const int32_t> ids) const override {
    std::string text = Decode(ids);
    // Cleaning up takes out the space before "n't", "'ve" and the like.
    for (const std::string_view start : {" n'", " 'v", " 'r", " n", " '", " "}) {
      if (data().cleans_up_spaces && text.ends_with(start)) text.resize(text.size() - start.size());
    }
    return text;
  }

  void RequireLanguages() const override {
    const bool lacks_source = languages_.source.empty(), lacks_target = languages_.target.empty();
    if (!data().traits().frames_languages() || codes().empty() || !(lacks_source || lacks_target))
      return;
    throw InputError("{} must be told its languages. Give {}{}{}, with a code such as en or {}.",
                     name_, lacks_source ? kSourceLanguageFlag : "",
                     lacks_source && lacks_target ? " and " : "",
                     lacks_target ? kTargetLanguageFlag : "", data().traits().example_code);
  }

  void RequireLanguageIn(std::string_view source) const override {
    if (data().kind != TokenizerClass::kMarian) return;
    const std::string_view tag = LeadingTag(source, kMarianTag);
    // A model of one language may have tags for its varieties, and writes the usual one unasked.
    if (!tag.empty() || !NamesOneLanguage(data().target_language))
      RequireOneTag(tag, codes(), languages_);
  }

  std::vector<int32_t> language_ids() const override { return IdsOf(codes()); }

  LanguageRange language_range() const override {
    if (data().kind != TokenizerClass::kMarian)
      return {PlainCodesOf(codes()), PlainCodesOf(codes())};
    LanguageCodes targets = codes();
    targets.push_back({data().target_language, 0});
    return {PlainCodesOf({{data().source_language, 0}, {languages_.source, 0}}),
            PlainCodesOf(targets)};
  }

  std::string LanguageWithId(int32_t id) const override {
    const auto code = std::ranges::find(codes(), id, &LanguageCode::id);
    return code != codes().end() && data().traits().frames_languages() ? code->text : "";
  }

  bool translates() const override {
    return data().kind == TokenizerClass::kMarian || languages_.source != languages_.target;
  }

 private:
  const TokenizerData& data() const { return codec_->data(); }
  const LanguageCodes& codes() const { return codec_->language_codes(); }

  void CheckSpecialIds() const {
    const auto& [pad, end, unknown, start] = special_;
    if (std::min({pad, end, start}) < 0 || std::max({pad, end, start}) >= size() ||
        unknown != data().unknown) {
      throw InputError(
          "{} has {} tokens, of which {} is the unknown one, so it cannot have the special ids "
          "pad={}, eos={}, unk={} and decoder_start={}. Use the tokenizer that came with the model.",
          name_, size(), data().unknown, pad, end, unknown, start);
    }
  }

  // Returns the id of the code that it writes to `own`.
  int32_t Resolve(const std::string& typed, std::string_view flag, std::string& own) const {
    const LanguageCode& code = FindLanguage(typed, codes(), flag, name_);
    own = code.text;
    return code.id;
  }

  void SetFramedLanguages(const Languages& given) {
    const bool is_mbart25 = data().kind == TokenizerClass::kMbart25;
    if (!given.source.empty()) {
      (is_mbart25 ? frame_.after_source : frame_.before_source) = {
          Resolve(given.source, kSourceLanguageFlag, languages_.source)};
    }
    if (given.target.empty()) return;
    const int32_t target = Resolve(given.target, kTargetLanguageFlag, languages_.target);
    if (is_mbart25) {
      special_.decoder_start = target;
    } else {
      frame_.before_target = {target};
    }
  }

  void SetMarianLanguages(const Languages& given) {
    if (codes().empty()) {
      languages_ = {
          MarianLanguage(given.source, data().source_language, kSourceLanguageFlag, name_),
          MarianLanguage(given.target, data().target_language, kTargetLanguageFlag, name_)};
      return;
    }
    if (!given.source.empty())
      languages_.source =
          MarianLanguage(given.source, data().source_language, kSourceLanguageFlag, name_);
    if (!given.target.empty())
      frame_.before_source = {Resolve(given.target, kTargetLanguageFlag, languages_.target)};
  }

  std::string DecodeChecked(const std::vector<int32_t>& ids) const override {
    return codec_->Decode(ids, Side::kTarget);
  }

  std::shared_ptr<const Codec> codec_;
  std::string name_;
};

}  // namespace

std::unique_ptr<Vocabulary> MakeTokenizerVocabulary(const VocabularySpec& spec, uint64_t hash,
                                                    std::string_view name) {
  return std::make_unique<TokenizerVocabulary>(SharedCodec(spec, hash, name), spec, name);
}

VocabularySpec WithTokenizerLanguage(VocabularySpec spec, const std::string& code) {
  const std::shared_ptr<const Codec> codec = SharedCodec(spec, "the vocabulary");
  const ClassTraits& traits = codec->data().traits();
  const TagStyle style = traits.kind == TokenizerClass::kMarian   ? kMarianTag
                         : traits.kind == TokenizerClass::kM2m100 ? kM2m100Tag
                                                                  : TagStyle();
  const std::string token = NewLanguageCode(code, style, codec->language_codes());
  if (!HasShapeOfCode(traits.kind, token)) {
    throw InputError("the model's language codes are written like {}. Write '{}' so too.",
                     traits.example_code, code);
  }
  spec.added_tokens.push_back(token);
  spec.rules.push_back(std::string(kLanguageRule) + token);
  return spec;
}

bool SameTokenizer(const VocabularySpec& a, const VocabularySpec& b) {
  const auto one = SharedCodec(a, "the vocabulary"), other = SharedCodec(b, "the vocabulary");
  const TokenizerData &first = one->data(), &second = other->data();
  SpecialIds special = b.special;
  // mBART-25's follows from the target language.
  if (first.kind == TokenizerClass::kMbart25) special.decoder_start = a.special.decoder_start;
  return first.kind == second.kind && a.special == special && first.tokens == second.tokens &&
         first.target_tokens == second.target_tokens;
}

}  // namespace pentad::text
