#include <fmt/ranges.h>

#include <charconv>
#include <sstream>

#include "app/interchange/model_source.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "data/demo_corpus.h"
#include "data/line_reader.h"
#include "data/pair_reader.h"
#include "data/records/tfds.h"
#include "data/records/tfds_import.h"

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
    PrintLine(app::JsonLine().Text("inputs", source).Text("targets", target));
  }
  return 0;
}

int RunDataImport(const Flags& flags) {
  const std::filesystem::path folder =
      flags.job.tfds_data_dir.empty() ? data::DefaultTfdsDataDir() : flags.job.tfds_data_dir;
  const int64_t records = data::ImportTfds(
      {flags.name, folder, flags.split, flags.columns, {flags.files.begin(), flags.files.end()}});
  LogInfo("Wrote {} records as the split '{}' of {} in {}", WithCommas(records), flags.split,
          flags.name, folder.string());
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
      text::MakeVocabulary(app::OpenVocabulary(flags.vocabulary), flags.vocabulary);
  data::LineReader reader(flags.input);
  for (std::string line; reader.Next(line);) {
    PrintLine(flags.decode ? vocabulary->Decode(ParseIds(line, reader))
                           : fmt::format("{}", fmt::join(vocabulary->Encode(line), " ")));
    if (!reader.Ready()) FlushOutput();
  }
  return 0;
}

}  // namespace pentad::cli
