#include "jobs/distill/record.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace pentad::jobs {
namespace {

constexpr const char* kDistillFormat = "pentad-distill-1";

}  // namespace

DistillRecord::DistillRecord(std::filesystem::path directory)
    : directory_(std::move(directory)), run_directory_(directory_) {
  if (!IsPresent(path())) {
    if (has_student())
      throw InputError("the model in {} was not made by distill. Use a new --model-dir.",
                       directory_.string());
    for (const std::filesystem::path& own : {labels(), held_out(), cut_teacher()}) {
      if (IsPresent(own))
        throw InputError("distill would overwrite {}. Move it, or use another directory.",
                         own.string());
    }
    return;
  }
  try {
    const nlohmann::json stored = nlohmann::json::parse(ReadFile(path()));
    if (stored.at("format") != kDistillFormat)
      throw InputError("{} is from a later version. Upgrade Pentad.", path().string());
    stored.at("settings").get_to(settings_);
    stored.at("seconds_per_input").get_to(seconds_per_input);
    stored.at("greedy").get_to(is_greedy);
    stored.at("seconds").get_to(seconds);
    stored.at("student").get_to(kind);
  } catch (const nlohmann::json::exception&) {
    throw InputError("{} is damaged, or is not a record of distill. Use a new --model-dir.",
                     path().string());
  }
}

void DistillRecord::Require(const ResumableOutput::Settings& settings) {
  for (const auto& [name, value] : settings) {
    const auto before = settings_.find(name);
    if (before == settings_.end() || before->second == value) continue;
    throw InputError(
        "cannot go on with the distillation in {}: {}. Use a new --model-dir.", directory_.string(),
        name == "inputs" ? "the inputs have changed"
        : name == "weights" || name == "vocabulary"
            ? "it had another teacher"
            : fmt::format("its {} was {}, but is now {}", name, before->second, value));
  }
  settings_ = settings;
}

void DistillRecord::Save() {
  const nlohmann::json record = {
      {"format", kDistillFormat}, {"settings", settings_}, {"seconds_per_input", seconds_per_input},
      {"greedy", is_greedy},      {"seconds", seconds},    {"student", kind}};
  run_directory_.TakeOver();
  WriteFileAtomically(path(),
                      record.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

// A ResumableOutput has a record of its progress from before its first byte until it is whole.
bool DistillRecord::is_labelled() const {
  return IsPresent(labels()) && file_size(labels()) > 0 && !IsPresent(labels() += ".progress");
}

bool DistillRecord::has_student() const {
  return checkpoint::CheckpointStore(directory_).Latest().has_value();
}

}  // namespace pentad::jobs
