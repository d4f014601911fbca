// Answers the tests of tokenizers in this folder, which compare the result with transformers'.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "text/coverage.h"
#include "text/hf_tokenizer.h"
#include "text/small_tokenizers.h"
#include "text/vocabulary_spec.h"
#include "text/vocabulary_trainer.h"

namespace pentad::text {
namespace {

using nlohmann::json;

json AnswerForFamily(const json& request, const std::filesystem::path& written) {
  const std::vector<std::string> texts = request["texts"];
  VocabularySpec spec = ReadFamily(request["family"], request["folder"].get<std::string>());
  for (const json& token : request.value("added", json())) spec.added_tokens.push_back(token);
  if (request.contains("new_language")) spec = WithLanguage(spec, request["new_language"]);
  if (request.value("cover", false)) spec = Cover(spec, texts, texts, "v").spec;
  spec.languages = {request.value("source", ""), request.value("target", "")};
  WriteAnyTokenizer(written, spec);
  const auto vocabulary = MakeVocabulary(spec, "v");
  json answer = {{"size", vocabulary->size()}};
  for (const std::string& text : texts) {
    const std::vector<int32_t> target = vocabulary->EncodeTarget(text);
    answer["sources"].push_back(FramedSource(*vocabulary, text));
    answer["targets"].push_back(target);
    answer["decoded"].push_back(vocabulary->Decode(target));
  }
  return answer;
}

json AnswerForT5(const json& request, const std::filesystem::path& written) {
  VocabularySpec spec;
  if (request.contains("folder")) {
    spec = ReadHfTokenizer(request["folder"].get<std::string>());
  } else {
    const std::vector<std::string> corpus = request["corpus"];
    spec.model = TrainSentencePiece(
        std::vector<std::string_view>(corpus.begin(), corpus.end()),
        {request["size"], request["bpe"] ? PieceModel::kBpe : PieceModel::kUnigram});
  }
  spec.extra_ids += request.value("extra_ids", 0);
  for (const json& token : request.value("added", json())) spec.added_tokens.push_back(token);
  if (request.value("cover", false))
    spec = Cover(spec, {}, request["texts"].get<std::vector<std::string>>(), "v").spec;
  WriteHfTokenizer(written, spec);
  const auto vocabulary = MakeVocabulary(spec, "v");
  json answer;
  for (const json& text : request["texts"]) {
    const std::vector<int32_t> ids = vocabulary->Encode(text.get<std::string>());
    answer["ids"].push_back(ids);
    answer["decoded"].push_back(vocabulary->Decode(ids));
  }
  return answer;
}

void Answer(const std::filesystem::path& path) {
  const json request = json::parse(ReadFile(path));
  const auto answer = request.contains("family") ? AnswerForFamily : AnswerForT5;
  WriteFileAtomically(path.parent_path() / "answer.json",
                      answer(request, path.parent_path() / "written").dump());
}

}  // namespace
}  // namespace pentad::text

int main(int count, char** words) try {
  if (count != 2) throw pentad::InputError("give the file of one request");
  pentad::text::Answer(words[1]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
