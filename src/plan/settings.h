#pragma once

#include <map>

#include "data/sources.h"
#include "data/stream.h"
#include "decode/generator.h"
#include "models/architecture.h"
#include "optim/choices.h"
#include "optim/factor_schedule.h"
#include "optim/schedule.h"
#include "plan/t5x_job.h"
#include "text/vocabulary_trainer.h"
#include "train/step_graphs.h"

// All that a user can say of a job, whichever front end it came through. plan/fields.cc has each
// member's name, limits and help. What is left empty, a run chooses or does without.
namespace pentad::plan {

using Count = std::optional<int64_t>;
using Texts = std::vector<std::string>;

// These describe the machine and not the job, so they are not gin and are not stored.
struct Machine {
  static constexpr int kMostDevices = 1 << 16;

  std::string backend = "cpu";
  int threads = 0, devices = 0, model_parallel = 0, process_count = 0, process_index = 0;
  std::string plugin, dump, precision, quantize, profile, zero, coordinator_address;
  double memory_gib = 0;

  // What T5X's settings ask for. It counts where the back end can do it and no flag says otherwise.
  std::string models_precision;
  int models_parts = 1;
  bool spreads_weights = false;

  // Finds the other processes of the job, if there is a coordinator.
  void JoinProcesses() const;
};

// Which model a job that does not train opens.
struct ModelChoice {
  std::string location = {}, vocabulary = {}, adapter = {};
  Count step = {};
  bool any_base = false;
};

struct Run {
  std::string model_dir, init, architecture, optimizer, best_by;
  Count steps, stop_after, batch_size, eval_every, eval_examples, save_every, patience,
      keep_checkpoints = 3;
  std::optional<double> epochs, minutes, save_minutes = 5;
  bool batch_counts_rows = false, rematerialize = false;
  int64_t micro_batches = 1, max_skipped_steps = 10, log_every = 50;
  uint64_t seed = 0;
  Texts frozen;
  double clip_value = 0;
  train::LossDivisor divisor;

  // The lower of `steps` and what `epochs` comes to.
  Count StepLimit(int64_t examples, double examples_in_a_step) const;
};

struct Data {
  Texts train_files, valid_files, label_names, metrics;
  std::string task, split, tfds_data_dir, source_column, target_column, input_template, objective,
      order;
  io::ReadOptions reading;
  bool allow_dropped_rows = false, pack = true, truncate = false;
  int64_t cache_above_mib = 16, validation_size = 1000;
  std::optional<uint64_t> seed;
  data::LengthLimits limits = {.source = 256, .target = 256};

  // What `task` names.
  std::optional<data::TaskOrMixture> declared_task;

  bool is_named() const { return !train_files.empty() || !task.empty(); }
  data::DataFiles Files() const;
};

struct Vocabulary {
  std::string file;
  Count size, extra_ids;
  text::PieceModel algorithm = text::PieceModel::kBpe;
  text::VocabularySpec::Kind kind = text::VocabularySpec::Kind::kPieces;
  Texts added_tokens, rules, new_languages;
  text::SpecialIds special;
  text::Languages languages;
  std::optional<bool> add_missing;

  // `model` is the bytes of a SentencePiece model, or nothing.
  text::VocabularySpec Spec(std::string model) const;
  // It needs no languages, which may be ones that a run has yet to add.
  int64_t SizeWith(std::string model) const;
  void Describe(const text::VocabularySpec& spec);
};

struct Schedule {
  std::optional<double> peak;
  Count warmup_steps;
  optim::Schedule::Decay decay = optim::Schedule::Decay::kLinear;
  double decay_share = 0.7;
  // If there are any, they take the place of the above, and `peak` only scales them.
  std::string factors;
  optim::FactorSchedule by_factors;
};

struct Lora {
  Count rank;
  std::optional<double> alpha;
  Texts targets = {"query", "value"}, merged;
  std::string base, base_fingerprint;
  int64_t new_tokens = 0;
};

// Where a setting got its value. A default and a run's own choice have none.
struct Origin {
  enum Kind { kStored, kPreset, kT5x, kFile, kBinding, kFlag };

  Kind kind;
  std::string statement;  // As in "run.gin:3: TrainingRun.steps is 0".
};

struct Settings {
  Settings();

  Machine machine;
  ModelChoice model;
  Run run;
  Data data;
  Vocabulary vocabulary;
  Schedule schedule;
  Lora lora;
  Decoding decoding;
  // One of each family and kind; `run` chooses among them.
  std::vector<Boxed<models::Architecture>> architectures;
  std::vector<Boxed<optim::Choice>> optimizers = optim::Choices();
  std::optional<T5xJob> t5x;
  // The tasks and T5X's settings, as the text that is stored for them.
  std::string declarations;
  // By full name.
  std::map<std::string, Origin> origins;

  // Setting a field changes this object.
  Fields ListFields() const;

  models::Architecture& architecture() const;
  optim::Choice& optimizer() const;
  // The limit for texts, unless the user sets one.
  int64_t LongestText() const;
  // A limit other than that one is the user's, and so allows it too.
  bool AllowsCuts() const {
    return data.truncate || data.limits.source != LongestText() ||
           data.limits.target != LongestText();
  }
  // Sets the length limits that the user did not, for a new run or for using a model.
  void SettleLimits();
  // These refuse settings that do not go together.
  models::ModelSpec Model(int64_t vocabulary_size) const;
  models::ModelSpec Model(const std::string& vocabulary_model) const;
  decode::GeneratorOptions Generation(const Decoding& search) const;
  decode::GeneratorOptions Generation() const { return Generation(decoding); }
  // For the likelihood of given targets, which a limit that came with the search must not cut.
  data::LengthLimits ScoringLimits() const;
  decode::TextOptions TextHandling(const Decoding& search) const;
  data::Prompt Prompt() const;
  data::StreamOptions Stream() const;
  train::TrainerOptions Training() const;
  // Takes the step, from 1, and the share of the run done before it.
  std::function<double(int64_t, double)> LearningRate() const;
  // Whether it learns from plain text.
  bool has_objective() const;
  // Whether it starts from a trained model, and counts its steps from 0.
  bool fine_tunes() const { return !run.init.empty(); }
  // The files' or the task's, with the metrics and the validation that the settings ask for.
  std::vector<data::WeightedTask> Tasks() const;

  // Each takes one of the members above.
  const Origin* OriginOf(const void* member) const;
  // Whether the user set it for this job, in Pentad's own words.
  bool IsGiven(const void* member) const;
  // Whether any setting of the group has come from anywhere.
  bool HasSettingsOf(std::string_view group) const;
  [[noreturn]] void Refuse(const void* member, std::string_view reason) const;

  // Refuses a flag that has no effect on the job, and warns of such gin.
  void RequireEffects(Jobs job) const;
  // Copies the settings that `wanted` picks, with their origins.
  void Take(const Settings& other, const std::function<bool(const Field&)>& wanted);
  // Refuses differences that the weights of `stored` cannot follow.
  void RefuseChangesToModel(const Settings& stored) const;
  // Calls `visit` with each setting as it is here, and as it is in `other`.
  void Compare(const Settings& other,
               const std::function<void(const Field& own, const Field& its)>& visit) const;
};

// How settings are stored. That is gin, which only the front ends know.
struct Format {
  Settings (*read)(const std::string& text, const std::string& source);
  std::string (*write)(const Settings& settings);
};

// What a front end gives a job.
struct Plan {
  // Enough to find the model that the job goes on from.
  Settings asked;
  // All that the user asked for, over the settings that come with that model.
  std::function<Settings(Settings under)> over;
  Format format;
};

}  // namespace pentad::plan
