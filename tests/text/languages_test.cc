#include "text/languages.h"

#include "base/random.h"
#include "text/small_tokenizers.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

using ::pentad::testing::MessageOf;
using ::pentad::testing::TempDir;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct LanguageCase {
  const char *family, *typed, *expected;
};

TEST(Languages, ResolveToTheModelsOwnCodes) {
  const LanguageCase cases[] = {{"nllb", "de", "deu_Latn"},
                                {"nllb", "DEU-latn", "deu_Latn"},
                                {"nllb", "German", "deu_Latn"},
                                {"nllb", "de_DE", "deu_Latn"},
                                {"nllb", "zh", "zho_Hans"},
                                {"nllb", "zh-TW", "zho_Hant"},
                                {"nllb", "ar", "arb_Arab"},
                                {"nllb", "no", "nob_Latn"},
                                {"nllb", "fa", "pes_Arab"},
                                {"nllb", "pt-BR", "por_Latn"},
                                {"nllb", "es-419", "spa_Latn"},
                                {"nllb", "prs", "prs_Arab"},
                                {"nllb", "ks-Deva", "kas_Deva"},
                                {"nllb", "yue", "yue_Hant"},
                                {"mbart50", "zh", "zh_CN"},
                                {"mbart50", "eng_Latn", "en_XX"},
                                {"mbart25", "deu", "de_DE"},
                                {"m2m100", "__de__", "__de__"},
                                {"m2m100", "nb", "__no__"},
                                {"m2m100", "nso", "__ns__"},
                                {"marian_multi", "fr", ">>fra<<"},
                                {"marian_multi", ">>nld<<", ">>nld<<"},
                                {"marian_multi", "zh-HK", ">>cmn_Hant<<"},
                                {"marian", "deu", "de"},
                                {"madlad", "fr-FR", "<2fr>"},
                                {"madlad", "fra-CA", "<2fr_CA>"},
                                {"madlad", "zh-CN", "<2zh>"},
                                {"madlad", "zh-TW", "<2zh_Hant>"},
                                {"madlad", "Chinese", "<2zh>"},
                                {"madlad", "<2de>", "<2de>"}};
  for (const auto& [family, typed, expected] : cases)
    EXPECT_EQ(SmallVocabulary(family, {"", typed})->languages().target, expected) << typed;
  EXPECT_EQ(PlainLanguageCode("zho_Hant"), "zh");
  EXPECT_EQ(PlainLanguageCode(">>deu<<"), "de");
}

TEST(Languages, EveryCodeOfM2m100AndMbartHasItsLanguageInNllb) {
  const VocabularySpec nllb = SmallTokenizer("nllb");
  for (const char* family : {"m2m100", "mbart50"}) {
    const nlohmann::json config =
        nlohmann::json::parse(ReadFile(SmallTokenizerFolder(family) / "tokenizer_config.json"));
    for (const std::string code : config["extra_special_tokens"]) {
      // NLLB lacks Breton and Frisian.
      if (code[0] == '<' || code == "__br__" || code == "__fy__") continue;
      VocabularySpec spec = nllb;
      spec.languages.source = code;
      EXPECT_NO_THROW(MakeVocabulary(spec, "nllb")) << code;
    }
  }
}

TEST(Languages, ThatFitNoCodeOrSeveralAreRefused) {
  const LanguageCase cases[] = {{"nllb", "deu_Latm", "Did you mean 'deu_Latn'?"},
                                {"nllb", "Germn", "Did you mean 'deu_Latn'?"},
                                {"nllb", "sr-Latn", "Did you mean 'srp_Cyrl'?"},
                                {"nllb", "ace", "one of ace_Arab, ace_Latn"},
                                {"nllb", "br", "It has 202 codes"},
                                {"mbart50", "zh-TW", "Did you mean 'zh_CN'?"},
                                {"marian_multi", "it", "It has >>deu<<, >>fra<<"},
                                {"marian", "fr", "It has de."},
                                {"madlad", "dee", "Did you mean '<2de>'?"},
                                {"bart", "de", "no language codes"},
                                {"t5gemma", "de", "no language codes"}};
  for (const LanguageCase& one : cases) {
    EXPECT_THAT(MessageOf([&] {
                  SmallVocabulary(one.family, {"", one.typed});
                }),
                AllOf(HasSubstr("--target-language"), HasSubstr(one.expected)));
  }
  VocabularySpec t5 = PieceSpec(SmallModel(), 0, {"<2de>"});
  t5.languages.source = "en";
  EXPECT_THAT(MessageOf([&] { MakeVocabulary(t5, "v"); }), HasSubstr("--source-language"));
  EXPECT_THAT(MessageOf([] {
                SmallVocabulary("marian", {"fr", ""});
              }),
              HasSubstr("--source-language is 'fr'"));
}

TEST(Languages, OfASourceThatTheModelIsNotToldNeedOnlyBePlausible) {
  EXPECT_EQ(SmallVocabulary("madlad", {"pt-BR", ""})->languages().source, "pt-BR");
  EXPECT_EQ(SmallVocabulary("madlad", {"Welsh", ""})->languages().source, "cy");
  EXPECT_THAT(MessageOf([&] {
                SmallVocabulary("madlad", {"Englsh", ""});
              }),
              HasSubstr("Did you mean 'english'?"));
  const TokenizerCopy many_to_one("marian");
  many_to_one.Patch("tokenizer_config.json", R"({"source_lang": "ROMANCE"})");
  VocabularySpec spec = ReadTokenizerFiles(many_to_one.path());
  spec.languages.source = "it";
  EXPECT_EQ(MakeVocabulary(spec, "v")->languages(), (Languages{"it", "de"}));
}

TEST(Languages, AreRequiredWhereTheyFrameEveryText) {
  for (const char* family : {"mbart25", "mbart50", "m2m100", "nllb"}) {
    const auto lack = [&](const Languages& given) {
      return MessageOf([&] { SmallVocabulary(family, given)->RequireLanguages(); });
    };
    EXPECT_THAT(lack({}), HasSubstr("--source-language and --target-language"));
    EXPECT_THAT(lack({"en", ""}), AllOf(HasSubstr("--target"), Not(HasSubstr("--source"))));
    SmallVocabulary(family, {"en", "de"})->RequireLanguages();
    EXPECT_TRUE(SmallVocabulary(family, {"en", "de"})->translates());
    EXPECT_FALSE(SmallVocabulary(family, {"de", "deu"})->translates());
  }
  for (const std::string family : {"bart", "marian", "marian_multi", "madlad"}) {
    SmallVocabulary(family)->RequireLanguages();
    EXPECT_EQ(SmallVocabulary(family)->translates(), family != "bart");
  }
}

TEST(Languages, AreGivenByTheFlagOrTheTextButNotBoth) {
  for (const auto& [family, tagged, mistagged] :
       {LanguageCase{"marian_multi", ">>fra<< Hello", ">>fre<< Hello"},
        {"madlad", "<2fr> Hello", "<2fre> Hello"}}) {
    const auto untold = SmallVocabulary(family), told = SmallVocabulary(family, {"", "fr"});
    const auto objection = [](const Vocabulary& vocabulary, std::string_view source) {
      return MessageOf([&] { vocabulary.RequireLanguageIn(source); });
    };
    untold->RequireLanguageIn(tagged);
    told->RequireLanguageIn("Hello");
    EXPECT_EQ(FramedSource(*untold, tagged), FramedSource(*told, "Hello"));
    EXPECT_THAT(objection(*untold, "Hello"), HasSubstr("Give --target-language"));
    EXPECT_THAT(objection(*untold, mistagged), HasSubstr("no such tag. Did you mean"));
    EXPECT_THAT(objection(*told, tagged), HasSubstr("Leave one of them out"));
  }
  SmallVocabulary("marian")->RequireLanguageIn("Hello");
}

TEST(Languages, CanBeAdded) {
  const LanguageCase cases[] = {{"nllb", "myv_Cyrl", "myv_Cyrl"},   {"mbart25", "myv_XX", "myv_XX"},
                                {"mbart50", "myv_XX", "myv_XX"},    {"m2m100", "myv", "__myv__"},
                                {"marian_multi", "MYV", ">>myv<<"}, {"madlad", "myv", "<2myv>"}};
  for (const auto& [family, typed, expected] : cases) {
    const auto before = SmallVocabulary(family);
    VocabularySpec spec = WithLanguage(SmallTokenizer(family), typed);
    spec.languages = {family == std::string("marian_multi") ? "en" : "myv", "myv"};
    const TempDir folder;
    WriteAnyTokenizer(folder.path(), spec);
    std::vector<int32_t> ids = before->language_ids();
    ids.push_back(before->size());
    for (const VocabularySpec& one : {spec, ReadFamily(family, folder.path())}) {
      const auto after = MakeVocabulary(one, family);
      EXPECT_EQ(after->languages().target, expected);
      EXPECT_EQ(after->language_ids(), ids);
      EXPECT_EQ(std::ranges::count(FramedSource(*after, "the"), before->size()), 1) << family;
    }
    const std::string again = expected;
    EXPECT_THAT(MessageOf([&] { WithLanguage(spec, again); }), HasSubstr("already has"));
  }
  EXPECT_EQ(SmallVocabulary("nllb")->language_ids().size(), 202);
  EXPECT_THAT(SmallVocabulary("marian_multi")->language_ids(), ElementsAre(2, 3, 4, 5, 6));
  EXPECT_THAT(SmallVocabulary("bart")->language_ids(), IsEmpty());
  for (const char* name : {"nllb", "marian_multi"})
    EXPECT_THAT(SmallVocabulary(name)->language_range().targets, ::testing::Contains("fr")) << name;
  EXPECT_THAT(SmallVocabulary("marian_multi")->language_range().sources, ElementsAre("en"));
  EXPECT_THAT(MessageOf([] { WithLanguage(SmallTokenizer("nllb"), "myv"); }),
              HasSubstr("like eng_Latn"));
  for (const VocabularySpec& spec : {SmallTokenizer("marian"), ByteSpec()})
    EXPECT_THAT(MessageOf([&] { WithLanguage(spec, "myv"); }), HasSubstr("no language codes"));
}

TEST(Languages, AndSpecialIdsAreInTheFingerprintUnlessTheyAreThoseOfT5) {
  const auto fingerprint = [](const char* family, const Languages& languages) {
    return SmallVocabulary(family, languages)->fingerprint();
  };
  EXPECT_EQ(fingerprint("nllb", {"en", "de"}), fingerprint("nllb", {"eng_Latn", "German"}));
  EXPECT_NE(fingerprint("nllb", {"en", "de"}), fingerprint("nllb", {"de", "en"}));
  EXPECT_NE(fingerprint("madlad", {"", "de"}), fingerprint("madlad", {"", "fr"}));
  VocabularySpec spec = ByteSpec();
  EXPECT_EQ(MakeVocabulary(spec, "v")->fingerprint(), HashText("0 0"));
  spec.special.decoder_start = 1;
  EXPECT_NE(MakeVocabulary(spec, "v")->fingerprint(), HashText("0 0"));
}

}  // namespace
}  // namespace pentad::text
