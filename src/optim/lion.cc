#include "optim/lion.h"

#include "graph/primitives.h"

namespace pentad::optim {
namespace {

constexpr const char* kLionRate = "lion/learning_rate";

std::string MomentumOf(const std::string& name) { return "momentum/" + name; }

class Lion : public Optimizer {
 public:
  explicit Lion(const LionOptions& options) : options_(options) {}

  NamedTypes StateFor(const std::string& name, const Type& type) const override {
    return {{MomentumOf(name), type}};
  }

  void BuildUpdate(const std::vector<Trainable>& trainables, const Value& gradient_scale,
                   const Value& enabled) const override {
    Graph& graph = enabled.graph();
    const Value rate = graph.Input(kLionRate, gradient_scale.type());
    for (const auto& [name, gradient, decays] : trainables) {
      const Value before = graph.Variable(name, gradient.type());
      const Value momentum = graph.Variable(MomentumOf(name), gradient.type());
      const Value g = gradient.In(name) * gradient_scale;
      const Value direction = options_.beta1 * momentum + (1 - options_.beta1) * g;
      const Value sign = Convert(Less(0, direction) - Less(direction, 0), g.dtype());
      graph.Assign(
          name, Select(enabled, before - (sign + options_.weight_decay * before) * rate, before));
      graph.Assign(MomentumOf(name),
                   Select(enabled, options_.beta2 * momentum + (1 - options_.beta2) * g, momentum));
    }
  }

  void FeedStep(int64_t /*step*/, double learning_rate, TensorMap& inputs) const override {
    SetScalar<float>(inputs, kLionRate, learning_rate);
  }

 private:
  LionOptions options_;
};

}  // namespace

std::unique_ptr<Optimizer> MakeLion(const LionOptions& options) {
  return std::make_unique<Lion>(options);
}

void LionChoice::ListFields(Fields& fields) {
  // clang-format off
  fields.Add("beta1", options.beta1, {.help = "The share of the momentum in the direction of a step.", .range = kFractions});
  fields.Add("beta2", options.beta2, {.help = "How much of the momentum is kept at each step.", .range = kFractions});
  fields.Add("weight_decay", options.weight_decay, {.help = "The weight decay of every parameter, scaled by the learning rate."});
  // clang-format on
  ListClipNorm(fields);
}

}  // namespace pentad::optim
