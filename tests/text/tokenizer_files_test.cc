#include "text/tokenizer_files.h"

#include "base/random.h"
#include "text/small_tokenizers.h"
#include "text/tokenizer/bundle.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using ::pentad::testing::MessageOf;
using ::pentad::testing::TempDir;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string RefusalOf(const TempDir& folder) {
  return MessageOf([&] { ReadTokenizerFiles(folder.path()); });
}

std::unique_ptr<Vocabulary> VocabularyIn(const TempDir& folder) {
  return MakeVocabulary(ReadTokenizerFiles(folder.path()), "v");
}

TEST(TokenizerFiles, HaveNoTokenBeyondTheModelsRows) {
  const TokenizerCopy folder("bart");
  folder.Write("config.json", R"({"vocab_size": 399})");
  const auto vocabulary = VocabularyIn(folder);
  EXPECT_EQ(vocabulary->size(), 399);
  EXPECT_EQ(vocabulary->Decode(vocabulary->Encode("a <mask>")), "a <mask>");
  const TempDir written;
  WriteTokenizerFiles(written.path(), ReadTokenizerFiles(folder.path()));
  EXPECT_EQ(VocabularyIn(written)->size(), 399);
  folder.Write("config.json", R"({"vocab_size": 2})");
  EXPECT_THAT(RefusalOf(folder), HasSubstr("the id 3, which no token has"));
}

TEST(TokenizerFiles, TakeSpecialIdsFromTheModelsConfig) {
  EXPECT_EQ(SmallTokenizer("bart").special, (SpecialIds{1, 2, 3, 2}));
  EXPECT_EQ(SmallTokenizer("marian").special, (SpecialIds{328, 0, 1, 328}));
  EXPECT_EQ(SmallTokenizer("pegasus").special, (SpecialIds{0, 1, 105, 0}));
  EXPECT_EQ(SmallTokenizer("t5gemma").special, (SpecialIds{0, 1, 3, 2}));
  EXPECT_EQ(SmallTokenizer("madlad").special, (SpecialIds{1, 2, 0, 0}));
  const TokenizerCopy gemma("t5gemma"), madlad("madlad");
  gemma.Write("config.json", R"({"model_type": "t5gemma", "eos_token_id": [6, 1],
                                 "decoder": {"bos_token_id": 5, "vocab_size": 420}})");
  EXPECT_EQ(VocabularyIn(gemma)->special(), (SpecialIds{0, 6, 3, 5}));
  EXPECT_EQ(VocabularyIn(gemma)->size(), 420);
  gemma.Patch("config.json", R"({"pad_token_id": 900})");
  EXPECT_THAT(RefusalOf(gemma), HasSubstr("pad=900"));
  madlad.Patch("tokenizer_config.json", R"({"pad_token": null})");
  madlad.Write("config.json", R"({"pad_token_id": 1, "decoder_start_token_id": 1})");
  EXPECT_EQ(MakeVocabulary(ReadHfTokenizer(madlad.path()), "v")->special(),
            (SpecialIds{1, 2, 0, 1}));
  madlad.Patch("config.json", R"({"decoder_start_token_id": 300})");
  EXPECT_THAT(MessageOf([&] { MakeVocabulary(ReadHfTokenizer(madlad.path()), "v"); }),
              HasSubstr("cannot start from the id 300"));
}

TEST(TokenizerFiles, FollowTheSettingsOfTheirClass) {
  const TokenizerCopy bart("bart"), pegasus("pegasus"), gemma("t5gemma"), nllb("nllb");
  bart.Patch("tokenizer_config.json", R"({"add_prefix_space": true})");
  EXPECT_EQ(VocabularyIn(bart)->Encode("cat"), SmallVocabulary("bart")->Encode(" cat"));
  for (const auto& [folder, decoded] : {std::pair(&pegasus, "cat."), {&nllb, "cat ."}}) {
    folder->Patch("tokenizer_config.json", R"({"clean_up_tokenization_spaces": true})");
    EXPECT_EQ(VocabularyIn(*folder)->Decode(VocabularyIn(*folder)->Encode("cat .")), decoded);
  }
  gemma.Patch("tokenizer.json", R"({"post_processor": {"single": [{"Sequence": {"id": "A"}},
                                                         {"SpecialToken": {"id": "<eos>"}}]}})");
  EXPECT_THAT(FramedSource(*VocabularyIn(gemma), ""), ElementsAre(1));
  gemma.Patch("tokenizer.json", R"({"post_processor": null})");
  EXPECT_THAT(FramedSource(*VocabularyIn(gemma), ""), IsEmpty());

  EXPECT_EQ(VocabularyIn(nllb)->languages(), Languages());
  nllb.Patch("tokenizer_config.json", R"({"tgt_lang": "fra_Latn", "legacy_behaviour": true})");
  EXPECT_EQ(VocabularyIn(nllb)->languages(), (Languages{"eng_Latn", "fra_Latn"}));
  EXPECT_THAT(FramedSource(*VocabularyIn(nllb), ""), ElementsAre(347, 2));
}

TEST(TokenizerFiles, NameWhatTheyCannotFollow) {
  struct Case {
    const char *family, *file, *patch, *expected;
  };
  const char *steps = "tokenizer.json", *config = "tokenizer_config.json";
  const Case cases[] = {
      {"bart", steps, R"({"normalizer": {"type": "Lowercase"}})", "the normalizer Lowercase"},
      {"bart", steps, R"({"pre_tokenizer": {"type": "Digits"}})", "the pre-tokenizer Digits"},
      {"bart", steps, R"({"model": {"type": "WordPiece"}})", "a WordPiece model"},
      {"bart", steps, R"({"model": {"dropout": 0.1}})", "a model with dropout"},
      {"bart", steps, R"({"model": {"merges": ["a zz"]}})", R"(merge 1 needs "zz")"},
      {"bart", steps, R"({"model": {"merges": [["a"]]}})", "its merges is malformed"},
      {"bart", steps, R"({"model": {"vocab": {"zz": 5}}})", "the id 5"},
      {"bart", steps, R"({"model": {"vocab": {"zz": 4000000000}}})", "out of range"},
      {"nllb", steps, R"({"model": {"byte_fallback": true}})", "byte_fallback"},
      {"nllb", steps,
       R"({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAQAAAAA"}})",
       "character map is malformed"},
      {"t5gemma", steps, R"({"post_processor": {"type": "ByteLevel"}})", "post-processor"},
      {"marian", config, R"({"split_special_tokens": true})", "split_special_tokens"},
      {"marian", config, R"({"separate_vocabs": false, "unk_token": 3})", "is damaged"},
      {"m2m100", config, R"({"language_codes": "other"})", "the language_codes 'other'"}};
  for (const auto& [family, file, patch, expected] : cases) {
    const TokenizerCopy folder(family);
    folder.Patch(file, patch);
    EXPECT_THAT(RefusalOf(folder), AllOf(HasSubstr(file), HasSubstr(expected)));
  }
  const TokenizerCopy folder("marian");
  folder.Patch(config, R"({"added_tokens_decoder": {"900": {"content": "<b>"}}})");
  EXPECT_THAT(RefusalOf(folder), HasSubstr("the id 900, but the first free id is 329"));
  folder.Remove("target.spm");
  EXPECT_THAT(RefusalOf(folder), HasSubstr("target.spm is missing"));
  fs::resize_file(folder.path() / "vocab.json", 1 << 30);
  EXPECT_THAT(RefusalOf(folder), HasSubstr("vocab.json has over 32 MiB"));
  folder.Patch(config, R"({"tokenizer_class": "BertTokenizer"})");
  EXPECT_THAT(RefusalOf(folder), HasSubstr("the tokenizer_class 'BertTokenizer'"));
  folder.Write(config, R"({"a": )" + std::string(1'000'000, '['));
  EXPECT_THAT(RefusalOf(folder), HasSubstr("nested too deeply"));
}

// Any other exception fails the test.
template <typename Make>
bool IsRefused(const Make& make_spec) {
  try {
    const auto vocabulary = MakeVocabulary(make_spec(), "v");
    vocabulary->Decode(vocabulary->EncodeTarget("The  ﬁrst cafe\u0301 <mask> 我们\n"));
    return false;
  } catch (const InputError&) {
    return true;
  }
}

std::string WithBytesChanged(std::string bytes, Random& random) {
  for (int i = 0; i < 2; ++i) bytes[random.Below(bytes.size())] ^= 1 << random.Below(8);
  return bytes;
}

TEST(TokenizerFiles, ThatAreCutAreRefusedAndThatAreChangedDoNoHarm) {
  Random random(4);
  for (const std::string& family : kTokenizerFamilies) {
    if (family == "madlad") continue;
    const TokenizerCopy folder(family);
    const auto read = [&] { return ReadTokenizerFiles(folder.path()); };
    const auto damage = [&](const std::string& name) {
      const std::string whole = ReadFile(folder.path() / name);
      for (int i = 0; i < 10; ++i) {
        folder.Write(name, whole.substr(0, random.Below(whole.size() - 1)));
        // Any whole lines of merges.txt are a list of merges.
        EXPECT_TRUE(IsRefused(read) || name == "merges.txt") << family << " " << name;
        folder.Write(name, WithBytesChanged(whole, random));
        IsRefused(read);
      }
      folder.Write(name, whole);
    };
    // tokenizer.json is listed before the files that it hides.
    for (const std::string& name : TokenizerFileNames()) {
      if (!IsPresent(folder.path() / name) || name == "added_tokens.json") continue;
      damage(name);
      if (name == "tokenizer.json") folder.Remove("tokenizer.json");
    }
  }
}

TEST(TokenizerBundle, ParsesToItselfAndShowsDamage) {
  Random random(5);
  for (const std::string& family : kTokenizerFamilies) {
    if (family == "madlad") continue;
    VocabularySpec spec = SmallTokenizer(family);
    const std::string whole = spec.model;
    EXPECT_TRUE(EncodeBundle(ParseBundle(whole)) == whole) << family;
    for (int i = 0; i < 40; ++i) {
      spec.model = whole.substr(0, random.Below(whole.size()));
      EXPECT_TRUE(IsRefused([&] { return spec; })) << family;
      spec.model = WithBytesChanged(whole, random);
      IsRefused([&] { return spec; });
    }
  }
}

// Checkpoints hold these. The file was written once, and is never to be written again.
TEST(TokenizerBundle, OfTheFirstVersionStaysReadable) {
  VocabularySpec spec = SmallTokenizer("bart");
  spec.model = ReadFile(testing::SourceFile("tests/golden/tokenizers/bart.bundle"));
  EXPECT_THAT(FramedSource(*MakeVocabulary(spec, "v"), "The quick <mask>"),
              ElementsAre(0, 55, 75, 72, 313, 390, 399, 2));
  spec.model.replace(0, 18, "pentad-tokenizer-2");
  EXPECT_THAT(MessageOf([&] { MakeVocabulary(spec, "v"); }), HasSubstr("a later version"));
}

TEST(TokenizerBundle, TakesOnlyRulesAndTokensThatMeanSomething) {
  const auto refusal = [](const std::vector<std::string>& added,
                          const std::vector<std::string>& rules, int32_t extra_ids = 0) {
    VocabularySpec spec = SmallTokenizer("nllb");
    spec.added_tokens = added;
    spec.rules = rules;
    spec.extra_ids = extra_ids;
    return MessageOf([&] { MakeVocabulary(spec, "v"); });
  };
  EXPECT_THAT(refusal({}, {"words"}), HasSubstr("the rule 'words'"));
  EXPECT_THAT(refusal({}, {"language:xyz_Latn"}), HasSubstr("the rule"));
  EXPECT_THAT(refusal({"☃☃"}, {"piece:☃☃"}), HasSubstr("the rule"));
  EXPECT_THAT(refusal({"<mask>"}, {}), HasSubstr("'<mask>' twice"));
  EXPECT_THAT(refusal({"\xff"}, {}), HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal({}, {}, 100), HasSubstr("no sentinels"));
}

}  // namespace
}  // namespace pentad::text
