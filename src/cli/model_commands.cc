#include <unistd.h>

#include "app/loaded_model.h"
#include "app/settings.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "data/line_reader.h"
#include "eval/evaluator.h"

namespace pentad::cli {
namespace {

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

void PrintScores(const metrics::BleuScore& bleu, const metrics::ChrfScore& chrf, JsonLine* json) {
  if (json != nullptr) {
    return json->Number("bleu", bleu.score)
        .Number("chrf", chrf.score)
        .Text("bleu_signature", bleu.signature)
        .Text("chrf_signature", chrf.signature)
        .Print();
  }
  PrintLine(fmt::format("BLEU  {:.4f}  {}", bleu.score, bleu.signature));
  PrintLine(fmt::format("chrF  {:.4f}  {}", chrf.score, chrf.signature));
}

}  // namespace

int RunInfer(const Flags& flags) {
  data::LineReader reader(flags.input);
  const app::LoadedModel loaded = app::LoadModel(flags.model, flags.step, flags.job);
  const decode::GeneratorOptions options = app::ReadGeneratorOptions(loaded.config);
  app::WarnOfUnusedSettings(loaded.config, loaded.stored);
  decode::Translator translator(*loaded.model, *loaded.vocabulary, *loaded.backend, options);
  if (flags.input == "-" && isatty(STDIN_FILENO) != 0) {
    LogInfo("Type a sentence and press Enter. Ctrl+D ends.");
  }

  constexpr int64_t kBatchesPerWindow = 16;
  decode::LimitReport report;
  int64_t line_number = 0;
  while (true) {
    const std::vector<std::string> lines =
        NextWindow(reader, kBatchesPerWindow * options.batch_size);
    if (lines.empty()) break;
    auto line = lines.begin();
    for (const decode::Translation& translation : translator.Translate(lines)) {
      report.Add(translation, ++line_number);
      if (flags.json) {
        JsonLine()
            .Text("inputs", *line++)
            .Text("prediction", translation.text)
            .Number("score", translation.score)
            .Integer("input_tokens_cut", translation.source_tokens_cut)
            .Flag("hit_length_limit", translation.hit_length_limit)
            .Print();
      } else {
        PrintLine(translation.text);
      }
    }
    FlushOutput();
  }
  report.Log(options.limits);
  return 0;
}

int RunEval(const Flags& flags) {
  const std::vector<data::TextPair> pairs = data::ReadPairs(
      {{flags.files.begin(), flags.files.end()}, flags.source_column, flags.target_column});
  const app::LoadedModel loaded = app::LoadModel(flags.model, flags.step, flags.job);
  const eval::EvalOptions options{app::ReadGeneratorOptions(loaded.config),
                                  metrics::ParseTokenizer(flags.tokenizer)};
  app::WarnOfUnusedSettings(loaded.config, loaded.stored);
  const eval::Evaluation result =
      eval::Evaluator(*loaded.model, *loaded.vocabulary, *loaded.backend, options).Evaluate(pairs);

  decode::LimitReport report;
  for (int64_t i = 0; i < std::ssize(pairs); ++i) report.Add(result.translations[i], i + 1);
  report.Log(options.decoding.limits);
  if (result.cuts.target_tokens > 0) {
    LogWarning(
        "the loss leaves out {} target token(s) beyond the limit of {}. --max-length raises it.",
        WithCommas(result.cuts.target_tokens), options.decoding.limits.target);
  }
  JsonLine json;
  json.Integer("examples", std::ssize(pairs))
      .Integer("step", loaded.step)
      .Integer("beam", options.decoding.search.beam)
      .Number("loss", result.loss);
  if (!flags.json) {
    PrintLine(fmt::format("{} examples, step {}, beam {}\nloss  {:.4f}", pairs.size(), loaded.step,
                          options.decoding.search.beam, result.loss));
  }
  PrintScores(result.bleu, result.chrf, flags.json ? &json : nullptr);
  return 0;
}

int RunMetrics(const Flags& flags) {
  const metrics::Tokenizer tokenizer = metrics::ParseTokenizer(flags.tokenizer);
  const metrics::Lines hypotheses = data::ReadLines(flags.hypotheses);
  std::vector<metrics::Lines> references;
  for (const std::string& path : flags.references) {
    if (references.emplace_back(data::ReadLines(path)).size() != hypotheses.size()) {
      throw InputError("{} has {} lines but {} has {}; they must match line for line",
                       flags.hypotheses, hypotheses.size(), path, references.back().size());
    }
  }
  if (hypotheses.empty())
    throw InputError("{} is empty, so there is nothing to score", flags.hypotheses);
  JsonLine json;
  json.Integer("examples", std::ssize(hypotheses));
  PrintScores(metrics::CorpusBleu(hypotheses, references, tokenizer),
              metrics::CorpusChrf(hypotheses, references), flags.json ? &json : nullptr);
  return 0;
}

}  // namespace pentad::cli
