#include "backends/cpu/schedule.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/matmul.h"

namespace pentad::cpu {
namespace {

// Without a product, a strip is sized so that a few operands fit in the first-level cache.
constexpr int64_t kStreamingTileElements = 4096;
// A tile of a product reads all the weights, so many rows must share them. In
// transformer-tutorial's step on Ice Lake, 48 to 144 rows were about 5% slower.
constexpr int64_t kProductTileRows = 192;

std::vector<bool> NeededSteps(const Program& program) {
  std::vector<bool> wanted(program.buffers.size()), needed(program.steps.size());
  for (const auto& [name, result] : program.outputs) wanted[result.buffer] = true;
  for (const auto& [variable, value] : program.assignments) wanted[value] = true;
  for (size_t index = program.steps.size(); index-- > 0;) {
    const Step& step = program.steps[index];
    for (const Access& write : step.writes) {
      if (write && wanted[write.buffer]) needed[index] = true;
    }
    for (const int sum : step.sums) {
      if (wanted[sum]) needed[index] = true;
    }
    for (const Access& read : step.reads) {
      if (read && needed[index]) wanted[read.buffer] = true;
    }
  }
  return needed;
}

// A stage that is still taking steps.
class OpenStage {
 public:
  explicit OpenStage(const Program& program) : program_(program) {}

  bool Feeds(const Step& step) const {
    return std::any_of(step.reads.begin(), step.reads.end(),
                       [&](const Access& read) { return row_sizes_.contains(read.buffer); });
  }

  // A step may read this stage's results only in the rows that its own tile has just made.
  bool Accepts(const Step& step) const {
    if (stage_.steps.empty()) return true;
    if (step.kind != stage_.kind || step.kind == Step::kWhole || step.rows != stage_.rows) {
      return false;
    }
    return std::all_of(step.reads.begin(), step.reads.end(), [&](const Access& read) {
      const auto written = row_sizes_.find(read.buffer);
      return written == row_sizes_.end() || (read.row_size > 0 && read.row_size == written->second);
    });
  }

  void Add(int index) {
    const Step& step = program_.steps[index];
    stage_.kind = step.kind;
    stage_.rows = step.rows;
    stage_.steps.push_back(index);
    for (const Access& write : step.writes) {
      if (write) row_sizes_[write.buffer] = write.row_size;
    }
    for (const int sum : step.sums) row_sizes_[sum] = 0;
  }

  void CloseInto(std::vector<Stage>& stages) {
    if (stage_.steps.empty()) return;
    if (stage_.kind == Step::kByRows) {
      ChooseTileSize();
      ChoosePrefetches();
    }
    stages.push_back(std::exchange(stage_, {}));
    row_sizes_.clear();
  }

 private:
  void ChooseTileSize() {
    bool has_product = false;
    int64_t widest_row = 1;
    for (const int index : stage_.steps) {
      const Step& step = program_.steps[index];
      has_product |= step.is_product;
      for (const Access& read : step.reads) widest_row = std::max(widest_row, read.row_size);
      for (const Access& write : step.writes) widest_row = std::max(widest_row, write.row_size);
    }
    if (has_product) {
      stage_.row_multiple = kernels::kRowMultiple;
      stage_.tile_rows = kProductTileRows;
    } else {
      // Few enough tiles that claiming them, and adding their sums, costs nothing.
      constexpr int64_t kMostTiles = 128;
      stage_.tile_rows = std::max(CeilDiv(kStreamingTileElements, widest_row),
                                  CeilDiv(stage_.rows.capacity, kMostTiles));
    }
    stage_.tile_rows =
        std::min(stage_.tile_rows, RoundUp(stage_.rows.capacity, stage_.row_multiple));
    stage_.strip_rows =
        has_product ? stage_.tile_rows
                    : std::min(stage_.tile_rows, CeilDiv(kStreamingTileElements, widest_row));
  }

  // Each product takes the widest operand that comes from memory before the next product.
  void ChoosePrefetches() {
    stage_.upcoming.resize(stage_.steps.size());
    std::set<int> fetched;
    Access* slot = nullptr;
    for (size_t i = 0; i < stage_.steps.size(); ++i) {
      const Step& step = program_.steps[stage_.steps[i]];
      for (const Access& read : step.reads) {
        const bool is_cold =
            !row_sizes_.contains(read.buffer) && fetched.insert(read.buffer).second;
        if (is_cold && slot != nullptr && read.row_size > slot->row_size) *slot = read;
      }
      if (step.is_product) slot = &stage_.upcoming[i];
    }
  }

  const Program& program_;
  Stage stage_;
  std::map<int, int64_t> row_sizes_;  // Of the buffers written here.
};

}  // namespace

int64_t Stage::TileCount(int64_t row_count, int threads) const {
  const int64_t needed = CeilDiv(row_count, tile_rows);
  const bool worth_sharing = needed > 1 || row_multiple > 1;
  return worth_sharing ? std::min(RoundUp(needed, threads), CeilDiv(row_count, row_multiple))
                       : needed;
}

int64_t Stage::TileStart(int64_t tile, int64_t tile_count, int64_t row_count) const {
  return std::min(row_count, tile * CeilDiv(row_count, row_multiple) / tile_count * row_multiple);
}

std::vector<Stage> Schedule(const Program& program) {
  std::vector<Stage> stages;
  OpenStage early(program), current(program), late(program);
  const auto close_all = [&] {
    for (OpenStage* stage : {&early, &current, &late}) stage->CloseInto(stages);
  };
  const std::vector<bool> needed = NeededSteps(program);
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    if (!needed[index]) continue;
    const Step& step = program.steps[index];
    OpenStage& home = step.timing == Step::kEarly  ? early
                      : step.timing == Step::kLate ? late
                                                   : current;
    if (!home.Accepts(step) || late.Feeds(step) || (&home == &early && current.Feeds(step))) {
      close_all();
    }
    home.Add(index);
  }
  close_all();
  return stages;
}

}  // namespace pentad::cpu
