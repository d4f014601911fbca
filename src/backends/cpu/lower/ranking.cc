#include <algorithm>
#include <cmath>
#include <span>

#include "backends/cpu/lower/ops.h"
#include "backends/cpu/packing.h"
#include "base/arithmetic.h"
#include "kernels/elementwise.h"
#include "kernels/quantize.h"
#include "kernels/reduce.h"
#include "kernels/top_k.h"

namespace pentad::cpu {
namespace {

// The logits of one chunk of words and one block of rows stay in the second-level cache.
constexpr int64_t kChunkWords = 4 * kernels::kColumnMultiple;
constexpr int64_t kRankedRows = 22 * kernels::kRowMultiple;

// Tasks share out the chunks. For each row they leave each task's best logits, then their ids, and
// then each chunk's log-sum-exp, which is why no result depends on the number of tasks.
struct RankingPlan {
  Packing packing;
  int64_t best, chunks, tasks;
  // Their biases are the last reads of each step.
  std::vector<LogitChange> changes;

  // If a large share of the words is wanted, choosing among them twice costs more than it saves.
  // All the logits are then left, with no ids.
  bool keeps_all() const { return packing.columns <= 32 * best; }
  int64_t places() const { return kernels::KeptPlaces(best); }
  int64_t finalists() const { return keeps_all() ? packing.columns : tasks * places(); }
  int64_t sums_start() const { return keeps_all() ? finalists() : 2 * finalists(); }
  int64_t row_size() const { return sums_start() + chunks; }

  kernels::Ranked BestOfTask(const Call& call, int64_t row) const {
    const int64_t start = row * row_size() + call.task * places();
    return {call.out() + start, call.out<int32_t>() + start + finalists(), best};
  }

  void Change(const Call& call, size_t first_read, int64_t word, std::span<float> logits,
              size_t first_change = 0) const {
    for (size_t i = first_change; i < changes.size(); ++i) {
      const float* const bias = call.in(first_read + i);
      bias != nullptr
          ? kernels::AddRows(bias + word, 1, std::ssize(logits), logits.data())
          : kernels::SoftCap(logits.data(), std::ssize(logits), changes[i].cap, logits.data());
    }
  }

  void Project(const Call& call, int64_t rows) const {
    const int64_t left_size = LeftRowSize(packing);
    // The product itself adds a bias that comes first.
    const float* const bias = changes.empty() ? nullptr : call.in(2);
    for (int64_t row = 0; row < rows && !keeps_all(); ++row) {
      const kernels::Ranked own = BestOfTask(call, row);
      std::fill_n(own.values, places(), -INFINITY);
      std::fill_n(own.indices, places(), 0);
    }
    for (int64_t chunk = call.task * chunks / tasks; chunk < (call.task + 1) * chunks / tasks;
         ++chunk) {
      const int64_t word = chunk * kChunkWords;
      const int64_t words = std::min(kChunkWords, packing.columns - word);
      for (int64_t first = 0; first < rows; first += kRankedRows) {
        const int64_t count = std::min(kRankedRows, rows - first);
        MultiplyByPacked({count,
                          packing.depth,
                          words,
                          {call.in(0) + first * left_size, left_size, 1},
                          call.scratch(),
                          kLogitStride,
                          bias != nullptr ? bias + word : nullptr},
                         call.PackingOf(1, packing), call.in(1), word);
        for (int64_t i = 0; i < count; ++i) {
          float* const logits = call.scratch() + i * kLogitStride;
          Change(call, 2, word, std::span(logits, words), bias != nullptr ? 1 : 0);
          float* const parts = call.out() + (first + i) * row_size();
          float largest = 0;
          parts[sums_start() + chunk] = kernels::LogSumExp(logits, words, &largest);
          if (keeps_all()) {
            std::copy_n(logits, words, parts + word);
          } else if (!kernels::KeepsNoneUpTo(largest, BestOfTask(call, first + i))) {
            kernels::KeepLargest(logits, words, word, BestOfTask(call, first + i),
                                 call.scratch() + kLogitsSize);
          }
        }
      }
    }
  }

  void Join(const Call& call) const {
    for (int64_t row = 0; row < call.out_size(2); ++row) {
      const float* parts = call.in(0) + row * row_size();
      int32_t* ids = call.out<int32_t>(1) + row * best;
      kernels::TopK(parts, finalists(), {call.out(0) + row * best, ids, best}, call.scratch());
      for (int64_t i = 0; i < best && !keeps_all(); ++i) {
        ids[i] = call.in<int32_t>(0)[row * row_size() + finalists() + ids[i]];
      }
      call.out(2)[row] = kernels::LogSumExp(parts + sums_start(), chunks);
      if (packing.quantized) Rescore(call, row);
    }
  }

  // Rounding this product's input does more harm than all the rest of int8, so the best words
  // share out their probability again, by the input as it was.
  void Rescore(const Call& call, int64_t row) const {
    float *const logits = call.out(0) + row * best, *const exact = call.scratch();
    int32_t* const ids = call.out<int32_t>(1) + row * best;
    auto* const order = reinterpret_cast<int32_t*>(exact + best);
    for (int64_t i = 0; i < best; ++i) {
      exact[i] = kernels::MultiplyByColumn(call.in(1) + row * packing.depth, call.in(2),
                                           packing.depth, ids[i]);
      Change(call, 3, ids[i], {exact + i, 1});
    }
    const float shift = kernels::LogSumExp(logits, best) - kernels::LogSumExp(exact, best);
    kernels::TopK(exact, best, {logits, order, best}, exact + 2 * best);
    for (int64_t i = 0; i < best; ++i) {
      logits[i] += shift;
      order[i] = ids[order[i]];
    }
    std::copy_n(order, best, ids);
  }

  // The extra line keeps a column of logits out of a few cache sets.
  static constexpr int64_t kLogitStride = kChunkWords + 16;
  static constexpr int64_t kLogitsSize = kRankedRows * kLogitStride;
};

}  // namespace

void LowerRanking(Builder& builder, const Node& dot, const std::vector<LogitChange>& changes,
                  const Site& top_k, Port log_sum_exp) {
  // Each task finds its best words afresh, which with 4 took 8% of Marian's time in int8.
  constexpr int64_t kRankingTasksPerThread = 2;
  const Dims leading = OuterDims(dot.types[0].dims);
  const Rows rows = builder.RowsOver(leading);
  const int64_t per_row = ElementCount(leading) / rows.capacity;
  const Packing packing = WeightPackingOf(builder, dot);
  const int64_t chunks = CeilDiv(packing.columns, kChunkWords);
  const int64_t best = top_k.node.types[0].dims.back().size;
  // Where each task keeps twice as many words, there are half as many tasks.
  const int64_t tasks =
      kRankingTasksPerThread * builder.threads() * best / kernels::KeptPlaces(best);
  const RankingPlan plan{.packing = packing,
                         .best = best,
                         .chunks = chunks,
                         .tasks = std::min(chunks, tasks),
                         .changes = changes};
  const auto with_biases = [&](std::vector<Access> reads) {
    for (const LogitChange& change : changes) reads.push_back(builder.ReadAll(change.bias));
    return reads;
  };
  const int parts = builder.NewTemporary(ElementCount(leading) * plan.row_size());
  builder.Add(
      {.kind = Step::kTasks,
       .tasks = plan.tasks,
       .reads = with_biases({{builder.ReadLeft(dot.inputs[0], rows, packing).buffer},
                             builder.ReadPacked(dot.inputs[1], packing)}),
       .writes = {{parts}},
       .scratch_size = RankingPlan::kLogitsSize + kernels::TopKScratchSize(kChunkWords, plan.best),
       .flops = ProductFlops(rows, per_row * packing.depth * packing.columns),
       .run = [=](const Call& call) { plan.Project(call, call.frame.Count(rows) * per_row); }});
  std::vector<Access> reads = {{parts, per_row * plan.row_size()}};
  if (packing.quantized) {
    reads = with_biases(
        {reads[0], builder.Read(dot.inputs[0], rows), builder.ReadPacked(dot.inputs[1], packing)});
  }
  builder.Add(
      {.rows = rows,
       .reads = reads,
       .writes = {builder.Write(top_k.out(0), rows), builder.Write(top_k.out(1), rows),
                  builder.Write(log_sum_exp, rows)},
       .scratch_size = 2 * plan.best + kernels::TopKScratchSize(plan.finalists(), plan.best),
       .run = [plan](const Call& call) { plan.Join(call); }});
}

}  // namespace pentad::cpu
