#include "optim/adam.h"

#include <cmath>

#include "graph/primitives.h"

namespace pentad::optim {
namespace {

constexpr const char* kStepSize = "adam/step_size";
constexpr const char* kSecondCorrection = "adam/second_correction";
constexpr const char* kDecayedScale = "adam/decayed_scale";

std::string FirstMomentOf(const std::string& name) { return "first_moment/" + name; }
std::string SecondMomentOf(const std::string& name) { return "second_moment/" + name; }

class Adam : public Optimizer {
 public:
  explicit Adam(const AdamOptions& options) : options_(options) {}

  NamedTypes StateFor(const std::string& name, const Type& type) const override {
    return {{FirstMomentOf(name), type}, {SecondMomentOf(name), type}};
  }

  void BuildUpdate(const std::vector<Trainable>& trainables, const Value& gradient_scale,
                   const Value& enabled) const override {
    Graph& graph = enabled.graph();
    for (const Trainable& one : trainables) {
      const Value before = graph.Variable(one.name, one.gradient.type());
      graph.Assign(one.name, Updated(before, one, StepFor(one, gradient_scale, enabled)));
    }
  }

  bool updates_rows_apart() const override { return true; }

  void BuildRowUpdate(const TrainableRows& rows, const Value& gradient_scale,
                      const Value& enabled) const override {
    const AdamStep step = StepFor(rows.part, gradient_scale, enabled);
    const Value updated = Updated(Gather(rows.table, rows.ids), rows.part, step);
    const Value decayed = options_.weight_decay > 0
                              ? rows.table * Select(enabled, step.parameter_scale, 1)
                              : rows.table;
    enabled.graph().Assign(rows.part.name,
                           Scatter(ScatterMode::kReplace, decayed, rows.ids, updated));
  }

  // On the host, since 1 - 0.999^step loses half its digits in f32.
  void FeedStep(int64_t step, double learning_rate, TensorMap& inputs) const override {
    const auto correction = [&](double beta) { return 1 - std::pow(beta, step); };
    SetScalar<float>(inputs, kStepSize, learning_rate / correction(options_.constants.beta1));
    SetScalar<float>(inputs, kSecondCorrection,
                     1 / std::sqrt(correction(options_.constants.beta2)));
    SetScalar<float>(inputs, kDecayedScale, 1 - learning_rate * options_.weight_decay);
  }

 private:
  AdamStep StepFor(const Trainable& trainable, const Value& gradient_scale,
                   const Value& enabled) const {
    const auto input = [&](const char* name) {
      return enabled.graph().Input(name, gradient_scale.type());
    };
    const bool decays = trainable.decays || options_.decay_everything;
    return {gradient_scale, input(kStepSize), input(kSecondCorrection),
            decays ? input(kDecayedScale) : ScalarLike(gradient_scale, 1), enabled};
  }

  // It assigns the moments.
  Value Updated(const Value& parameter, const Trainable& trainable, const AdamStep& step) const {
    const auto& [name, gradient, decays] = trainable;
    Graph& graph = parameter.graph();
    const AdamState before{parameter, graph.Variable(FirstMomentOf(name), gradient.type()),
                           graph.Variable(SecondMomentOf(name), gradient.type())};
    const AdamState after = AdamUpdate(before, gradient.In(name), step, options_.constants);
    graph.Assign(FirstMomentOf(name), after.first_moment);
    graph.Assign(SecondMomentOf(name), after.second_moment);
    return after.parameter;
  }

  AdamOptions options_;
};

}  // namespace

std::unique_ptr<Optimizer> MakeAdam(const AdamOptions& options) {
  return std::make_unique<Adam>(options);
}

void AdamChoice::ListFields(Fields& fields) {
  // clang-format off
  fields.Add("beta1", options.constants.beta1, {.help = "How much of the gradient's mean is kept at each step.", .range = kFractions});
  fields.Add("beta2", options.constants.beta2, {.help = "How much of the mean of the gradient's square is kept at each step.", .range = kFractions});
  fields.Add("epsilon", options.constants.epsilon, {.help = "Added to the root of the mean square.", .range = kPositive});
  fields.Add("weight_decay", options.weight_decay, {.help = "Decoupled, as in AdamW. 0 gives plain Adam."});
  fields.Add("decay_everything", options.decay_everything, {.help = "Whether biases and norms decay too, as in Optax."});
  // clang-format on
  ListClipNorm(fields);
}

}  // namespace pentad::optim
