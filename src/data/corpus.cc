#include "data/corpus.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <set>
#include <utility>

#include "data/task_reader.h"

namespace pentad::data {
namespace {

constexpr int64_t kMostPiecesValidated = 2000;

// From a few blocks: about 2,000 pairs, or 4,000 documents.
CorpusSummary SummaryOf(const std::shared_ptr<Split>& split, const text::Vocabulary& vocabulary,
                        const LengthLimits& limits) {
  const int64_t blocks = split->task().IsTextToText() ? 8 : 4;
  const Layout layout = limits.source == 0 ? Layout::kPrefixLm : Layout::kEncoderDecoder;
  datasets::OpenShards shards;
  TaskReader reader(split, vocabulary, {.limits = limits, .layout = layout, .order = Order::kRuns},
                    shards);
  double examples = 0, records = 0, source_tokens = 0, target_tokens = 0;
  CutCounts cuts;
  for (int64_t block = 0; block < std::min(reader.blocks_per_epoch(), blocks); ++block) {
    reader.Load(block);
    records += static_cast<double>(reader.records());
    for (int64_t i = 0; i < reader.size(); ++i) {
      const Example example = reader.At(i, cuts);
      ++examples;
      source_tokens += static_cast<double>(example.inputs.size());
      target_tokens += static_cast<double>(example.targets.size());
    }
  }
  if (examples == 0) return {};
  return {.examples = std::llround(examples / records * static_cast<double>(split->size())),
          .vocab_size = vocabulary.size(),
          .source_tokens = source_tokens / examples,
          .target_tokens = target_tokens / examples};
}

std::string FingerprintOf(Split& split) {
  const Task& task = split.task();
  if (task.IsTextToText()) return split.survey().fingerprint;
  return split.survey().fingerprint + '-' + ObjectiveNames()[task.objective.index() - 1];
}

// A pipe is used up by one reading.
bool CanBeReadAgain(const WeightedTask& weighted) {
  const io::Paths& files = weighted.task.source.cleaned_files;
  return files.empty() || std::ranges::all_of(io::ExpandInputs(files), io::IsRereadable);
}

}  // namespace

Corpus::Corpus(std::vector<WeightedTask> tasks, std::string split)
    : tasks_(std::move(tasks)), split_(std::move(split)) {}

const std::shared_ptr<Split>& Corpus::Open(const Task& task, const std::string& split) const {
  std::shared_ptr<Split>& opened = opened_[{&task, split}];
  if (opened) return opened;
  opened = split == "validation" && task.HoldsOut()
               ? std::make_shared<Split>(Open(task, "train")->HeldOut())
               : std::make_shared<Split>(task, split, /*for_one_pass=*/split != split_);
  // A run that began before text was cleaned began with those pairs too.
  if (split == "train" && task.avoids_validation && task.cleans)
    opened->Avoid(*Open(task, "validation"));
  return opened;
}

std::vector<WeightedSplit> Corpus::Trained() const {
  std::vector<WeightedSplit> splits;
  std::vector<std::string> names;
  for (const auto& [task, rate] : tasks_) {
    names.push_back(task.name);
    // A lone task that lacks the split explains that itself.
    if (rate > 0 && (tasks_.size() == 1 || task.HasSplit(split_))) {
      splits.push_back({Open(task, split_), rate});
    }
  }
  if (!splits.empty()) return splits;
  throw InputError("none of the tasks {} has both a split '{}' and a rate above 0.",
                   fmt::join(names, ", "), split_);
}

std::string Corpus::Fingerprint() const {
  const std::vector<WeightedSplit> splits = Trained();
  if (splits.size() == 1) return FingerprintOf(*splits[0].split);
  Fingerprinter all;
  for (const auto& [split, rate] : splits) all.Add(split->task().name, FingerprintOf(*split));
  return all.ToString();
}

bool Corpus::Continues(const std::string& stored_fingerprint) {
  std::exception_ptr refusal;
  try {
    if (!stored_fingerprint.empty() && stored_fingerprint == Fingerprint()) return true;
  } catch (const InputError&) {
    refusal = std::current_exception();
  }
  if (opened_.empty() || std::ranges::all_of(tasks_, CanBeReadAgain)) {
    opened_.clear();
    for (WeightedTask& weighted : tasks_) weighted.task.cleans = false;
    try {
      if (stored_fingerprint.empty() || stored_fingerprint == Fingerprint()) return true;
    } catch (const InputError&) {
      if (!refusal) return false;
    }
  }
  if (refusal) std::rethrow_exception(refusal);
  return stored_fingerprint.empty();
}

std::vector<int32_t> Corpus::UsedIds(const text::Vocabulary& vocabulary) const {
  constexpr int64_t kMostBytes = 32 << 20;
  if (TextBytes() > kMostBytes) return {};
  // Padding in a batch is 0, whatever the vocabulary's own is.
  std::set<int32_t> ids = {0, vocabulary.special().decoder_start};
  CutCounts cuts;
  for (const auto& [split, rate] : Trained()) {
    if (!split->task().IsTextToText() || split->source().has_parts) return {};
    datasets::OpenShards shards;
    for (int64_t index = 0; index < split->size(); ++index) {
      for (const TextExample& text : split->TextOf(split->IndexInSource(index), shards)) {
        const Example example = MakeExample(0, text, vocabulary, {INT32_MAX, INT32_MAX}, cuts);
        ids.insert(example.inputs.begin(), example.inputs.end());
        ids.insert(example.targets.begin(), example.targets.end());
      }
    }
  }
  return {ids.begin(), ids.end()};
}

TextSample Corpus::Sample() const {
  TextSample sample;
  for (const auto& [split, rate] : Trained()) {
    datasets::OpenShards shards;
    for (const int64_t index : split->survey().sample) {
      for (TextExample& text : split->TextOf(split->IndexInSource(index), shards)) {
        if (!text.inputs.empty()) sample.sources.push_back(std::move(text.inputs));
        sample.targets.push_back(std::move(text.target));
      }
    }
  }
  return sample;
}

int64_t Corpus::TextBytes() const {
  int64_t bytes = 0;
  for (const auto& [split, rate] : Trained()) bytes += split->survey().text_bytes;
  return bytes;
}

CorpusSummary Corpus::Summarize(const text::Vocabulary& vocabulary,
                                const LengthLimits& limits) const {
  CorpusSummary all = {0, vocabulary.size(), 0, 0};
  double rates = 0;
  for (const auto& [split, rate] : Trained()) {
    const CorpusSummary own = SummaryOf(split, vocabulary, limits);
    all.examples += own.examples;
    all.source_tokens += rate * own.source_tokens;
    all.target_tokens += rate * own.target_tokens;
    rates += rate;
  }
  all.examples = std::max<int64_t>(1, all.examples);
  all.source_tokens /= rates;
  all.target_tokens /= rates;
  return all;
}

std::vector<ExampleSet> Corpus::Validation(const text::Vocabulary& vocabulary,
                                           const ExampleOptions& options) const {
  std::vector<ExampleSet> sets;
  for (const auto& [task, rate] : tasks_) {
    if (!task.HasSplit(options.split)) continue;
    ExampleOptions own = options;
    if (!own.most && !task.IsTextToText()) own.most = kMostPiecesValidated;
    ExampleSet set = {task, {}};
    ForEachExample(Open(task, options.split), vocabulary, own,
                   [&](const TaskExample& example) { set.examples.push_back(example); });
    if (!set.examples.empty()) sets.push_back(std::move(set));
  }
  return sets;
}

std::unique_ptr<BatchStream> Corpus::Stream(VocabularyPtr vocabulary, const StreamOptions& options,
                                            const StreamPosition& position) {
  return MakeStream(Trained(), std::move(vocabulary), options, position);
}

}  // namespace pentad::data
