#include <unistd.h>

#include <algorithm>

#include "app/config/configurables.h"
#include "app/config/settings.h"
#include "app/config/t5x_configurables.h"
#include "app/interchange/convert.h"
#include "app/loaded_model.h"
#include "app/native/prompt.h"
#include "app/native/validation.h"
#include "app/t5x/jobs.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "data/line_reader.h"
#include "metrics/bleu.h"
#include "metrics/chrf.h"

namespace pentad::cli {
namespace {

app::OpenOptions OpenOptionsOf(const Flags& flags) {
  return {.step = flags.step,
          .vocabulary = flags.vocabulary.empty() ? std::nullopt : std::optional(flags.vocabulary)};
}

// Without --model, the gin files must describe T5X's job, and no flag may describe ours.
void RequireT5xJob(const Flags& flags, const char* job) {
  if (!app::t5x::IsConfigured(flags.job, job))
    throw InputError("--model is required, unless gin files describe a T5X job");
  if (!flags.files.empty() || flags.input != "-" || flags.json || flags.step ||
      !flags.predictions.empty() || !flags.vocabulary.empty() || !flags.source_column.empty() ||
      !flags.target_column.empty() || flags.tokenizer != Flags().tokenizer) {
    throw InputError(
        "a T5X job takes its checkpoint, data and outputs from gin; those flags go with --model");
  }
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

void PrintScores(app::JsonLine json, const eval::Scores& scores,
                 const std::map<std::string, std::string>& signatures, bool as_json) {
  for (const auto& [name, score] : scores) {
    const auto signature = signatures.find(name);
    json.Number(name, score);
    if (signature != signatures.end()) json.Text(name + "_signature", signature->second);
    if (!as_json)
      PrintLine(fmt::format("{:<5} {:.4f}{}", name, score,
                            signature != signatures.end() ? "  " + signature->second : ""));
  }
  if (as_json) PrintLine(json);
}

}  // namespace

int RunInfer(const Flags& flags) {
  if (flags.model.empty()) {
    RequireT5xJob(flags, app::t5x::kInfer);
    app::t5x::Infer(flags.job);
    return 0;
  }
  data::LineReader reader(flags.input);
  const app::LoadedModel loaded = app::LoadModel(flags.model, OpenOptionsOf(flags), flags.job);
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

int RunEval(const Flags& flags) {
  if (flags.model.empty()) {
    RequireT5xJob(flags, app::t5x::kEvaluate);
    app::t5x::Evaluate(flags.job);
    return 0;
  }
  if (flags.files.empty()) throw InputError("--data is required. See 'pentad eval --help'.");
  const app::LoadedModel loaded = app::LoadModel(flags.model, OpenOptionsOf(flags), flags.job);
  const decode::GeneratorOptions options = app::ReadGeneratorOptions(loaded.config);
  const app::Prompt prompt(loaded.config);
  app::WarnOfUnusedSettings(loaded.config, loaded.stored);
  const auto pairs = prompt.ReadPairs(
      {{flags.files.begin(), flags.files.end()}, flags.source_column, flags.target_column});
  eval::EvalSet set{prompt.Scoring(), eval::ExamplesOf(pairs, *loaded.vocabulary, options.limits)};
  if (metrics::ParseTokenizer(flags.tokenizer) == metrics::Tokenizer::kIntl) {
    std::ranges::replace(set.task.metrics, std::string("bleu"), std::string("bleu_intl"));
  }
  std::optional<File> predictions;
  if (!flags.predictions.empty()) predictions = File::Create(flags.predictions);
  eval::Evaluation result =
      eval::Evaluator(*loaded.model, *loaded.vocabulary, *loaded.backend, {options}).Evaluate(set);
  if (predictions) predictions->Write(app::PredictionsText(set, result));

  decode::LimitReport report;
  int64_t targets_cut = 0;
  for (int64_t i = 0; i < std::ssize(pairs); ++i) {
    report.Add(result.translations.empty()
                   ? decode::Translation{{}, set.examples[i].cut.source_tokens}
                   : result.translations[i],
               i + 1);
    targets_cut += set.examples[i].cut.target_tokens;
  }
  report.Log(options.limits);
  if (targets_cut > 0) {
    LogWarning(
        "the loss leaves out {} target token(s) beyond the limit of {}. --max-length raises it.",
        WithCommas(targets_cut), options.limits.target);
  }
  if (!flags.json)
    PrintLine(fmt::format("{} examples, step {}, beam {}", pairs.size(), loaded.step,
                          options.search.beam));
  const bool intl = std::ranges::count(set.task.metrics, "bleu_intl") > 0;
  result.scores["loss"] = result.loss;
  PrintScores(
      app::JsonLine()
          .Integer("examples", std::ssize(pairs))
          .Integer("step", loaded.step)
          .Integer("beam", options.search.beam),
      result.scores,
      {{"bleu", metrics::CorpusBleu({""}, {{""}},
                                    intl ? metrics::Tokenizer::kIntl : metrics::Tokenizer::k13a)
                    .signature},
       {"chrf", metrics::CorpusChrf({""}, {{""}}).signature}},
      flags.json);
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
  const metrics::BleuScore bleu = metrics::CorpusBleu(hypotheses, references, tokenizer);
  const metrics::ChrfScore chrf = metrics::CorpusChrf(hypotheses, references);
  PrintScores(app::JsonLine().Integer("examples", std::ssize(hypotheses)),
              {{"bleu", bleu.score}, {"chrf", chrf.score}},
              {{"bleu", bleu.signature}, {"chrf", chrf.signature}}, flags.json);
  return 0;
}

int RunConvert(const Flags& flags) {
  using checkpoint::StoredFloat;
  app::ConvertModel(flags.model, OpenOptionsOf(flags), flags.output,
                    flags.format == "hf"    ? app::ModelFormat::kHf
                    : flags.format == "t5x" ? app::ModelFormat::kT5x
                                            : app::ModelFormat::kPentad,
                    flags.dtype == "bf16"  ? StoredFloat::kBf16
                    : flags.dtype == "f16" ? StoredFloat::kF16
                                           : StoredFloat::kF32);
  LogInfo("Wrote {}", flags.output);
  return 0;
}

}  // namespace pentad::cli
