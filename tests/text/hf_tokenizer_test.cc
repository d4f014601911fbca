#include "text/hf_tokenizer.h"

#include <nlohmann/json.hpp>

#include "text/coverage.h"
#include "text/piece_table.h"
#include "text/tokenizer_json.h"
#include "text/vocabularies.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::pentad::testing::MessageOf;
using ::pentad::testing::TempDir;
using ::testing::HasSubstr;

TEST(TokenizerJson, KeepsACharacterMapOfAnyLength) {
  const VocabularySpec spec = PieceSpec(SmallModel());
  PieceTable table = PiecesOf(spec, "small");
  std::string file;
  for (const auto& [bytes, base64] : {std::pair("f", "Zg=="), {"fo", "Zm8="}, {"foo", "Zm9v"}}) {
    table.settings.character_map = bytes;
    file = FormatTokenizerJson(table, AppendedTokens(spec, table, "small"), spec.special);
    EXPECT_THAT(file, ::testing::HasSubstr(fmt::format(R"("precompiled_charsmap":"{}")", base64)));
    EXPECT_EQ(ParseTokenizerJson(file, "file").settings.character_map, bytes);
  }
  file.replace(file.find("Zm9v"), 4, "Z!==");
  EXPECT_THROW(ParseTokenizerJson(file, "file"), InputError);
}

TEST(HfTokenizer, ReadsWhatItWroteWithOrWithoutTheModelFile) {
  std::vector<VocabularySpec> specs = {
      PieceSpec(SmallModel()), ByteSpec(), PieceSpec(SmallModel(), 3, {"\n", "{"}),
      ByteSpec(2, {"<b>"}), PieceSpec(SmallModel(PieceModel::kBpe), 2, {"我"})};
  if (fs::exists(testing::T5VocabularyFile())) specs.push_back(PieceSpec(T5Model(), 100));
  const char* text = "the  cats ｍat {\n<extra_id_1>. 我 <b>?";
  const TempDir folder;
  for (const VocabularySpec& spec : specs) {
    WriteHfTokenizer(folder.path(), spec);
    const VocabularySpec whole = ReadHfTokenizer(folder.path());
    EXPECT_TRUE(whole.model == spec.model);
    fs::remove(folder.path() / "spiece.model");
    for (const VocabularySpec& read : {whole, ReadHfTokenizer(folder.path())}) {
      EXPECT_TRUE(SameVocabulary(read, spec));
      EXPECT_EQ(MakeVocabulary(read, "read")->Encode(text),
                MakeVocabulary(spec, "v")->Encode(text));
    }
  }
}

TEST(HfTokenizer, ReadsOlderLayouts) {
  const TempDir folder;
  const std::string model = SmallModel();
  const auto reads_as = [&](const VocabularySpec& spec) {
    return SameVocabulary(ReadHfTokenizer(folder.path()), spec);
  };
  folder.Write("spiece.model", model);
  EXPECT_TRUE(reads_as(PieceSpec(model, 100)));
  const auto vocabulary = MakeVocabulary(ReadHfTokenizer(folder.path()), "v");
  EXPECT_EQ(vocabulary->Decode(vocabulary->Encode("the X cat")), "the <unk> cat");

  folder.Write("tokenizer_config.json",
               R"({"extra_ids": 2, "additional_special_tokens": ["<x>"]})");
  folder.Write("added_tokens.json", json{{"{", vocabulary->size() - 98}}.dump());
  EXPECT_TRUE(reads_as(PieceSpec(model, 2, {"{", "<x>"})));

  // mT5 holds its sentinels.
  fs::remove(folder.path() / "added_tokens.json");
  folder.Write("spiece.model", model + EncodePieces({{"▁<extra_id_1>"}, {"▁<extra_id_0>"}}));
  folder.Write("tokenizer_config.json", R"({"extra_ids": 0})");
  EXPECT_TRUE(reads_as(PieceSpec(model, 2)));

  folder.Write("tokenizer_config.json",
               R"({"tokenizer_class": "ByT5Tokenizer", "extra_ids": 125})");
  EXPECT_TRUE(reads_as(ByteSpec()));
  folder.Write("added_tokens.json", R"({"<b>": 384})");
  const auto bytes = MakeVocabulary(ReadHfTokenizer(folder.path()), "v");
  EXPECT_EQ(bytes->Encode("<b>"), std::vector{384});
  EXPECT_EQ(bytes->SentinelId(0), 258);
}

TEST(HfTokenizer, ExplainsWhatItCannotRead) {
  const TempDir folder;
  const auto message = [&] { return MessageOf([&] { ReadHfTokenizer(folder.path()); }); };
  EXPECT_THAT(message(), HasSubstr("neither spiece.model nor tokenizer.json"));
  const std::pair<const char*, const char*> cases[] = {
      {R"({"model": )", "tokenizer.json is damaged"},
      {R"({"model": {"vocab": {"a": 7}, "merges": []}})", "the id 7 is repeated or out of range"},
      {R"({"model": {"type": "WordPiece"}})", "has a WordPiece model"},
      {R"({"model": {"vocab": []}, "normalizer": {"type": "Lowercase"}})", "normalizer Lowercase"},
      {R"({"model": {"vocab": []}, "pre_tokenizer": {"type": "ByteLevel"}})", "ByteLevel"}};
  for (const auto& [contents, expected] : cases) {
    folder.Write("tokenizer.json", contents);
    EXPECT_THAT(message(), HasSubstr(expected));
  }
  WriteHfTokenizer(folder.path(), PieceSpec(SmallModel()));
  folder.Write("added_tokens.json", R"({"{": 900})");
  EXPECT_THAT(message(), HasSubstr("gives '{' the id 900"));
  folder.Write("tokenizer_config.json", R"({"extra_ids": "many"})");
  EXPECT_THAT(message(), HasSubstr("tokenizer_config.json is damaged"));
}

TEST(HfTokenizer, WritesNothingThatWouldGiveOtherIds) {
  const TempDir folder;
  const auto message = [&](const VocabularySpec& spec) {
    return MessageOf([&] { WriteHfTokenizer(folder.path(), spec); });
  };
  const std::string symbol = EncodePieces({{"<sep>", 0, Piece::Type::kUserDefined}});
  EXPECT_THAT(message(PieceSpec(SmallModel(PieceModel::kBpe) + symbol)), HasSubstr("'<sep>'"));
  EXPECT_THAT(message(ByteSpec(0, {"é"})), HasSubstr("for a byte"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace pentad::text
