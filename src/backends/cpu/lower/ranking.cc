#include <algorithm>
#include <cmath>

#include "backends/cpu/lower/ops.h"
#include "backends/cpu/packing.h"
#include "base/arithmetic.h"
#include "kernels/quantize.h"
#include "kernels/reduce.h"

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

  int64_t finalists() const { return tasks * best; }
  int64_t row_size() const { return 2 * finalists() + chunks; }

  void Project(const Call& call, int64_t rows) const {
    const int64_t left_size = LeftRowSize(packing), own = call.task * best;
    for (int64_t row = 0; row < rows; ++row) {
      std::fill_n(call.out() + row * row_size() + own, best, -INFINITY);
      std::fill_n(call.out<int32_t>() + row * row_size() + finalists() + own, best, 0);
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
                          kLogitStride},
                         packing, call.in(1), word);
        for (int64_t i = 0; i < count; ++i) {
          const float* logits = call.scratch() + i * kLogitStride;
          const int64_t start = (first + i) * row_size();
          call.out()[start + 2 * finalists() + chunk] = kernels::LogSumExp(logits, words);
          kernels::UpdateTopK(logits, words, word, best, call.out() + start + own,
                              call.out<int32_t>() + start + finalists() + own);
        }
      }
    }
  }

  void Join(const Call& call) const {
    for (int64_t row = 0; row < call.out_size(2); ++row) {
      const float* parts = call.in(0) + row * row_size();
      int32_t* ids = call.out<int32_t>(1) + row * best;
      kernels::TopK(parts, finalists(), best, call.out(0) + row * best, ids);
      for (int64_t i = 0; i < best; ++i) {
        ids[i] = call.in<int32_t>(0)[row * row_size() + finalists() + ids[i]];
      }
      call.out(2)[row] = kernels::LogSumExp(parts + 2 * finalists(), chunks);
      if (!packing.quantized) continue;
      Rescore(call.in(1) + row * packing.depth, call.in(2), call.out(0) + row * best, ids,
              call.scratch());
    }
  }

  // Rounding this product's input does more harm than all the rest of int8, so the best words
  // share out their probability again, by the input as it was.
  void Rescore(const float* input, const float* weights, float* logits, int32_t* ids,
               float* scratch) const {
    float* const exact = scratch;
    auto* const order = reinterpret_cast<int32_t*>(scratch + best);
    for (int64_t i = 0; i < best; ++i)
      exact[i] = kernels::MultiplyByColumn(input, weights, packing.depth, ids[i]);
    const float shift = kernels::LogSumExp(logits, best) - kernels::LogSumExp(exact, best);
    kernels::TopK(exact, best, best, logits, order);
    for (int64_t i = 0; i < best; ++i) {
      logits[i] += shift;
      order[i] = ids[order[i]];
    }
    std::copy_n(order, best, ids);
  }

  // The extra line keeps a column of logits out of a few cache sets.
  static constexpr int64_t kLogitStride = kChunkWords + 16;
};

}  // namespace

void LowerRanking(Builder& builder, const Node& dot, const Site& top_k, Port log_sum_exp) {
  constexpr int64_t kRankingTasksPerThread = 4;
  const Dims leading = OuterDims(dot.types[0].dims);
  const Rows rows = builder.RowsOver(leading);
  const int64_t per_row = ElementCount(leading) / rows.capacity;
  const Packing packing = WeightPackingOf(builder, dot);
  const int64_t chunks = CeilDiv(packing.columns, kChunkWords);
  const RankingPlan plan{packing, top_k.node.types[0].dims.back().size, chunks,
                         std::min(chunks, kRankingTasksPerThread * builder.threads())};
  const int parts = builder.NewTemporary(ElementCount(leading) * plan.row_size());
  builder.Add(
      {.kind = Step::kTasks,
       .tasks = plan.tasks,
       .reads = {{builder.ReadLeft(dot.inputs[0], rows, packing).buffer},
                 builder.ReadPacked(dot.inputs[1], packing)},
       .writes = {{parts}},
       .scratch_size = kRankedRows * RankingPlan::kLogitStride,
       .flops = ProductFlops(rows, per_row * packing.depth * packing.columns),
       .run = [=](const Call& call) { plan.Project(call, call.frame.Count(rows) * per_row); }});
  std::vector<Access> reads = {{parts, per_row * plan.row_size()}};
  if (packing.quantized) {
    reads.push_back(builder.Read(dot.inputs[0], rows));
    reads.push_back(builder.ReadPacked(dot.inputs[1], packing));
  }
  builder.Add({.rows = rows,
               .reads = reads,
               .writes = {builder.Write(top_k.out(0), rows), builder.Write(top_k.out(1), rows),
                          builder.Write(log_sum_exp, rows)},
               .scratch_size = 2 * plan.best,
               .run = [plan](const Call& call) { plan.Join(call); }});
}

}  // namespace pentad::cpu
