#include "text/trimming.h"

#include "base/parsing.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

TEST(Trimming, KeepsThePiecesOfUsedTextsAndCanStillSpellOthers) {
  const std::string prose = ReadFile(testing::SourceFile("LICENSE"));
  const std::vector<std::string_view> lines = SplitAt('\n', prose);
  for (const PieceModel algorithm : {PieceModel::kUnigram, PieceModel::kBpe}) {
    const VocabularySpec spec =
        PieceSpec(TrainSentencePiece(lines, {.size = 700, .model = algorithm}), 3, {"<b>"});
    const auto whole = MakeVocabulary(spec, "whole");
    const std::vector<std::string> used = {"Derivative Works <b> shall <extra_id_1> mean",
                                           "irrevocable patent license"};
    std::vector<bool> is_used(whole->size());
    for (const std::string& text : used) {
      for (const int32_t id : whole->Encode(text)) is_used[id] = true;
    }
    const TrimmedVocabulary trimmed = Trimmed(spec, is_used);
    const auto small = MakeVocabulary(trimmed.spec, "trimmed");
    ASSERT_EQ(small->size(), trimmed.former_ids.size());
    EXPECT_LT(small->size(), whole->size() - 100);
    for (const std::string& text : used) {
      std::vector<int32_t> ids = small->Encode(text);
      for (int32_t& id : ids) id = trimmed.former_ids[id];
      EXPECT_EQ(ids, whole->Encode(text));
    }
    for (const std::string_view line : lines)
      EXPECT_EQ(small->Decode(small->Encode(line)), whole->Decode(whole->Encode(line)));
  }
}

}  // namespace
}  // namespace pentad::text
