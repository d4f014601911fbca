#include "cli/common_flags.h"

#include "app/t5x/jobs.h"
#include "base/error.h"
#include "comm/job.h"

namespace pentad::cli {

void AddSugar(const Command& command, std::span<const sugar::Sugar> sugars, app::JobOptions& job) {
  for (const sugar::Sugar& one : sugars) {
    const auto bind = [&job, &one](const Command::Words& words) {
      job.bindings.push_back({sugar::BindingFor(one, words), one.flag});
    };
    if (one.kind == sugar::Sugar::kSwitch) {
      command.AddSwitch(
          one.flag, [bind] { bind({}); }, one.help);
      continue;
    }
    Option option = command.AddCallback(one.flag, bind, one.placeholder, one.help);
    if (one.kind == sugar::Sugar::kWords) option.SplitAtCommas();
    if (one.kind == sugar::Sugar::kFiles) option.Files(sugar::kMostFiles);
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
  AddBackendFlags(command, job);
  command
      .Add("--precision", job.precision, "TYPE",
           "Of matrix products: f32, bf16 (on cpu, for training) or, on xla, f64")
      .Among({"f32", "bf16", "f64"});
  command.Add("--model-parallel", job.model_parallel, "N", "Split each layer over N devices")
      .Between(1, app::kMostDevices);
  command
      .Add("--profile", job.profile, "[FILE]",
           "Show where the time goes, and write a trace for Perfetto")
      .WithImplicitValue("pentad-trace.json");
}

void AddThreads(const Command& command, app::JobOptions& job) {
  command.Add("--threads", job.threads, "N", "By default, every core that may be used")
      .Between(1, app::kMostThreads);
}

void AddQuantize(const Command& command, std::string& quantize) {
  command.Add("--quantize", quantize, "TYPE", "int8, for faster decoding in less memory")
      .Among({"int8"});
}

void AddBackendFlags(const Command& command, app::JobOptions& job) {
  command.Add("--backend", job.backend, "NAME",
              "cpu, xla (GPUs and TPUs), or reference (slow and exact)");
  AddThreads(command, job);
  command.Add("--dump", job.dump, "DIR", "Write each program's StableHLO here");
  AddPluginFlags(command, job);
  const auto choose_gpus = [&job] {
    job.backend = "xla";
    if (job.plugin.empty()) job.plugin = "cuda";
  };
  command.AddSwitch("--multiprocess_gpu", choose_gpus,
                    "T5X's name for --backend xla --plugin cuda");
}

void AddPluginFlags(const Command& command, app::JobOptions& job) {
  command.Add("--plugin", job.plugin, "FILE",
              "A PJRT plugin, or cpu, cuda, rocm or tpu for the installed one");
  command.Add("--devices", job.devices, "N", "Of the plugin, in each process")
      .Between(1, app::kMostDevices);
  command
      .Add("--process_count", job.process_count, "N",
           "Without a launcher: the processes of the job")
      .Between(1, app::kMostDevices);
  command.Add("--process_index", job.process_index, "I", "This one, from 0")
      .Between(0, app::kMostDevices);
  // Flags are read in the order of their declaration, so the two above are known by now.
  const auto join = [&job](const Command::Words& words) {
    job.coordinator_address = words[0];
    comm::JoinByCoordinator(words[0], job.process_count, job.process_index);
  };
  command.AddCallback("--coordinator_address", join, "HOST:PORT", "Where process 0 listens");
}

void AddZero(const Command& command, app::JobOptions& job) {
  command
      .Add("--zero", job.zero, "STAGE",
           "Spread over the devices: 1, the optimiser's state; 3, the weights too")
      .Among({"0", "1", "3"});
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

void ModelChoice::DeclareAdapter(const Command& command) {
  command.Add("--adapter", adapter, "DIR",
              "Merge this LoRA adapter, Pentad's or PEFT's, into the model");
}

app::OpenOptions ModelChoice::open_options() const {
  return {.step = step,
          .vocabulary = vocabulary.empty() ? std::nullopt : std::optional(vocabulary),
          .adapter = adapter.empty() ? std::nullopt : std::optional(adapter)};
}

void RequireT5xJob(const app::JobOptions& job, const char* name, const ModelChoice& model,
                   bool has_own_flags) {
  if (!app::t5x::IsConfigured(job, name)) {
    throw InputError("--model is required, unless gin files describe a T5X job");
  }
  if (has_own_flags || model.step || !model.vocabulary.empty() || !model.adapter.empty()) {
    throw InputError(
        "a T5X job takes its checkpoint, data and outputs from gin; those flags go with --model");
  }
}

}  // namespace pentad::cli
