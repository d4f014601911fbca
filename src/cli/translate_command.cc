#include <fmt/ranges.h>

#include "base/log.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "jobs/plans.h"

namespace pentad::cli {
namespace {

struct TranslateFlags {
  settings::Request request;
  jobs::TranslateOptions options;
  int64_t review = 10;
};

void DeclareTranslate(const Command& command, TranslateFlags& flags) {
  jobs::TranslateOptions& options = flags.options;
  command
      .Add("file", options.input, "FILE|DIR",
           "A document, a folder of them, or - for standard input.")
      .Required();
  command.Add("--output", options.output, "FILE|DIR",
              "Instead of standard output. In a folder, files that are there already are kept.");
  command
      .Add("--glossary", options.glossary, "FILE...",
           "A table of terms, and the translations that they must get.")
      .Files(kMostFiles);
  command
      .Add("--reuse", options.reuse, "FILE...",
           "A translation memory, or any pairs, whose exact matches are taken as they are.")
      .Files(kMostFiles);
  command.Add("--source-column", options.source_column, "C",
              "The column or language of the sources in the glossary and the memory.");
  command.Add("--target-column", options.target_column, "C",
              "The column or language of the translations in the glossary and the memory.");
  command.Add("--format", options.format, "NAME",
              "If not as the name says: text, markdown, html, xliff, po, json, srt or vtt.");
  command.Add("--encoding", options.encoding, "NAME",
              "Of the document, if it is not UTF-8 and does not say: any name that iconv knows.");
  command
      .Add("--review", flags.review, "N",
           "List up to this many segments that need review. The default is 10.")
      .Between(0, INT32_MAX);
  AddFlags(command, flags.request, kInferring,
           {"--model",
            "--step",
            "--vocab",
            "--adapter",
            "--any-base",
            "--template",
            "--sentences",
            "--source-language",
            "--target-language",
            "--beam",
            "--length-penalty",
            "--batch-size",
            "--no-repeat-ngram",
            "--repetition-penalty",
            "--ban",
            "--backend",
            "--threads",
            "--plugin",
            "--devices",
            "--precision",
            "--quantize",
            "--model-parallel"});
  AddGinFlags(command, flags.request);
}

void LogReport(const jobs::TranslateReport& report, int64_t most) {
  LogInfo("Translated {} segment(s){} in {} file(s).{}", WithCommas(report.translated),
          report.reused > 0 ? fmt::format(" and reused {}", WithCommas(report.reused)) : "",
          WithCommas(report.files),
          report.files_done_before > 0
              ? fmt::format(" {} file(s) were done already.", WithCommas(report.files_done_before))
              : "");
  if (report.doubts.empty()) return;
  const int64_t shown = std::min(most, std::ssize(report.doubts));
  LogInfo("{} segment(s) need review{}", WithCommas(std::ssize(report.doubts)),
          shown == 0                          ? "."
          : shown < std::ssize(report.doubts) ? fmt::format(". The worst {}:", shown)
                                              : ":");
  for (const jobs::TranslateReport::Doubt& doubt : std::span(report.doubts).first(shown)) {
    LogInfo("{}:{}: {}", doubt.file, doubt.line, fmt::join(doubt.flags, ", "));
    if (LogMayQuoteData())
      LogInfo("    {:.200?}\n      -> {:.200?}", doubt.source, doubt.translation);
  }
}

int RunTranslate(const TranslateFlags& flags) {
  const jobs::TranslateReport report =
      jobs::Translate({settings::ReadPlan(flags.request, kInferring), flags.options}, Print);
  FlushOutput();
  LogReport(report, flags.review);
  if (report.failures.empty()) return 0;
  throw InputError("{} file(s) could not be translated. The first: {}",
                   WithCommas(std::ssize(report.failures)), report.failures[0]);
}

}  // namespace

void AddTranslate(const Command& root) {
  AddCommand(root, "translate", "Translate a document, or a folder of them, and keep its markup",
             "translate guide.md --model t5-small --target-language de --output guide.de.md",
             DeclareTranslate, RunTranslate);
}

}  // namespace pentad::cli
