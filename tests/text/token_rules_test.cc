// The right values here are those of transformers 5, which tests/parity/test_tokenizers.py asks.
#include <nlohmann/json.hpp>

#include "text/hf_tokenizer.h"
#include "text/piece_table.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class HfRules : public ::testing::Test {
 protected:
  // A T5Tokenizer whose pieces are single letters, with or without a space before them.
  HfRules() {
    std::vector<Piece> pieces = {{"<pad>", 0, Piece::Type::kControl},
                                 {"</s>", 0, Piece::Type::kControl},
                                 {"<unk>", 0, Piece::Type::kUnknown}};
    for (const char* piece : {"▁", "a", "b", "x", "▁a", "▁b", "ab"}) pieces.push_back({piece, -1});
    folder_.Write("spiece.model", EncodePieces(pieces) + EncodeSettings({}));
    Declare({});
  }

  void Declare(const nlohmann::json& tokens) const {
    folder_.Write("tokenizer_config.json",
                  nlohmann::json{{"extra_ids", 1}, {"added_tokens_decoder", tokens}}.dump());
  }

  static std::string TokensUnder(const VocabularySpec& spec, const std::string& text) {
    std::vector<std::string> names;
    for (const Piece& piece : ParsePieceTable(spec.model, "v").pieces) names.push_back(piece.text);
    for (int32_t i = spec.extra_ids; i-- > 0;) names.push_back(SentinelName(i));
    names.insert(names.end(), spec.added_tokens.begin(), spec.added_tokens.end());
    std::string tokens;
    for (const int32_t id : MakeVocabulary(spec, "v")->Encode(text))
      tokens += (tokens.empty() ? "" : " ") + names.at(id);
    return tokens;
  }

  // An export must give the same.
  std::string Tokens(const std::string& text) const {
    const VocabularySpec spec = ReadHfTokenizer(folder_.path());
    const testing::TempDir written;
    WriteHfTokenizer(written.path(), spec);
    EXPECT_EQ(TokensUnder(ReadHfTokenizer(written.path()), text), TokensUnder(spec, text));
    return TokensUnder(spec, text);
  }

  std::string Refusal() const {
    return testing::MessageOf([&] { MakeVocabulary(ReadHfTokenizer(folder_.path()), "v"); });
  }

  testing::TempDir folder_;
};

TEST_F(HfRules, SpecialTokensAreReadAsTheirIds) {
  EXPECT_EQ(Tokens("a </s>"), "▁a </s>");
  EXPECT_EQ(Tokens("<pad>a<unk> b"), "<pad> ▁a <unk> ▁b");
  EXPECT_EQ(Tokens("a\u0085\tb "), "▁a ▁b");
}

TEST_F(HfRules, EveryTokenSeparatesWords) {
  Declare({{"11", {{"content", "<hl>"}, {"special", true}}}, {"9", {{"content", "ab"}}}});
  EXPECT_EQ(Tokens("a <hl> b <hl> a"), "▁a <hl> ▁b <hl> ▁a");
  EXPECT_EQ(Tokens("a<hl>b<extra_id_0>x"), "▁a <hl> ▁b <extra_id_0> ▁ x");
  EXPECT_EQ(Tokens("b abb"), "▁b ab ▁b");
}

TEST_F(HfRules, ASingleWordTokenIsNotFoundInAWord) {
  Declare({{"11", {{"content", "xx"}, {"single_word", true}}}});
  EXPECT_EQ(Tokens("axxb xx b"), "▁a x x b xx ▁b");
}

TEST_F(HfRules, AVocabularyWithoutRulesIsAsEarlierReleasesHadIt) {
  Declare({{"11", {{"content", "<hl>"}}}});
  VocabularySpec spec = ReadHfTokenizer(folder_.path());
  spec.rules.clear();
  EXPECT_EQ(TokensUnder(spec, "a <hl>b<extra_id_0>x </s>"), "▁a ▁ <hl> b <extra_id_0> x ▁ <unk>");
  spec.rules = {"sideways:a"};
  EXPECT_THAT(testing::MessageOf([&] { MakeVocabulary(spec, "v"); }), HasSubstr("'sideways:a'"));
}

TEST_F(HfRules, WhatCannotBeFollowedIsRefusedEvenBesideASentencePieceModel) {
  Declare({{"11", {{"content", "\n"}, {"normalized", true}}}});
  EXPECT_THAT(Refusal(), HasSubstr("normalized=True"));
  Declare({});
  WriteHfTokenizer(folder_.path(), ReadHfTokenizer(folder_.path()));
  const auto file = nlohmann::json::parse(ReadFile(folder_.path() / "tokenizer.json"));
  const std::pair<const char*, const char*> cases[] = {
      {R"({"normalizer": {"type": "Lowercase"}})", "the normalizer Lowercase"},
      {R"({"pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}})", "prepend_scheme"},
      {R"({"post_processor": null})", "post_processor"}};
  for (const auto& [change, expected] : cases) {
    nlohmann::json changed = file;
    changed.update(nlohmann::json::parse(change));
    folder_.Write("tokenizer.json", changed.dump());
    EXPECT_THAT(Refusal(), HasSubstr(expected));
  }
}

TEST_F(HfRules, BytesHaveSpecialTokensToo) {
  folder_.Write("tokenizer_config.json", R"({"tokenizer_class": "ByT5Tokenizer"})");
  EXPECT_THAT(MakeVocabulary(ReadHfTokenizer(folder_.path()), "v")->Encode("a </s> b"),
              ElementsAre(100, 1, 101));
}

TEST_F(HfRules, T5sOwnPieces) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  folder_.Write("spiece.model", T5Model());
  Declare({{"32001", {{"content", "<hl>"}, {"special", true}}}, {"32002", {{"content", "{"}}}});
  EXPECT_EQ(Tokens("Where is it? </s>"), "▁Where ▁is ▁it ? </s>");
  EXPECT_EQ(Tokens("question: <hl> 42 <hl> is"), "▁question : <hl> ▁42 <hl> ▁is");
  EXPECT_EQ(Tokens("one｛two"), "▁one { ▁two");
}

}  // namespace
}  // namespace pentad::text
