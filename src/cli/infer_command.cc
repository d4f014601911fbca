#include <unistd.h>
#include <algorithm>
#include "app/config/configurables.h"
#include "app/config/settings.h"
#include "app/config/t5x_configurables.h"
#include "app/loaded_model.h"
#include "app/native/prompt.h"
#include "app/t5x/jobs.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "data/line_reader.h"
#include "decode/translator.h"

namespace pentad::cli {
namespace {

struct InferFlags {
  app::JobOptions job;
  ModelChoice model;
  std::string input = "-";
  bool json = false;
};

void DeclareInfer(const Command& command, InferFlags& flags) {
  flags.model.Declare(command, "--model");
  command.Add("--input", flags.input, "FILE", "Instead of standard input");
  command.AddSwitch("--json", flags.json, "Print JSON Lines");
  AddSugar(command, kInferFlags, flags.job);
  AddSugar(command, kDecodingFlags, flags.job);
  AddJobFlags(command, flags.job);
}

// Takes the lines that have arrived, so a file goes in large batches and a person or a program that
// waits for each answer gets it at once.
std::vector<std::string> NextWindow(data::LineReader& reader, int64_t most_lines) {
  std::vector<std::string> lines;
  for (std::string line;
       std::ssize(lines) < most_lines && (lines.empty() || reader.Ready()) && reader.Next(line);) {
    lines.push_back(line);
  }
  return lines;
}

void PrintTranslation(const std::string& input, decode::Translation translation, int64_t n_best,
                      bool json) {
  translation.outputs.resize(std::min(std::ssize(translation.outputs), n_best));
  std::vector<std::string> texts;
  std::vector<double> scores;
  std::string line;
  for (auto& [text, score] : translation.outputs) {
    texts.push_back(text);
    scores.push_back(score);
    std::ranges::replace_if(
        text, [&](char c) { return c == '\n' || c == '\r' || (c == '\t' && n_best > 1); }, ' ');
    line += (texts.size() > 1 ? "\t" : "") + text;
  }
  if (!json) return PrintLine(line);
  app::JsonLine object;
  object.Text("inputs", input).Text("prediction", texts[0]).Number("score", scores[0]);
  if (n_best > 1) object.Texts("predictions", texts).Numbers("scores", scores);
  PrintLine(object.Integer("input_tokens_cut", translation.source_tokens_cut)
                .Flag("hit_length_limit", translation.hit_length_limit));
}

int RunInfer(const InferFlags& flags) {
  if (flags.model.location.empty()) {
    RequireT5xJob(flags.job, app::t5x::kInfer, flags.model, flags.input != "-" || flags.json);
    app::t5x::Infer(flags.job);
    return 0;
  }
  data::LineReader reader(flags.input);
  const app::LoadedModel loaded =
      app::LoadModel(flags.model.location, flags.model.open_options(), flags.job);
  const decode::GeneratorOptions options = app::ReadGeneratorOptions(loaded.config);
  const auto n_best = loaded.config.ArgumentsOf(app::kDecoding).Get<int64_t>("n_best");
  const app::Prompt prompt(loaded.config);
  app::WarnOfUnusedSettings(loaded.config, loaded.stored);
  prompt.LogLineFormat();
  decode::Translator translator(*loaded.model, *loaded.vocabulary, *loaded.backend, options);
  if (flags.input == "-" && isatty(STDIN_FILENO) != 0)
    LogInfo("Type a sentence and press Enter. Ctrl+D ends.");

  constexpr int64_t kBatchesPerWindow = 16;
  decode::LimitReport report;
  for (int64_t done = 0;;) {
    const std::vector<std::string> lines =
        NextWindow(reader, kBatchesPerWindow * options.batch_size);
    if (lines.empty()) break;
    std::vector<std::string> inputs;
    for (const std::string& line : lines) {
      inputs.push_back(prompt.InputFor(
          line, fmt::format("{}:{}", reader.name(), done + std::ssize(inputs) + 1)));
    }
    auto line = lines.begin();
    for (const decode::Translation& translation : translator.Translate(inputs, done)) {
      report.Add(translation, ++done);
      PrintTranslation(*line++, translation, n_best, flags.json);
    }
    FlushOutput();
  }
  report.Log(options.limits);
  return 0;
}

}  // namespace

void AddInfer(const Command& root) {
  AddCommand(root, "infer", "Translate: one line out for each line in",
             "infer --model model --input spanish.txt", DeclareInfer, RunInfer);
}

}  // namespace pentad::cli
