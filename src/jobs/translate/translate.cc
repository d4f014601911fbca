#include "jobs/translate/translate.h"

#include <algorithm>

#include "base/log.h"
#include "base/output.h"
#include "base/parsing.h"
#include "base/system.h"
#include "base/wording.h"
#include "documents/document_file.h"

namespace pentad::jobs {
namespace {

namespace fs = std::filesystem;

struct Task {
  fs::path input, output;
  double weight = 1;  // Its share of the work, roughly.
};

bool IsFolder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

// The documents under a folder that have no translation yet.
std::vector<Task> TasksInFolder(const TranslateOptions& options, TranslateReport& report) {
  if (options.output.empty() || options.output == "-" || IsOrdinaryFile(options.output))
    throw InputError("{} is a folder, so --output must name one too.", options.input.string());
  const fs::path from = WhereLinksLead(options.input / ""),
                 to = WhereLinksLead(options.output / "");
  if (!to.lexically_relative(from).string().starts_with(".."))
    throw InputError(
        "--output lies within {}, so the translations would be taken for documents. Give a folder beside it.",
        options.input.string());
  const documents::DocumentFormat* const chosen =
      options.format.empty() ? nullptr : &documents::FormatCalled(options.format);
  std::vector<Task> tasks;
  int64_t others = 0;
  for (auto entry = fs::recursive_directory_iterator(options.input);
       entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) entry.disable_recursion_pending();
    if (path.filename().string().starts_with('.') || !IsOrdinaryFile(path)) continue;
    const documents::DocumentFormat* const format = documents::FormatOf(path);
    fs::path output = options.output / path.lexically_relative(options.input);
    if (io::FormatExtension(path) != AsciiLower(path.extension().string()))
      output.replace_extension();
    if (io::FormatExtension(path) == ".pot" && !IsPresent(fs::path(path).replace_extension(".po")))
      output.replace_extension(".po");
    if (format == nullptr || (chosen != nullptr && chosen != format)) {
      ++others;
    } else if (!IsPresent(output)) {
      tasks.push_back({path, output, static_cast<double>(fs::file_size(path)) + 1});
    } else {
      ++report.files_done_before;
      // Somebody may have corrected it since, so it is never replaced unasked.
      if (fs::last_write_time(output) < fs::last_write_time(path))
        LogWarning("{} has changed since it was translated. Remove {} to translate it again.",
                   path.string(), output.string());
    }
  }
  if (tasks.empty() && report.files_done_before == 0)
    throw InputError("there is no document to translate in {}.", options.input.string());
  if (others > 0) LogInfo("Passing over {} file(s) of other formats.", WithCommas(others));
  std::ranges::sort(tasks, {}, &Task::input);
  return tasks;
}

std::vector<Task> TasksOf(const TranslateOptions& options, TranslateReport& report) {
  if (IsFolder(options.input)) return TasksInFolder(options, report);
  if (options.input != "-") io::ExpandInputs({options.input});
  if (IsFolder(options.output)) {
    const fs::path output = options.output / options.input.filename();
    if (!IsPresent(output)) return {{options.input, output}};
    ++report.files_done_before;
    return {};
  }
  return {{options.input, options.output == "-" ? "" : options.output}};
}

class ProgressBar {
 public:
  explicit ProgressBar(double total) : total_(total) {}
  ~ProgressBar() { SetStatusLine(""); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void Show(double done, const fs::path& file) const {
    constexpr size_t kWidth = 24;
    if (TerminalColumns(stderr) == 0) return;
    const double share = done / total_, seconds = MonotonicSeconds() - start_;
    const std::string left = share > 0 ? DurationText(seconds / share - seconds) + " left  " : "";
    SetStatusLine(fmt::format("[{:<{}}] {:3.0f}%  {}{}",
                              std::string(static_cast<size_t>(share * kWidth), '='), kWidth,
                              100 * share, left, file.filename().string()));
  }

 private:
  const double total_, start_ = MonotonicSeconds();
};

void Run(const std::vector<Task>& tasks, DocumentTranslator& translator,
         const TranslateOptions& options, const std::function<void(std::string_view)>& print,
         TranslateReport& report) {
  double total = 0, done = 0;
  for (const Task& task : tasks) total += task.weight;
  const ProgressBar bar(total);
  for (const Task& task : tasks) {
    bar.Show(done, task.input);
    try {
      const documents::DocumentFile file(
          task.input, {options.format, options.encoding, translator.target_language()});
      if (IsFolder(options.input)) MakeDirectories(task.output.parent_path());
      std::optional<OutputFile> output;
      if (!task.output.empty()) output.emplace(task.output);
      // What the file cannot do without is asked for before the work.
      documents::Replacements trial;
      for (const documents::Segment& segment : file.document().segments())
        trial.emplace(trial.size(), documents::Replacement{segment.text});
      file.document().With(trial);
      const std::string bytes =
          file.With(translator.Translate(file.document(), report, [&](double share) {
            bar.Show(done + share * task.weight, task.input);
          }));
      output ? output->Write(bytes) : print(bytes);
      ++report.files;
    } catch (const InputError& error) {
      if (!IsFolder(options.input)) throw;
      LogWarning("{}", report.failures.emplace_back(error.what()));
    }
    done += task.weight;
  }
  std::ranges::stable_sort(report.doubts, {}, [](const TranslateReport::Doubt& doubt) {
    return std::tuple(doubt.flags[0] != "untranslated", -std::ssize(doubt.flags), doubt.score);
  });
}

}  // namespace

TranslateReport TranslateFiles(DocumentTranslator& translator, const TranslateOptions& options,
                               const std::function<void(std::string_view)>& print) {
  TranslateReport report;
  Run(TasksOf(options, report), translator, options, print, report);
  return report;
}

TranslateReport Translate(const TranslatePlan& plan,
                          const std::function<void(std::string_view)>& print) {
  // A missing file is reported before a large model is loaded.
  TranslateReport report;
  const std::vector<Task> tasks = TasksOf(plan, report);
  if (tasks.empty()) return report;
  // The languages may be the document's alone, and mean nothing to the model.
  plan::Plan for_model = plan;
  for_model.over = [&](plan::Settings under) {
    const text::Languages own = under.vocabulary.languages;
    plan::Settings settings = plan.over(std::move(under));
    settings.vocabulary.languages = own;
    return settings;
  };
  const LoadedModel loaded(for_model, {.leaves_search_open = true});
  const plan::Settings settings = plan.over(loaded.settings);
  settings.RequireEffects(kInferring);
  DocumentTranslator translator(loaded, settings, plan);
  Run(tasks, translator, plan, print, report);
  return report;
}

}  // namespace pentad::jobs
