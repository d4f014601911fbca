#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/log.h"
#include "base/random.h"
#include "data/packing.h"
#include "runtime/backend.h"
#include "tensor/feature_names.h"

namespace pentad::train {
namespace {

double DivisorFor(const LossDivisor& divisor, const StepCounts& counts) {
  if (divisor.kind == LossDivisor::kConstant) return divisor.constant;
  const int64_t count = divisor.kind == LossDivisor::kRealTokens   ? counts.target_tokens
                        : divisor.kind == LossDivisor::kPerExample ? counts.examples
                                                                   : counts.target_positions;
  return static_cast<double>(std::max<int64_t>(count, 1));
}

// The loss weights, scaled so that each example's add up to 1.
Tensor WeightsPerExample(const data::Batch& batch) {
  Tensor scaled = batch.features.at(feature::kDecoderLossWeights).Clone();
  for (const data::Placement& placement : batch.placements) {
    const auto [begin, end] = data::TargetRange(batch, placement);
    const std::span<float> weights = scaled.elements<float>().subspan(begin, end - begin);
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= std::max(total, 1.0F);
  }
  return scaled;
}

}  // namespace

Trainer::Trainer(const models::Model& model, const optim::Optimizer& optimizer, Backend& backend,
                 TrainerOptions options)
    : backend_(backend),
      graphs_(model, optimizer, std::move(options), backend.place().mesh.data),
      programs_(backend) {
  backend.DeclareVariables(nn::TypesOf(parameters()), VariableRole::kWeights);
  backend.DeclareVariables(graphs_.Sums(), VariableRole::kOptimizerState);
}

void Trainer::Initialize() {
  for (const auto& [name, parameter] : parameters()) {
    backend_.SetVariable(name,
                         parameter.initializer.Draw(parameter.type, graphs_.options().seed, name));
  }
  SetVariablesOrZeros(backend_, graphs_.optimizer_state(), {}, VariableRole::kOptimizerState);
}

void Trainer::Restore(const TensorMap& weights, const TensorMap& optimizer_state) {
  SetWeights(backend_, nn::TypesOf(parameters()), weights);
  TensorMap kept = optimizer_state;
  for (const auto& [name, type] : graphs_.narrowed_state()) {
    if (kept.contains(name) && kept[name].shape() == ShapeOf(type.dims))
      kept[name] = graphs_.used_rows().Narrowed(kept[name]);
  }
  SetVariablesOrZeros(backend_, graphs_.optimizer_state(), kept, VariableRole::kOptimizerState);
  const auto is_stored = [&](const auto& slot) { return optimizer_state.contains(slot.first); };
  if (!optimizer_state.empty() && std::ranges::none_of(graphs_.optimizer_state(), is_stored)) {
    LogWarning("the checkpoint's state is another optimiser's, so this one starts afresh");
  }
}

std::function<StepResult()> Trainer::Start(int64_t step, const data::GlobalBatch& batch,
                                           double learning_rate) {
  const MeshBatch spread = SpreadOverMesh(batch, backend_);
  const std::function<double()> loss = Accumulate(step, spread);
  TensorMap inputs;
  SetScalar<float>(inputs, StepGraphs::kMicroBatches, spread.micro_batches.size());
  graphs_.optimizer().FeedStep(step, learning_rate, inputs);
  const PendingOutputs update =
      programs_.Get({}, [&](Graph& graph) { graphs_.BuildApply(graph); }).Start(inputs);
  return [loss, update, counts = spread.counts] {
    StepResult result{.loss = loss(),
                      .gradient_norm = update().at(StepGraphs::kGradientNorm).scalar<float>(),
                      .counts = counts};
    result.applied = std::isfinite(result.loss) && std::isfinite(result.gradient_norm);
    return result;
  };
}

double Trainer::Loss(int64_t step, const data::GlobalBatch& batch) {
  return Accumulate(step, SpreadOverMesh(batch, backend_))();
}

TensorMap Trainer::InputsFor(int64_t step, const StepCounts& counts,
                             const data::Batch& rows) const {
  const TrainerOptions& options = graphs_.options();
  const uint32_t run_key =
      FoldIn(static_cast<uint32_t>(options.seed >> 32), static_cast<uint32_t>(options.seed));
  graphs_.used_rows().RequireOnlyUsed(rows.features);
  TensorMap inputs = rows.features;
  SetScalar<uint32_t>(inputs, StepGraphs::kStepKey, FoldIn(run_key, static_cast<uint32_t>(step)));
  SetScalar<float>(inputs, StepGraphs::kLossScale, 1 / DivisorFor(options.divisor, counts));
  if (options.divisor.kind == LossDivisor::kPerExample)
    inputs[StepGraphs::kExampleWeights] = WeightsPerExample(rows);
  return inputs;
}

std::function<double()> Trainer::Accumulate(int64_t step, const MeshBatch& batch) {
  // Letting go of a run's outputs waits for it, so all are kept.
  std::vector<PendingOutputs> runs;
  for (const MeshBatch::Part& part : batch.micro_batches) {
    Shape key = part.shape.AsKey();
    const StepGraphs::Turn turn = graphs_.TurnOf(std::ssize(runs), std::ssize(batch.micro_batches));
    key.insert(key.end(), {turn.first, turn.defers});
    Executable& program =
        programs_.Get(key, [&](Graph& graph) { graphs_.BuildAccumulate(graph, part.shape, turn); });
    runs.push_back(program.Start(InputsFor(step, batch.counts, part.rows)));
  }
  return [runs, tokens = std::max<int64_t>(batch.counts.target_tokens, 1)] {
    return runs.back()().at(StepGraphs::kLoss).scalar<float>() / static_cast<double>(tokens);
  };
}

LazyTensors Trainer::LazyWeights() const {
  nn::Parameters own = parameters();
  std::erase_if(own, [](const auto& entry) { return entry.second.is_base; });
  return LazyVariables(nn::TypesOf(own));
}

LazyTensors Trainer::LazyOptimizerState() const {
  LazyTensors state = LazyVariables(graphs_.optimizer_state());
  for (const auto& [name, type] : graphs_.narrowed_state())
    state.specs[name].shape = ShapeOf(type.dims);
  state.fetch = [this](const std::string& name) {
    const auto whole = graphs_.narrowed_state().find(name);
    if (whole == graphs_.narrowed_state().end()) return backend_.GetVariable(name);
    return graphs_.used_rows().Widened(backend_.GetVariable(name), ShapeOf(whole->second.dims));
  };
  return state;
}

LazyTensors Trainer::LazyVariables(const NamedTypes& types) const {
  LazyTensors lazy{{}, [this](const std::string& name) { return backend_.GetVariable(name); }};
  for (const auto& [name, type] : types) lazy.specs[name] = {type.dtype, ShapeOf(type.dims)};
  return lazy;
}

}  // namespace pentad::train
