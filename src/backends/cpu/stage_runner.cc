#include "backends/cpu/stage_runner.h"

#include <algorithm>

#include "kernels/reduce.h"

namespace pentad::cpu {
namespace {

void RunCall(const Program& program, const Step& step, const Call& call) {
  for (size_t i = 0; i < step.sums.size(); ++i) {
    std::fill_n(call.sum(i), program.buffers[step.sums[i]].size, 0.0F);
  }
  step.run(call);
}

void JoinSums(const Program& program, const Step& step, const Frame& frame, int64_t parts) {
  for (const int sum : step.sums) {
    const Frame::Location& location = frame.locations[sum];
    const int64_t size = program.buffers[sum].size;
    std::fill_n(location.data, size, 0.0F);
    for (int64_t part = 0; part < parts; ++part) {
      kernels::AddRows(location.parts + part * location.part_stride, 1, size, location.data);
    }
  }
}

void RunByRows(const Program& program, const Stage& stage, const Frame& frame) {
  const int64_t rows = frame.Count(stage.rows);
  const int64_t tiles = stage.TileCount(rows, frame.pool->size());
  frame.pool->ParallelFor(tiles, [&](int64_t tile, int thread) {
    const int64_t begin = stage.TileStart(tile, tiles, rows);
    const int64_t end = stage.TileStart(tile + 1, tiles, rows);
    for (size_t i = 0; i < stage.steps.size(); ++i) {
      const Step& step = program.steps[stage.steps[i]];
      Call call(step, frame, thread, tile, begin, end - begin);
      call.upcoming = {call.AddressOf(stage.upcoming[i]), call.rows * stage.upcoming[i].row_size};
      RunCall(program, step, call);
    }
  });
  for (const int index : stage.steps) JoinSums(program, program.steps[index], frame, tiles);
}

void RunTasks(const Program& program, const Stage& stage, const Frame& frame) {
  int64_t tasks = 0;
  for (const int index : stage.steps) tasks += program.steps[index].tasks;
  frame.pool->ParallelFor(tasks, [&](int64_t task, int thread) {
    auto index = stage.steps.begin();
    for (; task >= program.steps[*index].tasks; ++index) task -= program.steps[*index].tasks;
    const Step& step = program.steps[*index];
    RunCall(program, step, Call(step, frame, thread, task));
  });
  for (const int index : stage.steps) {
    JoinSums(program, program.steps[index], frame, program.steps[index].tasks);
  }
}

}  // namespace

void RunStage(const Program& program, const Stage& stage, const Frame& frame) {
  if (stage.kind == Step::kByRows) return RunByRows(program, stage, frame);
  if (stage.kind == Step::kTasks) return RunTasks(program, stage, frame);
  const Step& step = program.steps[stage.steps[0]];
  step.run(Call(step, frame, 0, 0));
}

}  // namespace pentad::cpu
