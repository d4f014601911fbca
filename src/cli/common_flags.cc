#include "cli/common_flags.h"

#include "app/t5x/jobs.h"
#include "base/error.h"

namespace pentad::cli {

void AddSugar(const Command& command, std::span<const Sugar> sugars, app::JobOptions& job) {
  for (const Sugar& sugar : sugars) {
    const auto bind = [&job, &sugar](const Command::Words& words) {
      job.bindings.push_back({BindingFor(sugar, words), sugar.flag});
    };
    if (sugar.kind == Sugar::kSwitch) {
      command.AddSwitch(
          sugar.flag, [bind] { bind({}); }, sugar.help);
      continue;
    }
    Option option = command.AddCallback(sugar.flag, bind, sugar.placeholder, sugar.help);
    if (sugar.kind == Sugar::kWords) option.SplitAtCommas();
    if (sugar.kind == Sugar::kFiles) option.Files(kMostFiles);
  }
}

void AddJobFlags(const Command& command, app::JobOptions& job) {
  command.Add("--gin_file", job.gin_files, "FILE", "A gin file; may be repeated").OneAtATime();
  const auto bind = [&job](const Command::Words& texts) {
    for (const std::string& text : texts) {
      job.bindings.push_back({text, "--gin." + text.substr(0, text.find_first_of(" ="))});
    }
  };
  command.AddCallback("--gin_bindings", bind, "NAME=V", "A gin binding, also written --gin.NAME=V")
      .OneAtATime();
  command.Add("--gin_search_paths", job.gin_search_paths, "A,B", "Folders to look for gin files in")
      .OneAtATime()
      .SplitAtCommas();
  AddTfdsFolder(command, job.tfds_data_dir);
  command.Add("--backend", job.backend, "NAME", "cpu, or reference (slow and exact)");
  command.Add("--threads", job.threads, "N", "By default, every core that may be used")
      .Between(1, 4096);
  command
      .Add("--profile", job.profile, "[FILE]",
           "Show where the time goes, and write a trace for Perfetto")
      .WithImplicitValue("pentad-trace.json");
}

void AddQuantize(const Command& command, std::string& quantize) {
  command.Add("--quantize", quantize, "TYPE", "int8, for faster decoding in less memory")
      .Among({"int8"});
}

void AddPreset(const Command& command, app::JobOptions& job) {
  command.AddCallback(
      "--preset", [&job](const Command::Words& words) { job.preset = words[0]; }, "NAME",
      "Such as transformer-base or t5-1.1-small");
}

void AddTfdsFolder(const Command& command, std::filesystem::path& folder) {
  command.Add("--tfds_data_dir", folder, "DIR",
              "By default, $TFDS_DATA_DIR or ~/tensorflow_datasets");
}

Option ModelChoice::Declare(const Command& command, const char* name) {
  const Option option = command.Add(name, location, "MODEL",
                                    "A Pentad, Hugging Face or T5X folder, or a Hugging Face name");
  command.Add("--step", step, "N", "Use this checkpoint, not the best");
  command.Add("--vocab", vocabulary, "FILE", "For a T5X checkpoint with an unusual vocabulary");
  return option;
}

app::OpenOptions ModelChoice::open_options() const {
  return {.step = step,
          .vocabulary = vocabulary.empty() ? std::nullopt : std::optional(vocabulary)};
}

void RequireT5xJob(const app::JobOptions& job, const char* name, const ModelChoice& model,
                   bool has_own_flags) {
  if (!app::t5x::IsConfigured(job, name)) {
    throw InputError("--model is required, unless gin files describe a T5X job");
  }
  if (has_own_flags || model.step || !model.vocabulary.empty()) {
    throw InputError(
        "a T5X job takes its checkpoint, data and outputs from gin; those flags go with --model");
  }
}

}  // namespace pentad::cli
