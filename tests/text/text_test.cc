#include <algorithm>
#include <string>
#include <vector>

#include "base/files.h"
#include "support/files.h"
#include "text/unicode.h"
#include "text/vocabularies.h"
#include "text/vocabulary.h"

namespace pentad::text {
namespace {

using ::pentad::testing::MessageOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Unicode, DecodesAndEncodes) {
  EXPECT_EQ(DecodeUtf8("aé€😀"), U"aé€😀");
  EXPECT_EQ(EncodeUtf8(U"aé€😀"), "aé€😀");
  EXPECT_TRUE(IsValidUtf8("aé€😀"));
  // A lone byte, a cut sequence, an overlong one and a surrogate.
  for (const char* broken : {"\xe9", "a\xe2\x82", "\xc0\x80", "\xed\xa0\x80"}) {
    EXPECT_FALSE(IsValidUtf8(broken));
  }
  EXPECT_EQ(DecodeUtf8("a\xe9z"), U"a\ufffdz");
  EXPECT_EQ(EncodeUtf8(std::u32string{0xd800, 0x110000}), "\ufffd\ufffd");
}

TEST(Unicode, ComposesWithoutFoldingCompatibilityForms) {
  EXPECT_EQ(ToNfc("n\u0303 1º m² ﬁ…"), "ñ 1º m² ﬁ…");
}

TEST(Unicode, TrimsEveryKindOfSpace) {
  EXPECT_EQ(TrimSpace("\u00a0\t a à\u3000\r"), "a à");
  EXPECT_TRUE(IsBlank(" \u2028\u0085"));
  EXPECT_FALSE(IsBlank(" . "));
}

TEST(Unicode, KeysIgnoreCaseAndPunctuation) {
  EXPECT_EQ(ComparisonKey("¿DO\u0301NDE  está, Tom?"), "dóndeestátom");
  EXPECT_EQ(ComparisonKey("Straße οδός"), ComparisonKey("STRASSE ΟΔΌΣ"));
  EXPECT_NE(ComparisonKey("sí"), ComparisonKey("si"));
}

std::unique_ptr<Vocabulary> Trained(const std::vector<std::string_view>& sentences,
                                    const VocabularyOptions& options = {}) {
  return LoadSentencePiece(TrainSentencePiece(sentences, options), "trained");
}

class VocabularyTrainer : public ::testing::TestWithParam<PieceModel> {};

TEST_P(VocabularyTrainer, SilentlyLearnsToSpellEverythingInATinyCorpus) {
  const std::string long_line = std::string(20'000, 'x') + "Ω";
  const std::vector<std::string_view> sentences = {"El 1º tiene 3 m²…", "a\u00a0b\tc \u2585",
                                                   "<unk> </s> <pad>", "我爱你。", long_line};
  ::testing::internal::CaptureStderr();
  const auto vocabulary = Trained(sentences, {.model = GetParam()});
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  for (const std::string_view sentence : sentences) {
    EXPECT_EQ(vocabulary->Decode(vocabulary->Encode(sentence)), sentence);
  }
  EXPECT_EQ(Trained({"a"}, {.model = GetParam()})->Encode("a b").back(), SpecialIds().unknown);
}

TEST_P(VocabularyTrainer, LearnsFrequentWordsWhateverTheOrder) {
  std::vector<std::string_view> sentences(20, "mañana vamos");
  sentences.insert(sentences.end(), {"una mano", "la rana", "vaya cosa"});
  const VocabularyOptions options = {.size = 30, .model = GetParam()};
  const std::string model = TrainSentencePiece(sentences, options);
  std::reverse(sentences.begin(), sentences.end());
  EXPECT_EQ(TrainSentencePiece(sentences, options), model);
  const auto vocabulary = LoadSentencePiece(model, "trained");
  EXPECT_LE(vocabulary->size(), 30);
  EXPECT_EQ(vocabulary->Encode("man\u0303ana vamos").size(), 2U);
}

TEST_P(VocabularyTrainer, SpellsInBytesWhenCharactersOutnumberPieces) {
  std::string sentence;
  for (char32_t character = U'一'; character < U'一' + 1000; ++character) {
    AppendUtf8(character, sentence);
  }
  const auto vocabulary = Trained({sentence}, {.size = 400, .model = GetParam()});
  EXPECT_LE(vocabulary->size(), 400);
  EXPECT_EQ(vocabulary->Decode(vocabulary->Encode(sentence)), sentence);
}

TEST_P(VocabularyTrainer, NamesTheLeastSizeThatWorks) {
  EXPECT_THAT(MessageOf([] { Trained({"abcdef"}, {.size = 9, .model = GetParam()}); }),
              HasSubstr("at least 10"));
  EXPECT_EQ(Trained({"abcdef"}, {.size = 10, .model = GetParam()})->size(), 10);
  EXPECT_THAT(MessageOf([] { Trained({" ", ""}); }), HasSubstr("no text"));
}

INSTANTIATE_TEST_SUITE_P(Models, VocabularyTrainer,
                         ::testing::Values(PieceModel::kBpe, PieceModel::kUnigram));

TEST(Vocabulary, DecodesUpToTheEndToken) {
  const auto vocabulary = Trained({"hola hola"});
  const int32_t hola = vocabulary->Encode("hola").at(0);
  EXPECT_EQ(vocabulary->Decode(std::vector{SpecialIds().pad, hola, SpecialIds().pad, hola,
                                           SpecialIds().end, hola}),
            "hola hola");
  const std::string unknown = vocabulary->Decode(std::vector{SpecialIds().unknown});
  EXPECT_EQ(vocabulary->Decode(std::vector{vocabulary->size()}), unknown);
  EXPECT_EQ(vocabulary->Decode(std::vector{-1}), unknown);
}

TEST(Vocabulary, RefusesAModelCutAnywhere) {
  const std::string model = TrainSentencePiece(std::vector<std::string_view>{"ab"});
  for (size_t length = 0; length < model.size(); ++length) {
    EXPECT_THAT(MessageOf([&] { LoadSentencePiece(model.substr(0, length), "cut.model"); }),
                HasSubstr("cut.model is not a SentencePiece model"));
  }
}

TEST(Vocabulary, HasTheSpecialIdsOfItsSpec) {
  std::string model = TrainSentencePiece(std::vector<std::string_view>{"ab"});
  const size_t pad = model.find("<pad>");
  const size_t eos = model.find("</s>");
  // Swaps the first two pieces, each of which has a four-byte prefix.
  const size_t unknown = model.find("<unk>");
  std::rotate(&model[pad - 4], &model[eos - 4], &model[unknown - 4]);
  EXPECT_THAT(MessageOf([&] { LoadSentencePiece(model, "other.model"); }),
              HasSubstr("other.model has the special ids pad=1, eos=0, unk=2"));

  VocabularySpec spec = PieceSpec(model);
  spec.special = {.pad = 1, .end = 0, .unknown = 2, .decoder_start = 1};
  const auto vocabulary = MakeVocabulary(spec, "other.model");
  EXPECT_EQ(vocabulary->special(), spec.special);
  const int32_t a = vocabulary->Encode("a").back();
  EXPECT_EQ(vocabulary->Decode(std::vector{1, a, 1, a, 0, a}), "a a");
  spec = ByteSpec();
  spec.special.end = 3;
  EXPECT_THAT(MessageOf([&] { MakeVocabulary(spec, "bytes"); }), HasSubstr("must be below 3"));
}

TEST(Vocabulary, ReadsT5s) {
  PENTAD_SKIP_WITHOUT_T5_VOCABULARY();
  const auto vocabulary = LoadSentencePiece(ReadFile(testing::T5VocabularyFile()), "spiece.model");
  EXPECT_EQ(vocabulary->size(), 32'000);
  EXPECT_THAT(vocabulary->Encode("Hello."), ElementsAre(8774, 5));
}

}  // namespace
}  // namespace pentad::text
