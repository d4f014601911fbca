#include "graph/composites/attention.h"

#include <algorithm>

#include "backends/cpu/lower/ops.h"
#include "graph/composites/rotary.h"
#include "kernels/attention.h"
#include "kernels/elementwise.h"

namespace pentad::cpu {
namespace {

using Segment = TokenLayout::Segment;
using Slot = AttentionOp::Slot;

// Shares the segments and heads of an Attention or its Backward among tasks. The step's reads are
// the node's inputs, in order.
class AttentionWork {
 public:
  AttentionWork(const Builder& builder, const Site& site, const AttentionOptions& options)
      : options_(options),
        queries_(builder.RowsOver(builder.dims(site.in(Slot::kQuery)))),
        keys_(builder.RowsOver(builder.dims(site.in(Slot::kKey)))),
        heads_(builder.dims(site.in(Slot::kQuery))[2].size),
        features_(builder.dims(site.in(Slot::kKey))[3].size),
        group_(builder.dims(site.in(Slot::kQuery))[3].size / features_),
        bias_(BiasShape(builder, site.in(Slot::kBias))),
        tasks_(kTasksPerThread * builder.threads()) {}

  const Rows& queries() const { return queries_; }
  const Rows& keys() const { return keys_; }
  int64_t key_width() const { return heads_ * features_; }
  int64_t width() const { return key_width() * group_; }

  Step NewStep(Builder& builder, const Site& site) const {
    Step step{.kind = Step::kTasks, .tasks = tasks_};
    for (const Port input : site.node.inputs) {
      step.reads.push_back(input ? builder.ReadAll(input, builder.RowsOver(builder.dims(input)))
                                 : Access{});
    }
    step.scratch_size = kernels::AttentionScratchSize(builder.dims(site.in(Slot::kKey))[1].size,
                                                      features_, options_.limits.cap > 0);
    return step;
  }

  // Calls visit(segment, first query token, first key token) for this task's share. Each task takes
  // a run of whole segments or, when there are few, of heads.
  template <typename Visit>
  void ForEachSegment(const Call& call, const Visit& visit) const {
    const std::vector<Segment>& segments = call.frame.layouts[queries_.layout].segments();
    const int64_t parts = std::ssize(segments) >= 2 * tasks_ ? 1 : heads_;
    const int64_t units = std::ssize(segments) * parts;
    const int64_t end = (call.task + 1) * units / tasks_;
    for (int64_t unit = call.task * units / tasks_; unit < end; ++unit) {
      const Segment& query = segments[unit / parts];
      const Segment* found = call.frame.layouts[keys_.layout].Counterpart(query);
      const Segment key = found != nullptr ? *found : Segment{};
      kernels::AttentionSegment segment = SegmentAt(call, query, key);
      segment.first_head = unit % parts * heads_ / parts;
      segment.end_head = (unit % parts + 1) * heads_ / parts;
      visit(segment, query.first_token, key.first_token);
    }
  }

  // Of one product of queries and keys, counting those that a causal mask hides.
  double Flops(const Frame& frame) const {
    double pairs = 0;
    for (const Segment& query : frame.layouts[queries_.layout].segments()) {
      const Segment* key = frame.layouts[keys_.layout].Counterpart(query);
      if (key != nullptr) pairs += static_cast<double>(query.size) * key->size;
    }
    return 2 * pairs * static_cast<double>(width());
  }

  // Keys that no query sees are written by no kernel.
  void ZeroUnseenKeys(const Call& call, float* gradient) const {
    if (call.task != 0 || queries_ == keys_) return;
    for (const Segment& key : call.frame.layouts[keys_.layout].segments()) {
      if (call.frame.layouts[queries_.layout].Counterpart(key) != nullptr) continue;
      std::fill_n(gradient + key.first_token * key_width(), key.size * key_width(), 0.0F);
    }
  }

 private:
  // Enough to even out segments of different lengths.
  static constexpr int64_t kTasksPerThread = 8;

  kernels::AttentionSegment SegmentAt(const Call& call, const Segment& query,
                                      const Segment& key) const {
    const auto from_query = [&](const auto* array) {
      return array != nullptr ? array + query.first_token : nullptr;
    };
    kernels::AttentionSegment segment{};
    segment.query = call.in(Slot::kQuery) + query.first_token * width();
    segment.key = call.in(Slot::kKey) + key.first_token * key_width();
    segment.value = call.in(Slot::kValue) + key.first_token * key_width();
    segment.queries = query.size;
    segment.keys = key.size;
    segment.heads = heads_;
    segment.features = features_;
    segment.group = group_;
    segment.first_query_position = *from_query(call.in<int32_t>(Slot::kQueryPositions));
    if (key.size > 0) {
      segment.first_key_position = call.in<int32_t>(Slot::kKeyPositions)[key.first_token];
    }
    segment.scale = static_cast<float>(options_.scale);
    segment.cap = static_cast<float>(options_.limits.cap);
    segment.window = static_cast<int32_t>(options_.limits.window);
    segment.causal = options_.causal;
    segment.bidirectional = from_query(call.in<int32_t>(Slot::kBidirectional));
    segment.bias = {call.in(Slot::kBias), bias_.reach, bias_.heads};
    segment.mask = MaskOf(options_.dropout, from_query(call.in<uint32_t>(Slot::kDropoutKeys)));
    return segment;
  }

  AttentionOptions options_;
  Rows queries_, keys_;
  int64_t heads_, features_, group_;
  kernels::DistanceBias bias_;
  int64_t tasks_;
};

}  // namespace

bool AttentionIsOverDeclaredSegments(const Graph& graph, const Node& node) {
  const auto declared = [&](Slot slot) {
    return std::count(graph.paddings().begin(), graph.paddings().end(), node.inputs[slot]) > 0;
  };
  return declared(Slot::kQuerySegments) && declared(Slot::kKeySegments);
}

void LowerAttention(Builder& builder, const Site& site) {
  const AttentionWork work(builder, site, site.node.as<AttentionOp>().options);
  Step step = work.NewStep(builder, site);
  step.writes = {builder.WriteAll(site.out(), work.queries())};
  step.flops = [work](const Frame& frame) { return 2 * work.Flops(frame); };
  step.run = [work](const Call& call) {
    work.ForEachSegment(
        call, [&](const kernels::AttentionSegment& segment, int64_t query, int64_t) {
          kernels::Attend(segment, call.scratch(), call.out() + query * work.width());
        });
  };
  builder.Add(std::move(step));
}

void LowerAttentionBackward(Builder& builder, const Site& site) {
  const AttentionWork work(builder, site, site.forward<AttentionOp>().options);
  Step step = work.NewStep(builder, site);
  for (const Slot slot : {Slot::kQuery, Slot::kKey, Slot::kValue}) {
    const Port gradient = site.gradient_of(slot);
    step.writes.push_back(
        gradient ? builder.WriteAll(gradient, slot == Slot::kQuery ? work.queries() : work.keys())
                 : Access{builder.NewTemporary(ElementCount(builder.dims(site.in(slot))))});
  }
  const Port bias_gradient = site.gradient_of(Slot::kBias);
  if (bias_gradient) step.sums = {builder.WriteAll(bias_gradient).buffer};
  step.flops = [work](const Frame& frame) { return 4 * work.Flops(frame); };
  step.run = [work, for_bias = static_cast<bool>(bias_gradient)](const Call& call) {
    work.ZeroUnseenKeys(call, call.out(Slot::kKey));
    work.ZeroUnseenKeys(call, call.out(Slot::kValue));
    work.ForEachSegment(
        call, [&](const kernels::AttentionSegment& segment, int64_t query, int64_t key) {
          const int64_t width = work.width();
          kernels::AttendBackward(
              segment, call.scratch(),
              {call.in(Slot::kSlotCount) + query * width, call.out(Slot::kQuery) + query * width,
               call.out(Slot::kKey) + key * work.key_width(),
               call.out(Slot::kValue) + key * work.key_width(), for_bias ? call.sum() : nullptr});
        });
  };
  builder.Add(std::move(step));
}

void LowerRotary(Builder& builder, const Site& site) {
  const Dims& turns = builder.dims(site.in(RotaryOp::kTurns));
  const Rows rows = builder.RowsOver(OuterDims(turns));
  const int64_t run = turns.back().size;
  const int64_t width = ElementCount(site.node.types[0].dims) / ElementCount(OuterDims(turns));
  const float direction = site.node.as<RotaryOp>().backwards ? -1 : 1;
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(RotaryOp::kX), rows),
                         builder.Read(site.in(RotaryOp::kTurns), rows)},
               .writes = {builder.Write(site.out(), rows)},
               .overwrites = {{0, 0}},
               .run = [=](const Call& call) {
                 for (int64_t token = 0; token < call.in_size(1) / run; ++token) {
                   kernels::Rotate(call.in(0) + token * width, width, call.in(1) + token * run,
                                   run / 2, direction, call.out() + token * width);
                 }
               }});
}

}  // namespace pentad::cpu
