#include <fmt/ranges.h>

#include <charconv>
#include <sstream>

#include "app/corpus.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "data/demo_corpus.h"
#include "data/line_reader.h"
#include "data/pair_reader.h"

namespace pentad::cli {
namespace {

std::vector<int32_t> ParseIds(const std::string& line, const data::LineReader& reader) {
  std::vector<int32_t> ids;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, ids.emplace_back());
    if (error != std::errc() || stop != end || ids.back() < 0) {
      throw InputError("{}:{}: '{}' is not a token id. --decode takes numbers separated by spaces.",
                       reader.name(), reader.line_number(), word);
    }
  }
  return ids;
}

}  // namespace

int RunDataShow(const Flags& flags) {
  for (const auto& [source, target] : data::ReadPairs(
           {{flags.files.begin(), flags.files.end()}, flags.source_column, flags.target_column})) {
    JsonLine().Text("inputs", source).Text("targets", target).Print();
  }
  return 0;
}

int RunDataDemo(const Flags& flags) {
  for (const auto& [source, target] : data::GenerateDemoPairs(flags.count, flags.seed)) {
    PrintLine(fmt::format("{}\t{}", source, target));
  }
  return 0;
}

int RunTokenize(const Flags& flags) {
  const auto vocabulary =
      text::LoadSentencePiece(app::ReadVocabularyBytes(flags.vocabulary), flags.vocabulary);
  data::LineReader reader(flags.input);
  for (std::string line; reader.Next(line);) {
    PrintLine(flags.decode ? vocabulary->Decode(ParseIds(line, reader))
                           : fmt::format("{}", fmt::join(vocabulary->Encode(line), " ")));
    if (!reader.Ready()) FlushOutput();
  }
  return 0;
}

}  // namespace pentad::cli
