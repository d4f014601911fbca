#include "base/random.h"
#include "text/piece_table.h"
#include "text/unicode.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

using ::pentad::testing::MessageOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::unique_ptr<Vocabulary> Made(const VocabularySpec& spec) { return MakeVocabulary(spec, "v"); }

std::string WithSentinelsInside(const std::string& model, int count) {
  std::vector<Piece> sentinels;
  while (count-- > 0)
    sentinels.push_back({"▁" + SentinelName(count), 0, Piece::Type::kUserDefined});
  return model + EncodePieces(sentinels);
}

TEST(Sentinels, AreT5sAndAddNoSpacePiece) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  for (const auto& spec :
       {PieceSpec(T5Model(), 100), PieceSpec(WithSentinelsInside(T5Model(), 100))}) {
    const auto t5 = Made(spec);
    EXPECT_EQ(t5->size(), 32'100);
    EXPECT_EQ(t5->SentinelId(0), 32'099);
    EXPECT_THAT(t5->Encode("<extra_id_0>. Hello"), ElementsAre(32'099, 5, 8774));
    EXPECT_THAT(t5->Encode("Hello <extra_id_99> Hello"), ElementsAre(8774, 32'000, 8774));
    EXPECT_EQ(t5->Decode(std::vector{32'099, 5, 8774, 32'098}), "<extra_id_0>. Hello <extra_id_1>");
    EXPECT_EQ(t5->Decode(std::vector{8774, 32'127}),
              t5->Decode(std::vector{8774, SpecialIds().unknown}));
  }
}

TEST(Sentinels, CountDownFromBeforeTheAddedTokens) {
  const int32_t base = Made(PieceSpec(SmallModel()))->size();
  const auto vocabulary = Made(PieceSpec(SmallModel(), 3, {"{"}));
  EXPECT_EQ(vocabulary->sentinel_count(), 3);
  EXPECT_EQ(vocabulary->SentinelId(2), base);
  EXPECT_THAT(vocabulary->Encode("<extra_id_0>{ <extra_id_2>"),
              ElementsAre(base + 2, base + 3, base));
  EXPECT_THAT(MessageOf([&] { vocabulary->SentinelId(3); }), HasSubstr("has 3 sentinels"));
  EXPECT_THAT(MessageOf([] { Made(PieceSpec(SmallModel()))->SentinelId(0); }),
              HasSubstr("extra_ids"));
}

TEST(VocabularySpec, IsComparedByMeaning) {
  const std::string bare = SmallModel(), full = WithSentinelsInside(bare, 4);
  EXPECT_TRUE(SameVocabulary(PieceSpec(bare, 4), PieceSpec(full)));
  EXPECT_TRUE(SameVocabulary(PieceSpec(full, 4), PieceSpec(full)));
  EXPECT_TRUE(SameVocabulary(ByteSpec(), ByteSpec()));
  for (const auto& other : {PieceSpec(bare), PieceSpec(bare, 5), PieceSpec(bare, 4, {"{"}),
                            PieceSpec(SmallModel(PieceModel::kBpe), 4), ByteSpec(4)}) {
    EXPECT_FALSE(SameVocabulary(other, PieceSpec(full)));
  }
}

TEST(VocabularySpec, IsChecked) {
  const std::string model = SmallModel();
  const std::pair<VocabularySpec, const char*> cases[] = {
      {PieceSpec(model, -1), "cannot have -1 extra ids"},
      {PieceSpec(WithSentinelsInside(model, 4), 5), "already ends in 4 sentinels"},
      {PieceSpec(model, 0, {"{", ""}), "added token 2 of v is empty"},
      {PieceSpec(model, 0, {"\xff"}), "not UTF-8"},
      {PieceSpec(model, 0, {"{", "{"}), "'{' twice"},
      {PieceSpec(model, 0, {"t"}), "already has the subword 't'"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(MessageOf([&] { Made(bad.first); }), HasSubstr(bad.second));
  }
}

void ExpectAddedTokensKeepTheirSpaces(const std::string& model) {
  const std::vector<std::string> added = {"\n", "{", "{{", "我", "ﬁ", "<b c>"};
  const auto vocabulary = Made(PieceSpec(model, 2, added));
  std::vector<std::string> parts = added;
  parts.insert(parts.end(), {"the", "cat", ".", "é"});
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = parts[random.Below(parts.size())];
    for (uint64_t count = random.Below(6); count > 0; --count) {
      if (random.Below(2) == 0) text += ' ';
      text += parts[random.Below(parts.size())];
    }
    ASSERT_EQ(vocabulary->Decode(vocabulary->Encode(text)), text);
  }
  EXPECT_THAT(vocabulary->Encode("{{{"),
              ElementsAre(vocabulary->size() - 4, vocabulary->size() - 5));
  // The text that stands for a token inside the vocabulary is no token in a user's text.
  EXPECT_THAT(vocabulary->Encode("\ufdd0\ufdef\n"),
              ElementsAre(SpecialIds().unknown, vocabulary->size() - 6));
}

TEST(AddedTokens, KeepTheirSpaces) {
  ExpectAddedTokensKeepTheirSpaces(SmallModel(PieceModel::kUnigram));
  ExpectAddedTokensKeepTheirSpaces(SmallModel(PieceModel::kBpe));
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  ExpectAddedTokensKeepTheirSpaces(T5Model());
}

TEST(Bytes, AreNotCodePoints) {
  const auto bytes = Made(ByteSpec());
  EXPECT_EQ(bytes->size(), 259);
  EXPECT_THAT(bytes->Encode("é€"), ElementsAre(198, 172, 229, 133, 175));
  EXPECT_THAT(bytes->Encode("e\u0301"), ElementsAre(104, 207, 132));
  EXPECT_EQ(bytes->Decode(std::vector{198, 172, 229, 133, 100, 383, 172}), "éa");
  EXPECT_EQ(bytes->Decode(bytes->Encode(" \ufffd\n")), " \ufffd\n");
  EXPECT_EQ(bytes->SentinelId(0), 258);
  EXPECT_EQ(Made(ByteSpec(0, {"<b>"}))->SentinelId(1), 257);
  EXPECT_EQ(Made(ByteSpec(10))->SentinelId(0), 268);
  EXPECT_THAT(Made(ByteSpec(0, {"<b>"}))->Encode("a<b> "), ElementsAre(100, 259, 35));
}

TEST(Vocabulary, DecodesAnyIdsToUtf8) {
  Random random(2);
  for (const auto& spec : {PieceSpec(SmallModel(), 5, {"我"}), ByteSpec(2, {"我"})}) {
    const auto vocabulary = Made(spec);
    std::vector<int32_t> ids(1000);
    for (int32_t& id : ids)
      id = SpecialIds().unknown + static_cast<int32_t>(random.Below(vocabulary->size() + 28));
    const std::string text = vocabulary->Decode(ids);
    EXPECT_TRUE(IsValidUtf8(text));
    EXPECT_GT(text.size(), 300U);
  }
}

TEST(Vocabulary, LeavesNormalisingToAModelWithRules) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  const auto t5 = Made(PieceSpec(T5Model()));
  // NFC would swap the two marks, and then join the dot to the letter.
  EXPECT_THAT(t5->Decode(t5->Encode("e\u0301\u0323")), HasSubstr("é"));
}

}  // namespace
}  // namespace pentad::text
