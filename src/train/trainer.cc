#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/suggest.h"
#include "data/placement.h"
#include "graph/autodiff.h"
#include "graph/primitives.h"
#include "runtime/weights.h"
#include "tensor/feature_names.h"

namespace pentad::train {
namespace {

constexpr const char* kStepKey = "train/step_key";
constexpr const char* kLossScale = "train/loss_scale";
constexpr const char* kExampleWeights = "train/example_weights";
constexpr const char* kLoss = "loss";
constexpr const char* kGradientNorm = "gradient_norm";

std::string GradientOf(const std::string& name) { return "gradient/" + name; }

nn::Parameters WithoutFrozen(const nn::Parameters& parameters,
                             const std::vector<std::string>& frozen) {
  nn::Parameters trainable = parameters;
  for (const std::string& path : frozen) {
    const std::string prefix = path.ends_with('/') ? path : path + '/';
    std::vector<std::string> paths;
    bool found = false;
    for (const auto& [name, parameter] : parameters) {
      if ((name + '/').starts_with(prefix)) {
        trainable.erase(name);
        found = true;
      }
      for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
        paths.push_back(name.substr(0, end));
      }
    }
    if (!found) {
      throw InputError("cannot freeze '{}': the model has no parameter there.{}", path,
                       DidYouMean(path, paths));
    }
  }
  if (trainable.empty()) throw InputError("every parameter is frozen, so nothing can be trained");
  return trainable;
}

double DivisorFor(const LossDivisor& divisor, const data::GlobalBatch& batch) {
  int64_t positions = 0;
  for (const data::Batch& part : batch.micro_batches) {
    positions += part.features.at(feature::kDecoderLossWeights).size();
  }
  if (divisor.kind == LossDivisor::kConstant) return divisor.constant;
  const int64_t count = divisor.kind == LossDivisor::kRealTokens   ? batch.target_tokens
                        : divisor.kind == LossDivisor::kPerExample ? batch.examples
                                                                   : positions;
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
    : model_(model),
      optimizer_(optimizer),
      backend_(backend),
      options_(std::move(options)),
      parameters_(models::ParametersOf(model)),
      trainable_(WithoutFrozen(parameters_, options_.frozen)),
      programs_(backend) {
  for (const auto& [name, parameter] : trainable_) {
    optimizer_state_.merge(optimizer.StateFor(name, parameter.type));
  }
}

void Trainer::Initialize() {
  for (const auto& [name, parameter] : parameters_) {
    backend_.SetVariable(name, parameter.initializer.Draw(parameter.type, options_.seed, name));
  }
  SetVariablesOrZeros(backend_, optimizer_state_, {});
}

void Trainer::Restore(const TensorMap& weights, const TensorMap& optimizer_state) {
  SetWeights(backend_, nn::TypesOf(parameters_), weights);
  SetVariablesOrZeros(backend_, optimizer_state_, optimizer_state);
  const auto is_stored = [&](const auto& slot) { return optimizer_state.contains(slot.first); };
  if (!optimizer_state.empty() && std::ranges::none_of(optimizer_state_, is_stored)) {
    LogWarning("the checkpoint's state is another optimiser's, so this one starts afresh");
  }
}

double Trainer::Loss(int64_t step, const data::GlobalBatch& batch) {
  const uint32_t run_key =
      FoldIn(static_cast<uint32_t>(options_.seed >> 32), static_cast<uint32_t>(options_.seed));
  SetScalar<uint32_t>(inputs_, kStepKey, FoldIn(run_key, static_cast<uint32_t>(step)));
  SetScalar<float>(inputs_, kLossScale, 1 / DivisorFor(options_.divisor, batch));

  double loss = 0;
  for (const data::Batch& micro_batch : batch.micro_batches) {
    for (const auto& [name, feature] : micro_batch.features) inputs_[name] = feature;
    if (options_.divisor.kind == LossDivisor::kPerExample)
      inputs_[kExampleWeights] = WeightsPerExample(micro_batch);
    const auto shape = models::BatchShape::Of(micro_batch.features);
    const bool first = &micro_batch == &batch.micro_batches.front();
    Shape key = shape.AsKey();
    key.push_back(first);
    Executable& accumulate =
        programs_.Get(key, [&](Graph& graph) { BuildAccumulate(graph, shape, first); });
    loss += accumulate.Run(inputs_).at(kLoss).scalar<float>();
  }
  return loss / static_cast<double>(std::max<int64_t>(batch.target_tokens, 1));
}

StepResult Trainer::Step(int64_t step, const data::GlobalBatch& batch, double learning_rate) {
  StepResult result{Loss(step, batch)};
  if (!std::isfinite(result.loss)) return result;

  optimizer_.FeedStep(step, learning_rate, inputs_);
  Executable& apply = programs_.Get({}, [&](Graph& graph) { BuildApply(graph); });
  result.gradient_norm = apply.Run(inputs_).at(kGradientNorm).scalar<float>();
  result.applied = std::isfinite(result.gradient_norm);
  return result;
}

TensorMap Trainer::Weights() const { return GetVariables(backend_, nn::TypesOf(parameters_)); }

TensorMap Trainer::OptimizerState() const { return GetVariables(backend_, optimizer_state_); }

TensorMap Trainer::Gradients() const {
  TensorMap gradients;
  for (const auto& [name, parameter] : trainable_) {
    gradients[name] = backend_.GetVariable(GradientOf(name));
  }
  return gradients;
}

// The first micro-batch of a step sets the gradients, and the others add to them.
void Trainer::BuildAccumulate(Graph& graph, const models::BatchShape& shape, bool first) const {
  nn::Network network{graph};
  models::TrainingBatch batch = models::DeclareBatch(graph, shape);
  models::AddDropoutKeys(batch, graph.Input(kStepKey, {DType::kU32, {}}));
  const Value losses = model_.TokenLosses(nn::Scope(network), batch, models::LossKind::kObjective);
  graph.Output(kLoss, SumAll(losses * batch.loss_weights));
  const Value weights = options_.divisor.kind == LossDivisor::kPerExample
                            ? graph.Input(kExampleWeights, batch.loss_weights.type())
                            : batch.loss_weights;
  const Value loss = SumAll(losses * (weights * graph.Input(kLossScale, {})));

  Values variables;
  for (const auto& [name, parameter] : trainable_) {
    variables.push_back(graph.Variable(name, parameter.type));
  }
  const Values gradients = pentad::Gradients(loss, variables);
  auto gradient = gradients.begin();
  for (const auto& [name, parameter] : trainable_) {
    const Value addition = *gradient++;
    graph.Assign(GradientOf(name),
                 first ? addition : graph.Variable(GradientOf(name), parameter.type) + addition);
  }
}

void Trainer::BuildApply(Graph& graph) const {
  std::vector<optim::Trainable> trainables;
  Values squares;
  for (const auto& [name, parameter] : trainable_) {
    const Value gradient = graph.Variable(GradientOf(name), parameter.type);
    const double limit = options_.clip_value;
    trainables.push_back({name, limit > 0 ? Minimum(Maximum(gradient, -limit), limit) : gradient,
                          parameter.decays()});
    squares.push_back(Dot(gradient, gradient, AxesOf(gradient.dims())));
  }
  Value total = ScalarLike(squares[0].In("optimizer"), 0);
  for (const Value& square : squares) total = total + square;
  const Value norm = Sqrt(total);
  graph.Output(kGradientNorm, norm);
  const Value scale =
      options_.clip_norm > 0 ? Minimum(options_.clip_norm / (norm + 1e-6), 1) : ScalarLike(norm, 1);
  optimizer_.BuildUpdate(trainables, scale, Less(norm, INFINITY));
}

}  // namespace pentad::train
