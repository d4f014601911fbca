#include "text/coverage.h"

#include <set>

#include "base/random.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Strings = std::vector<std::string>;

Covering CoverTargets(const VocabularySpec& spec, const Strings& targets) {
  return Cover(spec, {}, targets, "v");
}

void ExpectAllComeBack(const VocabularySpec& spec, const Strings& texts) {
  const auto vocabulary = MakeVocabulary(CoverTargets(spec, texts).spec, "v");
  for (const std::string& text : texts)
    ASSERT_EQ(vocabulary->Decode(vocabulary->Encode(text)), text);
}

Strings RandomCode() {
  const Strings words = {"the", "cat", "{", "}", "\"", "m²", "…", "ﬁ", "我", "😀", "\\", "<b>", "⁇"};
  const Strings gaps = {"",
                        " ",
                        "  ",
                        "     ",
                        "\n",
                        "\n    ",
                        " \n ",
                        "\r\n",
                        "\t\t",
                        "\u00a0",
                        "\u3000",
                        "\u200b",
                        std::string(1, '\0')};
  Random random(3);
  Strings texts(300);
  for (std::string& text : texts) {
    text = std::string(2 * random.Below(3), ' ') + words[random.Below(words.size())];
    for (uint64_t count = random.Below(8); count > 0; --count)
      text += gaps[random.Below(gaps.size())] + words[random.Below(words.size())];
  }
  return texts;
}

TEST(Coverage, RanksWhatIsLostAndAppendsIt) {
  const Covering covering = CoverTargets(PieceSpec(SmallModel(), 0, {"<b>"}),
                                         {"the cafe\u0301 ", "a {cat}", "", "}} <b>"});
  EXPECT_THAT(covering.missing, ElementsAre("}", "{"));
  EXPECT_THAT(covering.spec.added_tokens, ElementsAre("<b>", "}", "{"));
  EXPECT_THAT(CoverTargets(ByteSpec(), RandomCode()).missing, IsEmpty());
}

TEST(Coverage, KeepsAnyTextInALearntVocabulary) {
  const Strings texts = RandomCode();
  for (const PieceModel model : {PieceModel::kBpe, PieceModel::kUnigram}) {
    ExpectAllComeBack(PieceSpec(SmallModel(model)), texts);
    const std::vector<std::string_view> sentences(texts.begin(), texts.end());
    ExpectAllComeBack(PieceSpec(TrainSentencePiece(sentences, {.model = model})), texts);
  }
}

TEST(Coverage, KeepsAnyTextInT5s) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  VocabularySpec t5 = PieceSpec(T5Model(), 100);
  t5.rules = {"words", "token:</s>"};
  ExpectAllComeBack(t5, RandomCode());
  EXPECT_THAT(CoverTargets(t5, {"m²\u00a0!", "if x {\n  y\n}", "我我我"}).missing,
              ElementsAre("我", "\n", "  ", "{", "}", "\u00a0", "²"));
  // T5 has "é" and lacks "ń".
  EXPECT_THAT(CoverTargets(t5, {"cafe\u0301"}).missing, IsEmpty());
  ExpectAllComeBack(t5, {"Gdan\u0301sk"});
}

TEST(Coverage, CountsSourcesAsItDoesTargets) {
  const Strings sources = {"我们回家吧。", "他是医生。", "今天很冷。", "猫在睡觉。",
                           "駅はどこですか。"};
  const auto vocabulary =
      MakeVocabulary(Cover(PieceSpec(SmallModel()), sources, {}, "v").spec, "v");
  std::set<std::vector<int32_t>> distinct;
  for (const std::string& source : sources) distinct.insert(vocabulary->Encode(source));
  EXPECT_EQ(distinct.size(), 5U);
}

TEST(Coverage, ChangesOnlyTheRulesThatWouldLoseText) {
  VocabularySpec spec = PieceSpec(SmallModel(), 0, {"<b>"});
  spec.rules = {"words", "token:</s>"};
  const Strings sources = {"the </s> cat <b>mat"};
  EXPECT_EQ(Cover(spec, sources, Strings{"the<b> cat </s>"}, "v").spec.rules, spec.rules);
  EXPECT_THAT(CoverTargets(spec, {"the <b>cat"}).spec.rules,
              ElementsAre("token:</s>", "lstrip:</s>"));
  ExpectAllComeBack(spec, {"the <b>cat"});
  ExpectAllComeBack(spec, {"a <s>cat</s> sat"});
}

}  // namespace
}  // namespace pentad::text
