#include "jobs/t5x_restore.h"

#include <fmt/ranges.h>

#include <regex>

#include "base/claims.h"
#include "base/files.h"
#include "base/output.h"
#include "checkpoint/t5x_checkpoint.h"
#include "comm/world.h"
#include "graph/axes.h"

namespace pentad::jobs {
namespace {

using Restore = plan::T5xJob::Restore;

constexpr std::string_view kWeightsKey = "target/", kSlotsKey = "state/param_states/",
                           kStepKey = "state/step";

// T5X's key for the optimiser's array "SLOT/PARAMETER".
std::string KeyOfSlot(const std::string& name) {
  const size_t slash = name.find('/');
  return fmt::format("{}{}/{}", kSlotsKey, name.substr(slash + 1), name.substr(0, slash));
}

// T5X's assignment_map: the first pattern that matches a key of the model says where it comes from.
class AssignmentMap {
 public:
  explicit AssignmentMap(const Restore& restore) {
    for (const auto& [pattern, replacement] : restore.assignments) {
      try {
        Rule& rule = rules_.emplace_back(Rule{.text = pattern, .pattern = std::regex(pattern)});
        // Python writes a group as \1.
        if (replacement)
          rule.replacement = std::regex_replace(*replacement, std::regex(R"(\\(\d))"), "$$0$1");
      } catch (const std::regex_error& error) {
        throw InputError("assignment_map has the pattern '{}', which cannot be read: {}", pattern,
                         error.what());
      }
    }
  }

  // The checkpoint's key; empty to leave it out.
  std::string SourceOf(const std::string& key) {
    for (Rule& rule : rules_) {
      std::smatch match;
      if (!std::regex_match(key, match, rule.pattern)) continue;
      rule.has_matched = true;
      return match.format(rule.replacement);
    }
    return key;
  }

  // Such a pattern is most likely mistyped.
  void RequireAllMatched() const {
    for (const Rule& rule : rules_) {
      if (!rule.has_matched) {
        throw InputError(
            "assignment_map has the pattern '{}', which matches no key of the model. Keys are like '{}token_embedder/embedding'.",
            rule.text, kWeightsKey);
      }
    }
  }

 private:
  struct Rule {
    std::string text;
    std::regex pattern;
    std::string replacement = {};
    bool has_matched = false;
  };

  std::vector<Rule> rules_;
};

void RestoreInPart(checkpoint::LazyCheckpoint& saved, const Restore& restore,
                   const models::Model& model, uint64_t seed) {
  const auto weights = std::make_shared<const LazyTensors>(saved.weights),
             slots = std::make_shared<const LazyTensors>(saved.optimizer);
  std::map<std::string, std::string> weights_by_key, slots_by_key;
  for (const auto& [name, spec] : weights->specs)
    weights_by_key[std::string(kWeightsKey) + name] = name;
  for (const auto& [name, spec] : slots->specs) slots_by_key[KeyOfSlot(name)] = name;
  AssignmentMap map(restore);
  LazyTensorsBuilder new_weights, new_slots;
  for (const auto& [name, parameter] : models::ParametersOf(model)) {
    const std::string key = std::string(kWeightsKey) + name, source = map.SourceOf(key);
    if (const auto found = weights_by_key.find(source); found != weights_by_key.end()) {
      new_weights.Add(name, weights, found->second);
    } else if (!source.empty() && source != key) {
      throw InputError("assignment_map takes {} from {}, which the checkpoint does not have", key,
                       source);
    } else if (restore.falls_back_to_scratch) {
      new_weights.Add(name, {parameter.type.dtype, ShapeOf(parameter.type.dims)},
                      [seed, name = name, parameter = parameter] {
                        return parameter.initializer.Draw(parameter.type, seed, name);
                      });
    } else {
      throw InputError(
          "the model needs {}, which the checkpoint does not give. RestoreCheckpointConfig.fallback_to_scratch = True starts such weights afresh.",
          name);
    }
    // Whatever the optimiser is, its slots are those that the checkpoint has.
    std::set<std::string> kinds = {"v"};
    for (const auto& [slot, spec] : slots->specs) kinds.insert(slot.substr(0, slot.find('/')));
    for (const std::string& kind : kinds) {
      const std::string slot = fmt::format("{}/{}", kind, name);
      const auto found = slots_by_key.find(map.SourceOf(KeyOfSlot(slot)));
      if (found != slots_by_key.end()) new_slots.Add(slot, slots, found->second);
    }
  }
  if (map.SourceOf(std::string(kStepKey)).empty()) saved.state.step = 0;
  map.RequireAllMatched();
  for (const auto& [key, name] : weights_by_key) {
    if (restore.strict && restore.assignments.empty() && !new_weights.contains(name))
      throw InputError(
          "the checkpoint has {}, for which the model has no place. RestoreCheckpointConfig.strict = False leaves such weights out.",
          name);
  }
  saved.weights = new_weights.Build();
  saved.optimizer = new_slots.Build();
}

void RequireSameMeaning(const interchange::OpenedModel& opened, const plan::Settings& settings) {
  const models::ModelSpec stored = opened.Spec(),
                          wanted = settings.Model(opened.checkpoint.state.vocabulary);
  if (stored.architecture->family != wanted.architecture->family)
    throw InputError("{} is a {}, which the gin files do not describe", opened.Name(),
                     stored.architecture->family->title);
  Fields before, now;
  stored.architecture->ListFields(before);
  wanted.architecture->ListFields(now);
  for (size_t i = 0; const Field& field : now) {
    if (const FieldValue its = before[i++].get();
        field.role == About::kOfMeaning && field.get() != its) {
      throw InputError("{} is another model than the gin files describe: its {} is {}, not {}",
                       opened.Name(), field.name, Spelled(its), Spelled(field.get()));
    }
  }
}

}  // namespace

std::vector<std::string> CheckpointsToRestore(const Restore& restore,
                                              const std::string& model_dir) {
  if (restore.mode == Restore::kSpecific) return restore.paths;
  std::vector<std::string> found;
  for (const std::string& directory : restore.paths) {
    const auto all = interchange::CheckpointsIn(directory);
    if (!all.empty() && restore.mode == Restore::kLatest) return {all.back().second};
    for (const auto& [step, folder] : all) found.push_back(folder);
    // T5X passes over a folder that has none yet. A mistyped path must not mean random weights.
    std::error_code absent;
    const bool is_folder = std::filesystem::is_directory(directory, absent) &&
                           !IsModelFolder(directory) && !checkpoint::IsT5xCheckpoint(directory);
    if (all.empty() && !is_folder && directory != model_dir) {
      throw InputError(
          "{} holds no checkpoints. For one checkpoint, set RestoreCheckpointConfig.mode to 'specific'.",
          directory);
    }
  }
  return found;
}

void FitToT5xJob(interchange::OpenedModel& opened, const plan::Settings& settings,
                 const plan::Format& format) {
  const plan::Vocabulary& named = settings.vocabulary;
  std::string& pieces = opened.checkpoint.state.vocabulary;
  const std::string own =
      named.file.empty() ? pieces : interchange::OpenVocabulary(named.file, format).model;
  if (opened.has_settings && !text::SameVocabulary(opened.Vocabulary(), named.Spec(own))) {
    throw InputError(
        "{} was trained with another vocabulary than the one in the gin files. Bind VOCABULARY to the same subwords, with the same extra_ids.",
        opened.Name());
  }
  opened.has_settings ? RequireSameMeaning(opened, settings) : void(pieces = own);
  if (!settings.t5x) return;
  checkpoint::LazyCheckpoint fitted = opened.checkpoint;
  RestoreInPart(fitted, settings.t5x->restore, *settings.Model(pieces).architecture->Make(),
                settings.run.seed);
  if (!settings.t5x->restore.is_partial()) return;
  opened.checkpoint = std::move(fitted);
  opened.stored_weights = opened.checkpoint.weights;
}

void DescribeJobIn(const std::filesystem::path& folder, const plan::T5xJob& job,
                   const models::Model& model, const char* guest) {
  if (!comm::World().is_leader()) return;
  MakeDirectories(folder);
  const std::filesystem::path record = folder / "config.gin", summary = folder / "model-info.txt";
  constexpr std::string_view kGuestsMark =
      "# The settings of the last evaluation or inference in this folder.\n\n";
  // They may be the record of a training run, or the user's own.
  const bool is_input = IsClaimedInput(record);
  const bool is_free =
      !exists(folder / ".lock") && !is_input &&
      (exists(record) ? ReadFile(record).starts_with(kGuestsMark) : !exists(summary));
  if (guest != nullptr && !is_free)
    return OutputFile(folder / fmt::format("config.{}.gin", guest)).Write(job.record);
  if (!is_input)
    WriteFileAtomically(record,
                        fmt::format("{}{}", guest != nullptr ? kGuestsMark : "", job.record));

  const nn::Parameters parameters = models::ParametersOf(model);
  std::string info;
  for (const auto& [name, parameter] : parameters) {
    std::vector<std::string> dims;
    for (const Dim& dim : JoinHeads(parameter.type.dims))
      dims.push_back(fmt::format("{}={}", dim.axis, dim.size));
    info += fmt::format("Variable {:<80} size {:<12} shape ({})\n", name,
                        ElementCount(parameter.type.dims), fmt::join(dims, ", "));
  }
  WriteFileAtomically(summary, fmt::format("{}Total number of parameters: {}\n", info,
                                           models::CountElements(parameters)));
}

}  // namespace pentad::jobs
