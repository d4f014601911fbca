// Answers a request of test_tokenizers.py, which compares the result with transformers'.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "text/coverage.h"
#include "text/hf_tokenizer.h"
#include "text/vocabulary_spec.h"
#include "text/vocabulary_trainer.h"

namespace pentad::text {
namespace {

using nlohmann::json;

void Answer(const std::filesystem::path& path) {
  const json request = json::parse(ReadFile(path));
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
  const std::filesystem::path out = path.parent_path();
  WriteHfTokenizer(out / "written", spec);
  const auto vocabulary = MakeVocabulary(spec, "v");
  json answer;
  for (const json& text : request["texts"]) {
    const std::vector<int32_t> ids = vocabulary->Encode(text.get<std::string>());
    answer["ids"].push_back(ids);
    answer["decoded"].push_back(vocabulary->Decode(ids));
  }
  WriteFileAtomically(out / "answer.json", answer.dump());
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
