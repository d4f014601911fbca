#include <thread>

#include "base/random.h"
#include "text/coverage.h"
#include "text/small_tokenizers.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::pentad::testing::GoldenFile;
using ::pentad::testing::MessageOf;
using ::pentad::testing::TempDir;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Ids = std::vector<int32_t>;

std::vector<std::string> GoldenTexts() {
  return json::parse(ReadFile(GoldenFile("tokenizers/texts.json")));
}

void ExpectIdsOfTransformers(const std::string& family, VocabularySpec spec) {
  const json expected = json::parse(ReadFile(SmallTokenizerFolder(family) / "expected.json"));
  spec.languages = UsualLanguages(family);
  const auto vocabulary = MakeVocabulary(spec, family);
  const SpecialIds& special = vocabulary->special();
  EXPECT_EQ(vocabulary->size(), expected["size"]);
  EXPECT_THAT(Ids({special.pad, special.end, special.unknown}),
              ElementsAre(expected["pad"], expected["end"], expected["unknown"]));
  const std::vector<std::string> texts = GoldenTexts();
  for (size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(vocabulary->Encode(texts[i]), expected["sources"][i].get<Ids>()) << texts[i];
    EXPECT_EQ(vocabulary->EncodeTarget(texts[i]), expected["targets"][i].get<Ids>()) << texts[i];
  }
  for (const json& pair : expected["decoded"])
    EXPECT_EQ(vocabulary->Decode(pair[0].get<Ids>()), pair[1].get<std::string>());
  EXPECT_EQ(FramedSource(*vocabulary, texts[2]), expected["framed_source"].get<Ids>());

  // transformers frames a target of these two as it does a source, with the decoder's start.
  Ids target = vocabulary->frame().before_target;
  if (family == "t5gemma") target.push_back(special.decoder_start);
  for (const int32_t id : vocabulary->EncodeTarget(texts[3])) target.push_back(id);
  if (family != "t5gemma") target.push_back(special.end);
  if (family == "mbart25") target.push_back(special.decoder_start);
  EXPECT_EQ(target, expected["framed_target"].get<Ids>());
}

std::string RandomText(Random& random, const std::vector<std::string>& parts) {
  std::string text;
  for (uint64_t count = random.Below(12); count > 0; --count)
    text += parts[random.Below(parts.size())];
  return text;
}

class FamilyTokenizer : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, FamilyTokenizer, ::testing::ValuesIn(kTokenizerFamilies),
                         [](const auto& family) { return family.param; });

TEST_P(FamilyTokenizer, GivesTheIdsOfTransformers) {
  ExpectIdsOfTransformers(GetParam(), SmallTokenizer(GetParam()));
}

TEST(MergesFile, MayEndItsLinesInAnyWay) {
  for (const char* ending : {"\r", "\r\n", " \n", "\n \n"}) {
    const TokenizerCopy folder("bart");
    folder.Remove("tokenizer.json");
    const auto clean = MakeVocabulary(ReadFamily("bart", folder.path()), "bart");
    std::string merges;
    for (const char c : ReadFile(folder.path() / "merges.txt"))
      merges += c == '\n' ? std::string(ending) : std::string(1, c);
    folder.Write("merges.txt", merges);
    const auto changed = MakeVocabulary(ReadFamily("bart", folder.path()), "bart");
    for (const std::string& text : GoldenTexts())
      EXPECT_EQ(changed->Encode(text), clean->Encode(text)) << text;
  }
}

TEST_P(FamilyTokenizer, ReadsEitherGenerationOfFiles) {
  const std::string& family = GetParam();
  if (family == "t5gemma" || !IsPresent(SmallTokenizerFolder(family) / "tokenizer.json")) return;
  const TokenizerCopy recent(family), published(family);
  for (const char* name : {"vocab.json", "merges.txt", "sentencepiece.bpe.model", "spiece.model"})
    recent.Remove(name);
  ExpectIdsOfTransformers(family, ReadFamily(family, recent.path()));

  published.Remove("tokenizer.json");
  const std::map<std::string, std::string> configs = {
      {"bart", R"({"model_type": "bart"})"},
      {"mbart25", R"({"model_type": "mbart", "vocab_size": 327})"},
      {"mbart50", R"({"model_type": "mbart", "vocab_size": 354})"},
      {"nllb", R"({"model_type": "m2m_100", "vocab_size": 506})"},
      {"pegasus", R"({"model_type": "pegasus"})"}};
  if (configs.contains(family)) {
    published.Remove("tokenizer_config.json");
    published.Write("config.json", configs.at(family));
  }
  if (family == "bart") {
    published.Write("special_tokens_map.json",
                    R"({"mask_token": {"content": "<mask>", "lstrip": true}})");
  }
  ExpectIdsOfTransformers(family, ReadFamily(family, published.path()));
}

TEST_P(FamilyTokenizer, ReadsWhatItWrote) {
  const std::string& family = GetParam();
  const TokenizerCopy folder(family == "bart" ? "nllb" : "bart");
  VocabularySpec spec = SmallTokenizer(family, UsualLanguages(family));
  WriteAnyTokenizer(folder.path(), spec);
  const VocabularySpec read = ReadFamily(family, folder.path());
  ExpectIdsOfTransformers(family, read);
  EXPECT_EQ(MakeVocabulary(read, "read")->languages(), MakeVocabulary(spec, "v")->languages());
  EXPECT_TRUE(SameVocabulary(read, spec));
  EXPECT_FALSE(SameVocabulary(read, SmallTokenizer(family == "mbart50" ? "mbart25" : "mbart50")));
  spec.added_tokens = {"<Köln>"};
  if (family == "marian_separate") {
    EXPECT_THAT(MessageOf([&] { MakeVocabulary(spec, "v"); }), HasSubstr("can gain no token"));
    return;
  }
  EXPECT_FALSE(SameVocabulary(read, spec));
  WriteAnyTokenizer(folder.path(), spec);
  EXPECT_TRUE(SameVocabulary(ReadFamily(family, folder.path()), spec));
  const auto extended = MakeVocabulary(ReadFamily(family, folder.path()), "v");
  EXPECT_THAT(extended->Encode("<Köln>"), ElementsAre(MakeVocabulary(read, "v")->size()));
  EXPECT_EQ(extended->Decode(extended->Encode("<Köln>")), "<Köln>");
}

TEST_P(FamilyTokenizer, CoveredTextComesBack) {
  const std::string& family = GetParam();
  const VocabularySpec before = SmallTokenizer(family);
  std::vector<std::string> parts = {"the", " cat", "猫", "☃", "ɛ", " ŋ", "ﬁ", "，", "²"};
  if (family != "mbart25") parts.insert(parts.end(), {"\n", "\u00a0"});
  if (family != "madlad") parts.insert(parts.end(), {"<s>", "x</s>"});
  Random random(1);
  std::vector<std::string> texts;
  for (int i = 0; i < 200; ++i) texts.push_back("a" + RandomText(random, parts) + ".");
  const auto [after, missing] = Cover(before, texts, texts, "v");
  if (family == "bart" || family == "t5gemma") {
    EXPECT_THAT(missing, IsEmpty());
  } else {
    EXPECT_THAT(missing, Contains("☃"));
  }
  if (family == "marian_separate") {
    EXPECT_THAT(after.added_tokens, IsEmpty());
    return;
  }
  const auto covered = MakeVocabulary(after, "v");
  for (const std::string& text : texts) {
    const Ids ids = covered->EncodeTarget(text);
    EXPECT_EQ(std::ranges::count(ids, after.special.unknown), 0) << text;
    EXPECT_EQ(std::ranges::count(covered->Encode(text), after.special.unknown), 0) << text;
    EXPECT_TRUE(family == "m2m100" || covered->Decode(ids) == text) << covered->Decode(ids);
  }
  EXPECT_THAT(Cover(after, texts, texts, "v").missing, IsEmpty());
  // What the texts do not hold is normalised as before.
  const std::string untouched = "the…\tcafe\u0301\u3000cat";
  EXPECT_TRUE(family == "madlad" ||
              covered->Encode(untouched) == MakeVocabulary(before, "v")->Encode(untouched));
  const TempDir folder;
  WriteAnyTokenizer(folder.path(), after);
  const VocabularySpec read = ReadFamily(family, folder.path());
  EXPECT_TRUE(SameVocabulary(read, after));
  EXPECT_EQ(MakeVocabulary(read, "v")->Encode("aﬁ☃☃\nb"), covered->Encode("aﬁ☃☃\nb"));
}

TEST_P(FamilyTokenizer, TakesAnyBytesAndAnyIds) {
  const auto vocabulary = SmallVocabulary(GetParam());
  Random random(2);
  for (int i = 0; i < 300; ++i) {
    std::string bytes;
    Ids ids;
    for (uint64_t count = random.Below(20); count > 0; --count) {
      bytes += static_cast<char>(random.Below(256));
      ids.push_back(static_cast<int32_t>(random.Below(vocabulary->size() + 20)) - 10);
    }
    for (const int32_t id : vocabulary->Encode(bytes))
      ASSERT_TRUE(id >= 0 && id < vocabulary->size());
    ASSERT_TRUE(IsValidUtf8(vocabulary->Decode(ids)));
  }
}

// Quadratic time would take this test an hour.
TEST_P(FamilyTokenizer, EncodesAHugeWordAndTextOnManyThreads) {
  const auto vocabulary = SmallVocabulary(GetParam());
  std::string word, text;
  for (int i = 0; i < 100'000; ++i) {
    word += "the";
    text += i == 0 ? "the" : " the";
  }
  std::thread other(
      [&] { EXPECT_TRUE(vocabulary->Decode(vocabulary->EncodeTarget(word)) == word); });
  EXPECT_TRUE(vocabulary->Decode(vocabulary->EncodeTarget(text)) == text);
  other.join();
}

TEST(FamilyTokenizers, BytesBringAnyTextBack) {
  Random random(3);
  for (const char* family : {"bart", "t5gemma"}) {
    const auto vocabulary = SmallVocabulary(family);
    for (int i = 0; i < 500; ++i) {
      std::string text;
      for (uint64_t count = random.Below(30); count > 0; --count)
        AppendUtf8(static_cast<char32_t>(random.Below(i % 2 == 0 ? 0x180 : 0x20000)), text);
      if (text.find("\u2581") != std::string::npos) continue;
      ASSERT_EQ(vocabulary->Decode(vocabulary->Encode(text)), text);
    }
  }
}

TEST(FamilyTokenizers, ShowAnUnfinishedCharacterAndTheUnknownToken) {
  for (const auto& [family, expected] :
       {std::pair("bart", "a\ufffd"), {"t5gemma", "a\ufffd\ufffd\ufffd"}}) {
    const auto vocabulary = SmallVocabulary(family);
    Ids ids = vocabulary->Encode("a\U0001f600");
    ids.pop_back();
    EXPECT_EQ(vocabulary->Decode(ids), expected);
  }
  for (const char* family : {"nllb", "mbart50", "marian", "m2m100", "pegasus", "madlad"}) {
    const auto vocabulary = SmallVocabulary(family);
    EXPECT_EQ(vocabulary->Decode(vocabulary->Encode("the ☃☃ cat")), "the <unk> cat") << family;
  }
}

}  // namespace
}  // namespace pentad::text
