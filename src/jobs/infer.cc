#include "jobs/infer.h"

#include "base/random.h"
#include "base/wording.h"
#include "comm/world.h"
#include "datasets/document_pairs.h"
#include "documents/document_file.h"
#include "io/file_patterns.h"

namespace pentad::jobs {
namespace {

// Line by line, their markup, keys and times would be translated too.
void RefuseDocuments(const io::Paths& files, const plan::Data& data) {
  if (!data.reading.format.empty() || !data.source_column.empty()) return;
  for (const std::filesystem::path& file : files) {
    const documents::DocumentFormat* const format = documents::FormatOf(file);
    if (format == nullptr || format->name == std::string_view("text") ||
        (format->name == std::string_view("json") &&
         !datasets::HoldsMessages(file, data.reading.encoding)))
      continue;
    throw InputError(
        "{} is {}, which infer would damage. Use: pentad translate {} --model MODEL --output FILE\n"
        "To take each line as an input all the same, give --format lines.",
        file.string(), format->title, QuotedForShell(file.string()));
  }
}

}  // namespace

ResumableOutput::Settings SettingsOfResults(const LoadedModel& loaded) {
  const plan::Settings& own = loaded.settings;
  std::error_code ignored;
  ResumableOutput::Settings settings = {
      {"weights", loaded.fingerprint},
      {"vocabulary", fmt::format("{:016x}", loaded.vocabulary->fingerprint())},
      {ResumableOutput::kFirstFormatsModel,
       std::filesystem::weakly_canonical(loaded.origins[0], ignored)},
      {"step", std::to_string(loaded.step)}};
  for (const Field& field : own.ListFields()) {
    const bool counts = field.group == "Decoding" ? field.member != &own.decoding.batch_size &&
                                                        field.member != &own.decoding.draft
                                                  : field.role == About::kOfMeaning;
    if (counts)
      settings[field.name] +=
          field.role != About::kOfMeaning || field.idle == nullptr ? Spelled(field.get()) : "";
  }
  std::erase_if(settings, [](const auto& entry) { return entry.second.empty(); });
  settings["output_limit"] = std::to_string(own.Generation().limits.target);
  settings["cutting"] = Spelled(own.AllowsCuts());
  if (own.AllowsCuts()) settings["max_source_length"] = Spelled(own.data.limits.source);
  return settings;
}

void Infer(const InferPlan& plan, const std::function<void(std::string_view)>& print) {
  if (ModelsNamedBy(plan.asked).size() > 1)
    throw InputError("inference takes one checkpoint, but RestoreCheckpointConfig names several");
  InferOptions options = plan;
  if (plan.asked.t5x && options.input.empty()) {
    if (options != InferOptions() || !plan.asked.data.source_column.empty())
      throw InputError(
          "a T5X job writes its tasks' results to its output_dir. --output, --json and the flags for columns go with --input.");
    const LoadedModel loaded(plan, {.with_fingerprint = true});
    return InferTasks(loaded, loaded.settings.t5x.value());
  }
  if (options.input.empty()) options.input = {"-"};
  // A missing file is reported before a large model is loaded.
  if (comm::World().is_leader()) RefuseDocuments(io::ExpandInputs(options.input), plan.asked.data);
  InferRows(LoadedModel(plan, {.with_fingerprint = options.has_output_file()}), options, print);
}

}  // namespace pentad::jobs
