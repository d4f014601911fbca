#include <fmt/ranges.h>

#include <sstream>

#include "base/error.h"
#include "base/log.h"
#include "base/parsing.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "cli/stats_command.h"
#include "data/demo_corpus.h"
#include "datasets/pairs.h"
#include "datasets/tfds.h"
#include "interchange/model_source.h"
#include "io/line_reader.h"

namespace pentad::cli {
namespace {

std::vector<int32_t> ParseIds(const std::string& line, const io::LineReader& reader) {
  std::vector<int32_t> ids;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (ids.emplace_back(ParseWholeNumber<int32_t>(word).value_or(-1)) < 0) {
      throw InputError("{}:{}: '{}' is not a token id. --decode takes numbers separated by spaces.",
                       reader.name(), reader.line_number(), word);
    }
  }
  return ids;
}

int RunDataShow(const settings::Request& request) {
  datasets::ForEachPair(
      request.Flags().data.Files().train,
      [](const std::string& source, const std::string& target, const io::RowPlace&) {
        PrintLine(jobs::JsonLine().Text("inputs", source).Text("targets", target));
      });
  return 0;
}

struct ImportFlags {
  std::string name, split;
  std::vector<std::string> files, columns;
  settings::Request request;
};

void DeclareDataImport(const Command& command, ImportFlags& flags) {
  command.Add("name", flags.name, "NAME:VERSION", "The data set").Required();
  command.Add("files", flags.files, "FILE...", "Tables or records, or a file for each column")
      .Required();
  command.Add("--split", flags.split, "S", "Such as train").Required();
  command.Add("--columns", flags.columns, "A,B", "Their names").SplitAtCommas().OneAtATime();
  AddFlags(command, flags.request, kTraining,
           {"--format", "--header", "--quotes", "--encoding", "--tfds_data_dir"});
}

int RunDataImport(const ImportFlags& flags) {
  const plan::Data data = flags.request.Flags().data;
  const std::filesystem::path folder = data.tfds_data_dir.empty()
                                           ? datasets::DefaultTfdsDataDir()
                                           : std::filesystem::path(data.tfds_data_dir);
  const int64_t records = datasets::ImportTfds({flags.name,
                                                folder,
                                                flags.split,
                                                flags.columns,
                                                {flags.files.begin(), flags.files.end()},
                                                data.reading});
  LogInfo("Wrote {} records as the split '{}' of {} in {}", WithCommas(records), flags.split,
          flags.name, folder.string());
  return 0;
}

struct DemoFlags {
  int64_t count = 100000;
  uint64_t seed = 0;
};

void DeclareDataDemo(const Command& command, DemoFlags& flags) {
  command.Add("--count", flags.count, "N", "How many").Between(1, 2000000);
  command.Add("--seed", flags.seed, "N", "Another seed gives other pairs");
}

int RunDataDemo(const DemoFlags& flags) {
  for (const auto& [source, target] : data::GenerateDemoPairs(flags.count, flags.seed)) {
    PrintLine(fmt::format("{}\t{}", source, target));
  }
  return 0;
}

struct TokenizeFlags {
  std::string vocabulary, input = "-";
  settings::Request request;
  bool decode = false, as_target = false;
};

void DeclareTokenize(const Command& command, TokenizeFlags& flags) {
  command.Add("--vocab", flags.vocabulary, "FILE|MODEL", "A SentencePiece model, or any MODEL")
      .Required();
  command.AddSwitch("--decode", flags.decode, "Read ids and print text");
  command.AddSwitch("--target", flags.as_target, "Encode as a target, which differs for Marian");
  command.Add("--input", flags.input, "FILE", "Instead of standard input");
  AddFlag(command, flags.request, kTraining, "--encoding");
}

int RunTokenize(const TokenizeFlags& flags) {
  if (flags.decode && flags.as_target)
    throw InputError("--decode always reads ids as a target's. Leave out --target.");
  const auto vocabulary = text::MakeVocabulary(
      interchange::OpenVocabulary(flags.vocabulary, settings::kFormat), flags.vocabulary);
  io::LineReader reader(flags.input, flags.request.Flags().data.reading.encoding);
  for (std::string line; reader.Next(line);) {
    PrintLine(flags.decode
                  ? vocabulary->Decode(ParseIds(line, reader))
                  : fmt::format("{}", fmt::join(flags.as_target ? vocabulary->EncodeTarget(line)
                                                                : vocabulary->Encode(line),
                                                " ")));
    if (!reader.Ready()) FlushOutput();
  }
  return 0;
}

}  // namespace

void AddDataCommands(const Command& root) {
  const Command data = root.AddCommand("data", "Look at data", "data show pairs.tsv");
  AddCommand(data, "show", "Print every example as it is read, in JSON Lines",
             "data show spa-eng.zip --source-column 2 --target-column 1", AddPairFiles,
             RunDataShow);
  AddCommand(
      data, "import", "Write one split of a TensorFlow Datasets folder",
      "data import wmt_t2t_translate/de-en:1.0.0 --split train --columns de,en train.de train.en",
      DeclareDataImport, RunDataImport);
  AddCommand(data, "demo", "Print generated Spanish-English pairs",
             "data demo --count 1000 > pairs.tsv", DeclareDataDemo, RunDataDemo);
  AddDataStats(data);
  AddCommand(root, "tokenize", "Turn lines into token ids, or back",
             "tokenize --vocab model --input spanish.txt", DeclareTokenize, RunTokenize);
}

}  // namespace pentad::cli
