#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/batch_stream.h"
#include "tasks/example_maker.h"
#include "tasks/task.h"
#include "text/vocabulary.h"

namespace pentad::tasks {

struct TaskStreamOptions {
  std::string split = "train";
  // The source limit may be 0 for a plain language model under Layout::kPrefixLm.
  data::LengthLimits limits = {};
  // Over all the micro-batches of a step.
  int64_t batch_size = 128;
  // True, as in T5X: batch_size counts rows whose lengths are the limits. False: examples.
  bool batch_counts_rows = false;
  bool pack = true;
  bool shuffle = true;
  // Also for noise and for the choice among tasks.
  uint64_t seed = 0;
  // At most batch_size. It changes neither the examples nor the state.
  int64_t micro_batches = 1;
  data::Layout layout = data::Layout::kEncoderDecoder;
};

// Goes through each task for ever, drawing the task of each example by its rate. Tasks that lack
// the split are left out. An example's id is its place in the stream. `state` is empty, or the
// GlobalBatch::state of the step to go on after; that of other data throws InputError.
std::unique_ptr<data::BatchStream> MakeTaskStream(
    std::vector<WeightedTask> tasks, std::shared_ptr<const text::Vocabulary> vocabulary,
    const TaskStreamOptions& options, const std::string& state = "");

// At most `steps` steps of one pass in order, whatever options.shuffle says. The last may be short.
std::vector<data::GlobalBatch> FirstBatches(std::vector<WeightedTask> tasks,
                                            std::shared_ptr<const text::Vocabulary> vocabulary,
                                            TaskStreamOptions options, int64_t steps);

// The examples in an epoch. It is exact where each record gives one, and otherwise estimated from
// a sample: how many pieces a text gives depends on the vocabulary and the limits.
int64_t CountExamples(const Task& task, const std::string& split,
                      const text::Vocabulary& vocabulary, const data::LengthLimits& limits);

// Visits one pass in order, with ids from 0, until `visit` returns false. Without limits nothing is
// cut, and an objective that divides text uses the default LengthLimits. Such an objective gives
// the same noise on every call, and its texts are its tokens decoded.
void ForEachEvalExample(const Task& task, const std::string& split,
                        const text::Vocabulary& vocabulary,
                        const std::optional<data::LengthLimits>& limits,
                        const std::function<bool(const TaskExample&)>& visit,
                        data::Layout layout = data::Layout::kEncoderDecoder);

}  // namespace pentad::tasks
