#include "graph/composites/cached_attention.h"

#include <algorithm>

#include "backends/cpu/lower/ops.h"
#include "kernels/cached_attention.h"

namespace pentad::cpu {
namespace {

struct CacheWork {
  using Op = CachedAttentionOp;

  kernels::KeyValueCache shape;
  int64_t span, group, window;

  std::span<const int32_t> EntriesOf(const Call& call, int64_t row) const {
    const int64_t count = std::clamp<int64_t>(call.in<int32_t>(Op::kCounts)[row], 0, span);
    return std::span(call.in<int32_t>(Op::kEntries) + row * span, count)
        .last(window > 0 ? std::min(window, count) : count);
  }

  void Run(const Call& call, int64_t rows, int64_t first_head, int64_t end_head) const {
    kernels::KeyValueCache cache = shape;
    cache.keys = call.in(Op::kKeys);
    cache.values = call.in(Op::kValues);
    cache.bias.table = call.in(Op::kBias);
    const int64_t width = shape.heads * group * shape.features;
    for (int64_t row = 0, end = 0; row < rows; row = end) {
      const std::span<const int32_t> entries = EntriesOf(call, row);
      const int64_t most = std::min(rows, row + kernels::CacheQueries::kMostRows);
      for (++end; end < most && std::ranges::equal(entries, EntriesOf(call, end));) ++end;
      kernels::AttendToCache(cache,
                             {call.in(Op::kQuery) + row * width, call.out() + row * width,
                              end - row, group, first_head, end_head, entries},
                             call.scratch());
    }
  }
};

}  // namespace

void LowerCachedAttention(Builder& builder, const Site& site) {
  using Op = CachedAttentionOp;
  const Op& op = site.node.as<Op>();
  const Dims &cache = builder.dims(site.in(Op::kKeys)),
             &counts = builder.dims(site.in(Op::kCounts));
  const Rows rows = builder.RowsOver(counts);
  const CacheWork work{.shape = {.keys = nullptr,
                                 .values = nullptr,
                                 .size = cache[0].size,
                                 .heads = cache[1].size,
                                 .features = cache[2].size,
                                 .scale = static_cast<float>(op.scale),
                                 .cap = static_cast<float>(op.limits.cap),
                                 .bias = BiasShape(builder, site.in(Op::kBias))},
                       .span = builder.dims(site.in(Op::kEntries)).back().size,
                       .group = site.node.types[0].dims.back().size / cache[2].size,
                       .window = op.limits.window};
  const int64_t heads = work.shape.heads;
  Step step{
      .reads = {builder.Read(site.in(Op::kQuery), rows), builder.ReadAll(site.in(Op::kKeys)),
                builder.ReadAll(site.in(Op::kValues)), builder.Read(site.in(Op::kEntries), rows),
                builder.Read(site.in(Op::kCounts), rows), builder.ReadAll(site.in(Op::kBias))},
      .writes = {builder.Write(site.out(), rows)},
      .scratch_size = kernels::CachedAttentionScratchSize(work.shape, work.span, work.group)};
  if (HasFewRows(builder, ElementCount(counts)) && heads >= builder.threads()) {
    const int64_t tasks = builder.threads(), per_row = ElementCount(counts) / rows.capacity;
    MakeTasks(step, tasks);
    step.run = [=](const Call& call) {
      work.Run(call, call.frame.Count(rows) * per_row, call.task * heads / tasks,
               (call.task + 1) * heads / tasks);
    };
  } else {
    step.rows = rows;
    step.run = [=](const Call& call) { work.Run(call, call.in_size(Op::kCounts), 0, heads); };
  }
  builder.Add(std::move(step));
}

}  // namespace pentad::cpu
