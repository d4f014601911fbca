#include "plan/settings.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "comm/world.h"

namespace pentad::plan {
namespace {

[[noreturn]] void RefuseField(const Settings& settings, const Field& field,
                              std::string_view reason) {
  const auto origin = settings.origins.find(field.full_name());
  throw InputError("{}, but {}",
                   origin != settings.origins.end()
                       ? origin->second.statement
                       : fmt::format("{} is {}", field.full_name(), Spelled(field.get())),
                   reason);
}

}  // namespace

void Machine::JoinProcesses() const {
  if (!coordinator_address.empty())
    comm::JoinByCoordinator(coordinator_address, process_count, process_index);
}

Count Run::StepLimit(int64_t examples, double examples_in_a_step) const {
  if (!epochs) return steps;
  const double for_epochs = std::ceil(*epochs * static_cast<double>(examples) / examples_in_a_step);
  return static_cast<int64_t>(
      std::min(for_epochs, static_cast<double>(steps.value_or(kMostSteps))));
}

data::DataFiles Data::Files() const {
  return {.train = {.paths = {train_files.begin(), train_files.end()},
                    .source_column = source_column,
                    .target_column = target_column,
                    .options = reading,
                    .allow_dropped_rows = allow_dropped_rows},
          .validation = {valid_files.begin(), valid_files.end()},
          .validation_size = validation_size,
          .cache_above_bytes = cache_above_mib << 20};
}

text::VocabularySpec Vocabulary::Spec(std::string model) const {
  return {.kind = kind,
          .model = std::move(model),
          .extra_ids = static_cast<int32_t>(extra_ids.value_or(0)),
          .added_tokens = added_tokens,
          .special = special,
          .rules = rules,
          .languages = languages};
}

int64_t Vocabulary::SizeWith(std::string model) const {
  text::VocabularySpec spec = Spec(std::move(model));
  spec.languages = {};
  return text::MakeVocabulary(spec, "the vocabulary")->size();
}

void Vocabulary::Describe(const text::VocabularySpec& spec) {
  kind = spec.kind;
  extra_ids = spec.extra_ids;
  added_tokens = spec.added_tokens;
  rules = spec.rules;
  special = spec.special;
  languages = spec.languages;
}

Settings::Settings() {
  for (const models::Family& family : models::Families())
    architectures.push_back(models::MakeArchitecture(family));
}

models::Architecture& Settings::architecture() const {
  for (const auto& one : architectures) {
    if (one->family->name == run.architecture) return *one;
  }
  return *architectures[0];
}

optim::Choice& Settings::optimizer() const {
  for (const auto& one : optimizers) {
    if (one->name() == run.optimizer) return *one;
  }
  return *optimizers[0];
}

models::ModelSpec Settings::Model(int64_t vocabulary_size) const {
  const models::Family& family = *architecture().family;
  models::ModelSpec spec{architectures[&family - models::Families().data()]};
  // The tables are the base's, and an adapter has the rows of its own tokens.
  const int64_t new_tokens = lora.rank ? lora.new_tokens : 0;
  if (new_tokens > std::ssize(vocabulary.added_tokens))
    Refuse(&lora.new_tokens, "the vocabulary has fewer added tokens.");
  try {
    spec.architecture->Settle(vocabulary_size - new_tokens);
  } catch (const models::BadSetting& bad) {
    RefuseField(*this, ListFields().Named(fmt::format("{}.{}", family.group, bad.name)),
                bad.what());
  }
  spec.architecture->rematerialize() = run.rematerialize;
  if (!lora.rank) return spec;
  if (lora.targets.empty()) Refuse(&lora.targets, "an adapter needs at least one layer.");
  spec.lora = {.rank = *lora.rank,
               .alpha = lora.alpha.value_or(2 * *lora.rank),
               .targets = lora.targets,
               .new_tokens = {vocabulary_size - new_tokens, new_tokens}};
  return spec;
}

models::ModelSpec Settings::Model(const std::string& vocabulary_model) const {
  return Model(vocabulary.SizeWith(vocabulary_model));
}

int64_t Settings::LongestText() const {
  const int64_t most = architecture().most_positions();
  return most > 0 ? std::min(most, data::kLongestText) : data::kLongestText;
}

void Settings::SettleLimits() {
  // There the limits are the lengths of rows or of passages, and not bounds.
  const bool are_lengths = t5x || has_objective() || run.batch_counts_rows;
  const int64_t longest = LongestText(), most = architecture().most_positions();
  if (const int64_t trained = data.limits.target; trained != longest &&
                                                  OriginOf(&data.limits.target) != nullptr &&
                                                  !IsGiven(&decoding.least_room))
    decoding.least_room = trained;
  for (int64_t* const limit : {&data.limits.source, &data.limits.target}) {
    const Origin* const origin = OriginOf(limit);
    if (origin != nullptr && origin->kind != Origin::kStored) {
      if (most > 0 && *limit > most)
        Refuse(limit, fmt::format("this model has only {} positions.", most));
      data.truncate |= *limit == longest;
    } else if (!are_lengths || *limit == longest || (most > 0 && *limit > most)) {
      *limit = are_lengths ? std::min(Data().limits.target, longest) : longest;
    }
  }
}

data::Prompt Settings::Prompt() const {
  return data::Prompt({.input_template = data.input_template.empty()
                                             ? std::nullopt
                                             : std::optional(data.input_template),
                       .label_names = data.label_names,
                       .metrics = data.metrics});
}

data::StreamOptions Settings::Stream() const {
  const int64_t batch_size = run.batch_size.value_or(1);
  if (run.micro_batches > batch_size && IsGiven(&run.micro_batches))
    Refuse(&run.micro_batches, fmt::format("a batch has only {} examples.", batch_size));
  data::StreamOptions options{.limits = data.limits,
                              .batch_size = batch_size,
                              .batch_counts_rows = run.batch_counts_rows,
                              .pack = data.pack,
                              .seed = data.seed.value_or(run.seed),
                              .micro_batches = std::min(run.micro_batches, batch_size)};
  options.limits.ends_cut_targets = t5x.has_value();
  if (!data.order.empty())
    options.order =
        static_cast<data::Order>(Fields::IndexIn({"epochs", "runs", "files"}, data.order));
  return options;
}

train::TrainerOptions Settings::Training() const {
  return {.seed = run.seed,
          .clip_norm = optimizer().clip_norm.value_or(0),
          .frozen = run.frozen,
          .clip_value = run.clip_value,
          .divisor = run.divisor};
}

std::function<double(int64_t, double)> Settings::LearningRate() const {
  if (schedule.factors.empty()) {
    return [curve = optim::Schedule{.peak = schedule.peak.value_or(0),
                                    .warmup_steps = schedule.warmup_steps.value_or(0),
                                    .decay = schedule.decay,
                                    .decay_share = schedule.decay_share}](
               int64_t step, double share) { return curve.RateAt(step, share); };
  }
  optim::FactorSchedule curve = schedule.by_factors;
  try {
    curve.factors = optim::FactorSchedule::ParseFactors(schedule.factors);
  } catch (const InputError& error) {
    Refuse(&schedule.factors, error.what());
  }
  const int64_t first = curve.step_offset + 1;
  const double peak =
      std::max(curve.RateAt(first), curve.RateAt(first + std::llround(curve.warmup_steps)));
  if (schedule.peak && peak == 0) Refuse(&schedule.peak, "the schedule that it scales is 0.");
  return [curve, scale = schedule.peak ? *schedule.peak / peak : 1](int64_t step, double) {
    return scale * curve.RateAt(step);
  };
}

std::vector<data::WeightedTask> Settings::Tasks() const {
  if (!data.declared_task) {
    if (data.objective.empty()) return {{data::PairTask(data.Files(), Prompt())}};
    const data::Task task = data::TextTask(data.Files(), data::ObjectiveNamed(data.objective));
    if (!data.metrics.empty() && data.metrics != task.metrics)
      Refuse(&data.metrics, "an objective is scored only by perplexity.");
    return {{task}};
  }
  std::vector<data::WeightedTask> tasks = data::Flatten(*data.declared_task);
  for (data::WeightedTask& one : tasks) {
    if (!data.metrics.empty()) one.task.metrics = data::Prompt({.metrics = data.metrics}).Metrics();
    one.task.validation_size = data.valid_files.empty() ? data.validation_size : 0;
  }
  return tasks;
}

bool Settings::has_objective() const {
  if (!data.declared_task) return !data.objective.empty();
  return std::ranges::any_of(Tasks(), [](const data::WeightedTask& one) {
    return !std::holds_alternative<data::TextToText>(one.task.objective);
  });
}

const Origin* Settings::OriginOf(const void* member) const {
  const auto found = origins.find(ListFields().Of(member).full_name());
  return found != origins.end() ? &found->second : nullptr;
}

bool Settings::IsGiven(const void* member) const {
  const Origin* const origin = OriginOf(member);
  return origin != nullptr && origin->kind >= Origin::kFile;
}

bool Settings::HasSettingsOf(std::string_view group) const {
  const std::string start = std::string(group) + '.';
  return std::ranges::any_of(origins,
                             [&](const auto& entry) { return entry.first.starts_with(start); });
}

void Settings::Refuse(const void* member, std::string_view reason) const {
  RefuseField(*this, ListFields().Of(member), reason);
}

void Settings::RequireEffects(Jobs job) const {
  Compare({}, [&](const Field& field, const Field& usual) {
    const auto origin = origins.find(field.full_name());
    if (origin == origins.end() || origin->second.kind < Origin::kFile) return;
    // Training stores the other jobs' settings for them.
    const char* const why =
        job != kTraining && (field.jobs & job) == 0 ? "it is for another job" : field.idle;
    if (why == nullptr) return;
    if (origin->second.kind == Origin::kFlag)
      RefuseField(*this, field, fmt::format("{}. Leave it out.", why));
    if (field.get() != usual.get())
      LogWarning("{}, which has no effect: {}", origin->second.statement, why);
  });
}

void Settings::Compare(const Settings& other,
                       const std::function<void(const Field&, const Field&)>& visit) const {
  const Fields own = ListFields();
  for (size_t index = 0; const Field& its : other.ListFields()) visit(own[index++], its);
}

void Settings::Take(const Settings& other, const std::function<bool(const Field&)>& wanted) {
  Compare(other, [&](const Field& own, const Field& its) {
    if (!wanted(its)) return;
    own.set(its.get());
    origins.erase(own.full_name());
    if (const auto origin = other.origins.find(own.full_name()); origin != other.origins.end())
      origins.insert(*origin);
  });
}

void Settings::RefuseChangesToModel(const Settings& stored) const {
  Compare(stored, [&](const Field& now, const Field& before) {
    const bool is_same = now.member == &run.architecture
                             ? architecture().family == stored.architecture().family
                             : now.get() == before.get();
    if (is_same || !(now.is_of_weights() || now.role == About::kOfMaking) ||
        (now.idle != nullptr && before.idle != nullptr))
      return;
    const std::string earlier = Spelled(before.get());
    RefuseField(*this, now,
                fmt::format("this model was made {}. A new model needs a new --model-dir.",
                            earlier == "None" ? "without it" : "with " + earlier));
  });
}

}  // namespace pentad::plan
