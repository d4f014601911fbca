#include "train/step_graphs.h"

#include <cmath>

#include "base/error.h"
#include "base/wording.h"
#include "graph/autodiff.h"
#include "graph/primitives.h"

namespace pentad::train {
namespace {

constexpr const char* kLossSum = "train/loss_sum";
// The share of a step's observation in a statistic, as in PyTorch's batch normalisation.
constexpr double kStatisticRate = 0.1;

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
  return trainable;
}

}  // namespace

StepGraphs::StepGraphs(const models::Model& model, const optim::Optimizer& optimizer,
                       TrainerOptions options, int data_shards)
    : model_(model),
      optimizer_(optimizer),
      options_(std::move(options)),
      data_shards_(data_shards),
      parameters_(models::ParametersOf(model)) {
  if (optimizer.updates_rows_apart()) used_rows_ = UsedRows(model, options_.used_ids);
  for (const auto& [name, parameter] : WithoutFrozen(parameters_, options_.frozen)) {
    if (parameter.is_base || parameter.is_fixed) continue;
    (parameter.is_statistic ? statistics_ : trainable_)[name] = parameter;
    if (!parameter.is_statistic)
      optimizer_state_.merge(optimizer.StateFor(name, GradientType(name)));
    if (used_rows_.Covers(name)) narrowed_state_.merge(optimizer.StateFor(name, parameter.type));
  }
  if (trainable_.empty()) throw InputError("every parameter is frozen, so nothing can be trained");
}

Type StepGraphs::GradientType(const std::string& name) const {
  const Type& type = parameters_.at(name).type;
  return used_rows_.Covers(name) ? used_rows_.Narrowed(type) : type;
}

NamedTypes StepGraphs::Sums() const {
  NamedTypes sums;
  for (const nn::Parameters* group : {&trainable_, &statistics_}) {
    for (const auto& [name, parameter] : *group) sums[GradientOf(name)] = GradientType(name);
  }
  return sums;
}

void StepGraphs::BuildAccumulate(Graph& graph, const models::BatchShape& shape, Turn turn) const {
  const auto add_to = [&](const std::string& name, const Value& addition) {
    const Value sum = turn.first ? addition : graph.Variable(name, addition.type()) + addition;
    graph.Assign(name, sum);
    return sum;
  };
  nn::Network network{graph};
  models::TrainingBatch batch = models::DeclareBatch(graph, shape);
  const Value losses = TokenLosses(network, batch);
  graph.Output(kLoss, add_to(kLossSum, SumAll(losses * batch.loss_weights)));
  const Value weights = options_.divisor.kind == LossDivisor::kPerExample
                            ? graph.Input(kExampleWeights, batch.loss_weights.type())
                            : batch.loss_weights;
  const Value loss = SumAll(losses * (weights * graph.Input(kLossScale, {})));

  Values variables;
  for (const auto& [name, parameter] : trainable_)
    variables.push_back(graph.Variable(name, parameter.type));
  const Values gradients = Gradients(loss, variables);
  auto gradient = gradients.begin();
  for (const auto& [name, parameter] : trainable_) {
    graph.DeclareOpenSum(GradientOf(name), {.when_read = true, .when_assigned = turn.defers});
    add_to(GradientOf(name),
           used_rows_.Covers(name) ? used_rows_.NarrowedGradient(*gradient) : *gradient);
    ++gradient;
  }
  for (const auto& [name, parameter] : statistics_)
    add_to(GradientOf(name), network.observations.at(name));
}

void StepGraphs::BuildApply(Graph& graph) const {
  std::vector<optim::Trainable> trainables;
  std::vector<optim::TrainableRows> tables;
  Values squares;
  for (const auto& [name, parameter] : trainable_) {
    const Value gradient = graph.Variable(GradientOf(name), GradientType(name));
    const double limit = options_.clip_value;
    const optim::Trainable trainable{
        name, limit > 0 ? Minimum(Maximum(gradient, -limit), limit) : gradient, parameter.decays()};
    if (used_rows_.Covers(name)) {
      tables.push_back(
          {trainable, graph.Variable(name, parameter.type).In(name), used_rows_.Ids(gradient)});
    } else {
      trainables.push_back(trainable);
    }
    squares.push_back(Dot(gradient, gradient, AxesOf(gradient.dims())));
  }
  Value total = ScalarLike(squares[0].In("optimizer"), 0);
  for (const Value& square : squares) total = total + square;
  const Value norm = Sqrt(total);
  graph.Output(kGradientNorm, norm);
  const Value scale =
      options_.clip_norm > 0 ? Minimum(options_.clip_norm / (norm + 1e-6), 1) : ScalarLike(norm, 1);
  const Value loss = graph.Variable(kLossSum, {});
  const Value enabled = Less(norm, INFINITY) * Less(Maximum(loss, -loss), INFINITY);
  optimizer_.BuildUpdate(trainables, scale, enabled);
  for (const optim::TrainableRows& table : tables) optimizer_.BuildRowUpdate(table, scale, enabled);
  for (const auto& [name, parameter] : statistics_) {
    const Value seen =
        graph.Variable(GradientOf(name), parameter.type) / graph.Input(kMicroBatches, {});
    const Value before = graph.Variable(name, parameter.type);
    graph.Assign(name, Select(enabled, before + (seen - before) * kStatisticRate, before));
  }
}

void StepGraphs::BuildTokenLosses(Graph& graph, const models::BatchShape& shape) const {
  nn::Network network{graph};
  models::TrainingBatch batch = models::DeclareBatch(graph, shape);
  graph.Output(kLoss, TokenLosses(network, batch));
}

Value StepGraphs::TokenLosses(nn::Network& network, models::TrainingBatch& batch) const {
  network.training = true;
  network.expert_shards = data_shards_;
  models::AddDropoutKeys(batch, network.graph.Input(kStepKey, {DType::kU32, {}}));
  return model_.TokenLosses(nn::Scope(network), batch, models::LossKind::kObjective);
}

}  // namespace pentad::train
