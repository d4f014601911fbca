#include "backends/cpu/memory_plan.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "backends/cpu/block_placement.h"
#include "base/arithmetic.h"

namespace pentad::cpu {
namespace {

using Place = MemoryPlan::Place;

constexpr int kEndOfRun = std::numeric_limits<int>::max();

// A step's place in the schedule.
struct Moment {
  int stage = -1;
  int order = -1;  // Counts steps over all stages.
  const Step* step = nullptr;
};

struct Use {
  Moment at;
  int64_t row_size;
};

struct Life {
  Use written = {};
  std::vector<Use> reads;
  bool is_result = false;

  Moment end() const {
    if (is_result) return {kEndOfRun, kEndOfRun};
    return reads.empty() ? written.at : reads.back().at;
  }
  bool stays_in_tile() const { return written.row_size > 0 && end().stage == written.at.stage; }
};

class Planner {
 public:
  Planner(const Program& program, const std::vector<Stage>& stages, int threads)
      : program_(program),
        stages_(stages),
        threads_(threads),
        lives_(program.buffers.size()),
        heir_(program.buffers.size()),
        ancestor_(program.buffers.size()),
        assigned_to_(program.buffers.size(), -1) {
    plan_.places.resize(program.buffers.size());
    std::iota(heir_.begin(), heir_.end(), 0);
    std::iota(ancestor_.begin(), ancestor_.end(), 0);
    for (const auto& [variable, value] : program.assignments) assigned_to_[value] = variable;
  }

  MemoryPlan Plan(bool lend) {
    TraceLives();
    ChainOverwrites();
    for (const auto& [variable, value] : program_.assignments) TryPlaceInVariable(variable, value);
    if (!lend) vacancies_.clear();
    PlaceTemporaries();
    return std::move(plan_);
  }

 private:
  void TraceLives() {
    for (int stage = 0; stage < std::ssize(stages_); ++stage) {
      for (const int index : stages_[stage].steps) {
        const Step& step = program_.steps[index];
        const Moment now{stage, static_cast<int>(moments_.size()), &step};
        moments_.push_back(now);
        for (const Access& read : step.reads) {
          if (read) lives_[read.buffer].reads.push_back({now, read.row_size});
        }
        for (const Access& write : step.writes) {
          if (write) lives_[write.buffer].written = {now, write.row_size};
        }
        for (const int sum : step.sums) lives_[sum].written = {now, 0};
      }
    }
    for (const auto& [name, result] : program_.outputs) lives_[result.buffer].is_result = true;
    for (const auto& [variable, value] : program_.assignments) lives_[value].is_result = true;
  }

  // Whether the step at `now` is the last to need `buffer`, on every thread.
  bool DiesAt(int buffer, const Moment& now) const {
    const Life& life = lives_[buffer];
    if (life.end().order != now.order) return false;
    const Use& last = life.reads.back();
    return std::all_of(life.reads.begin(), life.reads.end() - 1, [&](const Use& use) {
      return use.at.stage < now.stage ||
             (use.at.order < now.order && use.row_size > 0 && use.row_size == last.row_size);
    });
  }

  // Whether the step at `now` may write `to` over `from`.
  bool Overwrites(const Moment& now, int from, int to) const {
    const auto joins_them = [&](const Step::Overwrite& overwrite) {
      return now.step->reads[overwrite.read].buffer == from &&
             now.step->writes[overwrite.write].buffer == to;
    };
    return from >= 0 && std::ranges::any_of(now.step->overwrites, joins_them) && DiesAt(from, now);
  }

  // Afterwards each chain of buffers in one piece of memory is known by its last, the heir.
  void ChainOverwrites() {
    for (auto now = moments_.rbegin(); now != moments_.rend(); ++now) {
      for (const Step::Overwrite& overwrite : now->step->overwrites) {
        const int from = now->step->reads[overwrite.read].buffer;
        const int to = now->step->writes[overwrite.write].buffer;
        if (from < 0 || program_.buffers[from].kind != Buffer::kTemporary) continue;
        const int heir = heir_[to];
        if (ancestor_[heir] != to || !DiesAt(from, *now)) continue;
        // An update that began in a temporary would have to be held, and copied after the run.
        if (Overwrites(*now, assigned_to_[heir], to)) continue;
        // A tile in cache is a better place than memory that would have to be written back.
        if (StaysInTile(heir) && !lives_[from].stays_in_tile()) continue;
        heir_[from] = heir;
        ancestor_[heir] = from;
      }
    }
  }

  Moment Start(int heir) const { return lives_[ancestor_[heir]].written.at; }

  bool StaysInTile(int heir) const {
    return lives_[heir].stays_in_tile() && Start(heir).stage == lives_[heir].end().stage;
  }

  void TryPlaceInVariable(int variable, int value) {
    if (plan_.places[value].area == Place::kInVariable) return;
    const Moment start = Start(value);
    const int last_read = lives_[variable].end().stage;
    if (last_read < start.stage || Overwrites(start, variable, ancestor_[value])) {
      plan_.places[value] = {.area = Place::kInVariable, .variable = variable};
      vacancies_.push_back(
          {variable, program_.buffers[value].size, last_read + 1, start.stage - 1});
    }
  }

  void PlaceTemporaries() {
    std::vector<Block> shared;
    std::vector<std::vector<Block>> per_stage(stages_.size());
    for (int buffer = 0; buffer < std::ssize(lives_); ++buffer) {
      const Life& life = lives_[buffer];
      Place& place = plan_.places[buffer];
      if (life.written.at.step == nullptr || heir_[buffer] != buffer ||
          place.area == Place::kInVariable) {
        continue;
      }
      if (StaysInTile(buffer)) {
        const int stage = life.written.at.stage;
        place.area = Place::kPerThread;
        per_stage[stage].push_back({life.written.row_size * stages_[stage].strip_rows,
                                    Start(buffer).order, life.end().order, &place.offset});
      } else {
        place.area = Place::kShared;
        shared.push_back({program_.buffers[buffer].size, Start(buffer).stage, life.end().stage,
                          &place.offset, &place.variable});
      }
    }
    int64_t scratch_size = 0;
    for (const Moment& now : moments_) {
      scratch_size = std::max(scratch_size, now.step->scratch_size);
      for (const int sum : now.step->sums) shared.push_back(PartsOf(sum, now));
    }
    plan_.shared_size = PlaceBlocks(std::move(shared), vacancies_);
    for (Place& place : plan_.places) {
      if (place.variable >= 0) place.area = Place::kInVariable;
    }
    for (std::vector<Block>& blocks : per_stage) {
      plan_.scratch_offset = std::max(plan_.scratch_offset, PlaceBlocks(std::move(blocks)));
    }
    plan_.per_thread_size = RoundUp(plan_.scratch_offset + scratch_size + 1, kLineElements);

    for (int buffer = 0; buffer < std::ssize(lives_); ++buffer) {
      const Place& inherited = plan_.places[heir_[buffer]];
      Place& place = plan_.places[buffer];
      place.area = inherited.area;
      place.offset = inherited.offset;
      place.variable = inherited.variable;
    }
  }

  Block PartsOf(int sum, const Moment& now) {
    const Stage& stage = stages_[now.stage];
    const int64_t parts = stage.kind == Step::kByRows
                              ? stage.TileCount(stage.rows.capacity, threads_)
                              : now.step->tasks;
    Place& place = plan_.places[sum];
    place.part_stride = RoundUp(program_.buffers[sum].size, kLineElements);
    return {parts * place.part_stride, now.stage, now.stage, &place.parts_offset};
  }

  const Program& program_;
  const std::vector<Stage>& stages_;
  const int threads_;
  std::vector<Moment> moments_;
  std::vector<Life> lives_;
  std::vector<int> heir_, ancestor_, assigned_to_;
  std::vector<Vacancy> vacancies_;  // In variables, between their old and their new values.
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan PlanMemory(const Program& program, const std::vector<Stage>& stages, int threads,
                      bool lend) {
  return Planner(program, stages, threads).Plan(lend);
}

}  // namespace pentad::cpu
