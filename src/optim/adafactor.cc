#include "optim/adafactor.h"

#include <cmath>
#include <functional>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/primitives.h"

namespace pentad::optim {
namespace {

constexpr const char* kAdafactorRate = "adafactor/learning_rate";
constexpr const char* kMixingRate = "adafactor/mixing_rate";

Value RootMeanSquare(const Value& x) {
  return Sqrt(Dot(x, x, AxesOf(x.dims())) / static_cast<double>(ElementCount(x.dims())));
}

class Adafactor : public Optimizer {
 public:
  explicit Adafactor(const AdafactorOptions& options) : options_(options) {}

  NamedTypes StateFor(const std::string& name, const Type& type) const override {
    const Dims dims = JoinHeads(type.dims);
    NamedTypes state;
    // Each expert's matrix is factored on its own.
    const Dims matrix = Without(dims, {axis::kExpert}), stacked = Without(dims, AxesOf(matrix));
    if (options_.factored && matrix.size() == 2 &&
        std::min(matrix[0].size, matrix[1].size) >= options_.min_dim_size_to_factor) {
      const int longer = matrix[0].size > matrix[1].size ? 0 : 1;
      state["v_row/" + name] = {type.dtype, Joined(stacked, {matrix[1 - longer]})};
      state["v_col/" + name] = {type.dtype, Joined(stacked, {matrix[longer]})};
    } else {
      state["v/" + name] = {type.dtype, dims};
    }
    if (options_.beta1) state["m/" + name] = {type.dtype, dims};
    return state;
  }

  void BuildUpdate(const std::vector<Trainable>& trainables, const Value& gradient_scale,
                   const Value& enabled) const override {
    for (const Trainable& trainable : trainables) Update(trainable, gradient_scale, enabled);
  }

  void FeedStep(int64_t step, double learning_rate, TensorMap& inputs) const override {
    if (step <= options_.step_offset) {
      throw InputError("Adafactor's step_offset is {}, but the run is only at step {}",
                       options_.step_offset, step - 1);
    }
    SetScalar<float>(inputs, kAdafactorRate, learning_rate);
    SetScalar<float>(inputs, kMixingRate,
                     std::pow(step - options_.step_offset, -options_.decay_rate));
  }

 private:
  void Update(const Trainable& trainable, const Value& gradient_scale, const Value& enabled) const {
    Graph& graph = enabled.graph();
    const std::string& name = trainable.name;
    const Type& type = trainable.gradient.type();
    const Dims dims = JoinHeads(type.dims);
    const NamedTypes state = StateFor(name, type);
    // Moves a slot towards `sample`, and returns its new value.
    const auto blend = [&](const std::string& slot, const Value& sample, const Operand& rate) {
      const Value before = graph.Variable(slot + name, state.at(slot + name));
      const Value after = Select(enabled, before + (sample - before) * rate, before);
      graph.Assign(slot + name, after);
      return after;
    };
    const Value mixing = graph.Input(kMixingRate, gradient_scale.type());
    const Value g = Reshape(trainable.gradient.In(name), dims);
    const Value square_scale = gradient_scale * gradient_scale;

    // A factored update is built again at each use, so that it is never held whole. It takes a
    // scalar to multiply by, which costs nothing on a vector of factors.
    std::function<Value(const Operand&)> update_times;
    if (state.contains("v/" + name)) {
      const Value v = blend("v/", g * g * square_scale + options_.epsilon1, mixing);
      update_times = [update = g * gradient_scale / Sqrt(v)](const Operand& scale) {
        return update * scale;
      };
    } else {
      const Axes shorter = {state.at("v_row/" + name).dims.back().axis},
                 longer = {state.at("v_col/" + name).dims.back().axis};
      const Value squares = g * g;
      const Value over_longer = ReduceSum(squares, longer),
                  over_shorter = ReduceSum(squares, shorter);
      const auto mean = [&](const Value& sum, const Axes& over) {
        return sum * (square_scale / static_cast<double>(g.dim(over[0]).size)) + options_.epsilon1;
      };
      const Value v_row = blend("v_row/", mean(over_longer, longer), mixing);
      const Value v_col = blend("v_col/", mean(over_shorter, shorter), mixing);
      update_times = [=, rows = 1 / Sqrt(v_row / ReduceMean(v_row, shorter)),
                      columns = gradient_scale / Sqrt(v_col)](const Operand& scale) {
        return g * (rows * scale) * columns;
      };
    }

    const Value before = Reshape(graph.Variable(name, type), dims);
    Value rate = graph.Input(kAdafactorRate, gradient_scale.type()).In(name);
    if (options_.clipping_threshold) {
      rate = rate / Maximum(RootMeanSquare(update_times(1)) / *options_.clipping_threshold, 1);
    }
    if (options_.multiply_by_parameter_scale) {
      const Value scale = Maximum(RootMeanSquare(before), options_.epsilon2);
      rate = rate *
             (options_.max_parameter_scale ? Minimum(scale, *options_.max_parameter_scale) : scale);
    }
    Value change = update_times(rate);
    if (options_.beta1) change = blend("m/", change, 1 - *options_.beta1);
    const Value kept =
        options_.weight_decay_rate > 0 ? before * (1 - options_.weight_decay_rate) : before;
    graph.Assign(name, Reshape(Select(enabled, kept - change, before), type.dims));
  }

  AdafactorOptions options_;
};

}  // namespace

std::unique_ptr<Optimizer> MakeAdafactor(const AdafactorOptions& options) {
  return std::make_unique<Adafactor>(options);
}

void AdafactorChoice::ListFields(Fields& fields) {
  // clang-format off
  fields.Add("factored", options.factored, {.help = "Whether large matrices keep only the sums of rows and columns."});
  fields.Add("min_dim_size_to_factor", options.min_dim_size_to_factor, {.help = "A matrix is factored only if both its sides are at least this long."});
  fields.Add("multiply_by_parameter_scale", options.multiply_by_parameter_scale, {.help = "Whether steps are relative to a parameter's size."});
  fields.Add("max_parameter_scale", options.max_parameter_scale, {.help = "An upper limit on the parameter's size that scales its steps.", .range = kPositive});
  fields.Add("epsilon2", options.epsilon2, {.help = "A lower limit on the parameter's size that scales its steps."});
  fields.Add("beta1", options.beta1, {.help = "Momentum.", .range = kFractions});
  fields.Add("decay_rate", options.decay_rate, {.help = "Step t keeps 1 - t^-decay_rate of the mean square.", .range = kPositive});
  fields.Add("step_offset", options.step_offset, {.help = "Subtracted from the step before the decay of the mean square is computed."});
  fields.Add("epsilon1", options.epsilon1, {.help = "Added to each square.", .range = kPositive});
  fields.Add("clipping_threshold", options.clipping_threshold, {.help = "The most that an update's root mean square may be.", .range = kPositive});
  fields.Add("weight_decay_rate", options.weight_decay_rate, {.help = "The share of each weight that a step takes away, whatever the learning rate.", .range = kFractions, .none = 0});
  // clang-format on
  ListClipNorm(fields, "global_norm_clip_threshold");
}

}  // namespace pentad::optim
