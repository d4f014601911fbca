#include "backends/cpu/lower/copies.h"

#include <algorithm>
#include <span>

#include "backends/cpu/call.h"

namespace pentad::cpu {
namespace {

struct Loop {
  int64_t count, stride;
};

// Neighbouring axes that continue each other become one loop.
std::vector<Loop> LoopsOver(const Dims& walked, const Dims& stored) {
  const std::vector<int64_t> strides = StridesAlong(walked, stored);
  std::vector<Loop> loops = {{1, 0}};
  for (size_t i = 0; i < walked.size(); ++i) {
    if (walked[i].size == 1) continue;
    if (loops.back().count == 1 || loops.back().stride == strides[i] * walked[i].size) {
      loops.back() = {loops.back().count * walked[i].size, strides[i]};
    } else {
      loops.push_back({walked[i].size, strides[i]});
    }
  }
  return loops;
}

// Returns the end of what it wrote.
uint32_t* CopyLoops(std::span<const Loop> loops, const uint32_t* from, uint32_t* to) {
  const auto [count, stride] = loops.front();
  if (loops.size() > 1) {
    for (int64_t i = 0; i < count; ++i) to = CopyLoops(loops.subspan(1), from + i * stride, to);
    return to;
  }
  if (stride == 0) return std::fill_n(to, count, *from);
  if (stride == 1) return std::copy_n(from, count, to);
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * stride];
  return to + count;
}

// `row_stride` is how far a source that is read whole moves for each row.
Step StridedStep(const Rows& rows, Access source, Access target, std::vector<Loop> loops,
                 int64_t row_stride) {
  return {.rows = rows,
          .reads = {source},
          .writes = {target},
          .run = [=, loops = std::move(loops)](const Call& call) {
            const uint32_t* from = call.in<uint32_t>(0) + call.first_row * row_stride;
            uint32_t* to = call.out<uint32_t>();
            if (row_stride + source.row_size == 0 && loops.size() == 1 && loops[0].stride == 0) {
              std::fill_n(to, call.out_size(), *from);
              return;
            }
            for (int64_t row = 0; row < call.rows; ++row) {
              to = CopyLoops(loops, from + row * (row_stride + source.row_size), to);
            }
          }};
}

}  // namespace

Step CompactStep(const Rows& tokens, int64_t row_size, int dense, int compact) {
  return {.rows = tokens,
          .reads = {{dense}},
          .writes = {{compact, row_size}},
          .run = [=](const Call& call) {
            const int32_t* slots = &call.frame.layouts[tokens.layout].slots()[call.first_row];
            const uint32_t* from = call.in<uint32_t>(0);
            uint32_t* to = call.out<uint32_t>();
            for (int64_t row = 0; row < call.rows; ++row) {
              to = std::copy_n(from + slots[row] * row_size, row_size, to);
            }
          }};
}

Step ExpandStep(const Rows& tokens, int64_t row_size, int compact, int dense) {
  return {.kind = Step::kTasks,
          .tasks = 1,
          .reads = {{compact}},
          .writes = {{dense}},
          .run = [=](const Call& call) {
            const uint32_t* from = call.in<uint32_t>(0);
            uint32_t* to = call.out<uint32_t>();
            std::fill_n(to, tokens.capacity * row_size, 0);
            for (const int32_t slot : call.frame.layouts[tokens.layout].slots()) {
              std::copy_n(from, row_size, to + slot * row_size);
              from += row_size;
            }
          }};
}

Step BroadcastStep(const Rows& rows, Access source, const Dims& source_dims, Access target,
                   const Dims& row_dims) {
  return StridedStep(rows, source, target, LoopsOver(row_dims, source_dims), 0);
}

Step DenseBroadcastStep(Access source, const Dims& source_dims, int target, const Dims& dims) {
  if (dims.empty()) return BroadcastStep({}, source, {}, {target, 1}, {});
  const Dims row_dims(dims.begin() + 1, dims.end());
  return StridedStep({Rows::kFixed, dims[0].size}, source, {target, ElementCount(row_dims)},
                     LoopsOver(row_dims, source_dims), StridesAlong(dims, source_dims)[0]);
}

}  // namespace pentad::cpu
