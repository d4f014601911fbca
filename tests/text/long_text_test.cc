#include "text/long_text.h"

#include <algorithm>

#include "base/random.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

std::string RandomText(Random& random, const std::vector<const char*>& bits, size_t bytes) {
  std::string text;
  while (text.size() < bytes) text += bits[random.Below(bits.size())];
  return text;
}

std::string ModelOf(const std::string& text, PieceModel model) {
  return TrainSentencePiece(std::vector<std::string_view>{text}, {.size = 120, .model = model});
}

// A run of spaces counts as one, so it moves the seam into a sample that also fits in one part.
void ExpectSeamsChangeNothing(const Vocabulary& vocabulary, PieceModel model,
                              const std::vector<const char*>& bits) {
  Random random(18);
  for (int trial = 0; trial < 40; ++trial) {
    const std::string sample = RandomText(random, bits, 700);
    const std::string gap(kEncodedPartBytes - random.Below(600), ' ');
    std::vector<int32_t> in_parts = vocabulary.Encode(fmt::format("a{}{}", gap, sample));
    std::vector<int32_t> whole = vocabulary.Encode("a " + sample);
    ASSERT_EQ(vocabulary.Decode(in_parts), vocabulary.Decode(whole));
    // Between "x xx" and "xx x", a unigram model chooses by the rounding of its running score.
    if (model == PieceModel::kUnigram) {
      std::ranges::sort(in_parts);
      std::ranges::sort(whole);
    }
    ASSERT_EQ(in_parts, whole) << sample;
  }
}

TEST(LongText, HasTheIdsThatItWouldHaveWhole) {
  const std::vector<const char*> words = {
      "the ", "cat", "s ", " ", "  ", "caf", "e\u0301", "猫", "\n", "<extra_id_0>", "a b", "?"};
  const std::vector<const char*> without_spaces = {"我们", "的",      "小猫", "喜欢",
                                                   "。",   "e\u0301", "😀"};
  Random random(1);
  const std::string learnt = RandomText(random, {"the ", "cat", "s ", "café "}, 2000) +
                             RandomText(random, {"我们", "的", "小猫", "喜欢", "。"}, 2000);
  for (const PieceModel model : {PieceModel::kBpe, PieceModel::kUnigram}) {
    const auto vocabulary =
        MakeVocabulary(PieceSpec(ModelOf(learnt, model), 2, {"\n", "a b"}), "v");
    ExpectSeamsChangeNothing(*vocabulary, model, words);
    ExpectSeamsChangeNothing(*vocabulary, model, without_spaces);
    ExpectSeamsChangeNothing(*vocabulary, model, {"😀"});
  }
}

TEST(LongText, HasThemWithT5sRulesToo) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  const auto t5 = MakeVocabulary(PieceSpec(T5Model(), 100), "t5");
  ExpectSeamsChangeNothing(*t5, PieceModel::kUnigram,
                           {"The ", "ﬁrst", "…", " \u0308", "\u00a0", "\t", "<extra_id_7>", "猫"});
  ExpectSeamsChangeNothing(*t5, PieceModel::kUnigram, {"house", "e\u0301", "，", "Haus"});
}

TEST(LongText, IsGivenInBoundedPartsAndLosesNothingWhereNoSeamIsExact) {
  std::string text;
  for (int i = 0; i < 100'000; ++i) text += "€";
  // It gives one id for any text, so every seam changes the ids.
  const auto encode = [](std::string_view part, bool, std::vector<int32_t>& ids) {
    ids.push_back(static_cast<int32_t>(part.size()));
  };
  EXPECT_THAT(EncodeInParts(text, 256, encode),
              ::testing::ElementsAre(65'535, 65'535, 65'535, 65'535, 37'860));

  const auto vocabulary =
      MakeVocabulary(PieceSpec(ModelOf(text.substr(0, 300), PieceModel::kBpe)), "v");
  EXPECT_TRUE(vocabulary->Decode(vocabulary->Encode(text)) == text);
}

}  // namespace
}  // namespace pentad::text
