#include "tasks/task_stream.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "tasks/example_stream.h"

namespace pentad::tasks {
namespace {

constexpr int64_t kBlocksSampledForCount = 4;

class TaskStream final : public data::BatchStream {
 public:
  TaskStream(std::vector<WeightedTask> tasks, std::shared_ptr<const text::Vocabulary> vocabulary,
             const TaskStreamOptions& options, ExampleStream::Passes passes,
             const std::string& state)
      : options_(options),
        examples_(std::move(tasks), std::move(vocabulary),
                  {options.split, options.limits, options.layout, options.shuffle, options.seed},
                  passes) {
    data::RequireBatchSplit(options.batch_size, options.micro_batches);
    if (!state.empty()) examples_.Restore(state);
  }

  // After a single pass, steps have no micro-batches.
  data::GlobalBatch Next() override {
    data::GlobalBatch step;
    for (int64_t part = 0; part < options_.micro_batches && examples_.Peek() != nullptr; ++part) {
      const int64_t size = data::MicroBatchSize(options_.batch_size, options_.micro_batches, part);
      step.Add(options_.batch_counts_rows ? TakeRows(size) : TakeExamples(size));
    }
    step.position = examples_.position();
    step.cuts = examples_.cuts();
    step.state = examples_.State();
    return step;
  }

 private:
  // The example that closes the last row is left in the stream, so the packer has no state to save.
  data::Batch TakeRows(int64_t rows) {
    data::RowPacker packer(rows, options_.limits, options_.pack, options_.layout);
    while (examples_.Peek() != nullptr && packer.Add(*examples_.Peek())) examples_.Advance();
    return packer.Finish();
  }

  data::Batch TakeExamples(int64_t count) {
    std::vector<data::Example> taken;
    for (; std::ssize(taken) < count && examples_.Peek() != nullptr; examples_.Advance()) {
      taken.push_back(*examples_.Peek());
    }
    return data::MakeBatch(taken, {.pack = options_.pack, .layout = options_.layout});
  }

  TaskStreamOptions options_;
  ExampleStream examples_;
};

}  // namespace

std::unique_ptr<data::BatchStream> MakeTaskStream(
    std::vector<WeightedTask> tasks, std::shared_ptr<const text::Vocabulary> vocabulary,
    const TaskStreamOptions& options, const std::string& state) {
  return std::make_unique<TaskStream>(std::move(tasks), std::move(vocabulary), options,
                                      ExampleStream::Passes::kEndless, state);
}

std::vector<data::GlobalBatch> FirstBatches(std::vector<WeightedTask> tasks,
                                            std::shared_ptr<const text::Vocabulary> vocabulary,
                                            TaskStreamOptions options, int64_t steps) {
  options.shuffle = false;
  TaskStream stream(std::move(tasks), std::move(vocabulary), options, ExampleStream::Passes::kOne,
                    "");
  std::vector<data::GlobalBatch> batches;
  while (std::ssize(batches) < steps) {
    data::GlobalBatch step = stream.Next();
    if (step.examples == 0) break;
    batches.push_back(std::move(step));
  }
  return batches;
}

int64_t CountExamples(const Task& task, const std::string& split,
                      const text::Vocabulary& vocabulary, const data::LengthLimits& limits) {
  OpenShards shards(1);
  // The count is the same in both layouts, and this one accepts more limits.
  TaskReader reader(task, vocabulary, {split, limits, data::Layout::kPrefixLm, true}, shards);
  int64_t examples = 0;
  int64_t records = 0;
  for (int64_t i = 0; i < std::min(reader.blocks_per_epoch(), kBlocksSampledForCount); ++i) {
    const TaskReader::Block block = reader.Read(i);
    examples += std::ssize(block.examples);
    records += block.records;
  }
  if (records == 0) return 0;
  return std::llround(static_cast<double>(examples) / static_cast<double>(records) *
                      static_cast<double>(reader.records()));
}

void ForEachEvalExample(const Task& task, const std::string& split,
                        const text::Vocabulary& vocabulary,
                        const std::optional<data::LengthLimits>& limits,
                        const std::function<bool(const TaskExample&)>& visit, data::Layout layout) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  const bool has_text = std::holds_alternative<TextToText>(task.objective);
  const data::LengthLimits fallback =
      has_text ? data::LengthLimits{kNoLimit, kNoLimit} : data::LengthLimits{};
  OpenShards shards(1);
  TaskReader reader(task, vocabulary, {split, limits.value_or(fallback), layout}, shards);
  int64_t id = 0;
  for (int64_t i = 0; i < reader.blocks_per_epoch(); ++i) {
    TaskReader::Block block = reader.Read(i);
    for (TaskExample& example : block.examples) {
      example.tokens.id = id++;
      if (!has_text) {
        const std::string target = vocabulary.Decode(example.tokens.targets);
        example.text = {vocabulary.Decode(example.tokens.inputs), target, {target}};
      }
      if (!visit(example)) return;
    }
  }
}

}  // namespace pentad::tasks
