#include "optim/muon.h"

#include <algorithm>
#include <cmath>

#include "graph/axes.h"
#include "graph/composites/orthogonalize.h"
#include "graph/primitives.h"

namespace pentad::optim {
namespace {

constexpr const char* kMuonRate = "muon/learning_rate";

std::string MatrixMomentumOf(const std::string& name) { return "matrix_momentum/" + name; }

bool IsHiddenMatrix(const Type& type) {
  const Dims matrix = Without(JoinHeads(type.dims), {axis::kExpert});
  return matrix.size() == 2 &&
         Without(matrix, {axis::kEmbed, axis::kMlp, axis::kJoinedHeads, axis::kRank}).empty();
}

class Muon : public Optimizer {
 public:
  explicit Muon(const MuonOptions& options) : options_(options), adam_(MakeAdam(options.adam)) {}

  NamedTypes StateFor(const std::string& name, const Type& type) const override {
    return IsHiddenMatrix(type) ? NamedTypes{{MatrixMomentumOf(name), type}}
                                : adam_->StateFor(name, type);
  }

  // Each phase is built for all the matrices before the next, so that they can share the threads.
  void BuildUpdate(const std::vector<Trainable>& trainables, const Value& gradient_scale,
                   const Value& enabled) const override {
    std::vector<Trainable> matrices, others;
    for (const Trainable& one : trainables)
      (IsHiddenMatrix(one.gradient.type()) ? matrices : others).push_back(one);
    adam_->BuildUpdate(others, gradient_scale, enabled);

    Graph& graph = enabled.graph();
    const Value rate = graph.Input(kMuonRate, gradient_scale.type());
    const Value kept = 1 - rate * options_.adam.weight_decay;
    Values directions;
    for (const Trainable& one : matrices)
      directions.push_back(Direction(one, gradient_scale, enabled));
    for (Value& direction : directions) direction = Orthogonalize(direction);
    for (size_t i = 0; i < matrices.size(); ++i) {
      const Value before = graph.Variable(matrices[i].name, matrices[i].gradient.type());
      // An orthogonal matrix's mean square is one over its longer side.
      const Dims sides = Without(directions[i].dims(), {axis::kExpert});
      const double size = options_.update_size * std::sqrt(std::max(sides[0].size, sides[1].size));
      const Value change = Reshape(directions[i], before.dims()) * (rate * size);
      graph.Assign(matrices[i].name,
                   Select(enabled, before.In(matrices[i].name) * kept - change, before));
    }
  }

  bool updates_rows_apart() const override { return true; }

  void BuildRowUpdate(const TrainableRows& rows, const Value& gradient_scale,
                      const Value& enabled) const override {
    adam_->BuildRowUpdate(rows, gradient_scale, enabled);
  }

  void FeedStep(int64_t step, double learning_rate, TensorMap& inputs) const override {
    SetScalar<float>(inputs, kMuonRate, learning_rate);
    adam_->FeedStep(step, learning_rate, inputs);
  }

 private:
  // Nesterov's, with the heads joined. It assigns the momentum.
  Value Direction(const Trainable& matrix, const Value& gradient_scale,
                  const Value& enabled) const {
    Graph& graph = enabled.graph();
    const Value gradient = matrix.gradient.In(matrix.name) * gradient_scale;
    const Value before = graph.Variable(MatrixMomentumOf(matrix.name), gradient.type());
    const Value after = gradient + before * options_.momentum;
    graph.Assign(MatrixMomentumOf(matrix.name), Select(enabled, after, before));
    return Reshape(gradient + after * options_.momentum, JoinHeads(gradient.dims()));
  }

  MuonOptions options_;
  std::unique_ptr<Optimizer> adam_;
};

}  // namespace

std::unique_ptr<Optimizer> MakeMuon(const MuonOptions& options) {
  return std::make_unique<Muon>(options);
}

void MuonChoice::ListFields(Fields& fields) {
  AdamConstants& adam = options.adam.constants;
  // clang-format off
  fields.Add("momentum", options.momentum, {.help = "How much of the momentum of a layer's matrix is kept at each step.", .range = kFractions});
  fields.Add("update_size", options.update_size, {.help = "The root mean square of a layer's matrix's update, divided by the learning rate.", .range = kPositive});
  fields.Add("weight_decay", options.adam.weight_decay, {.help = "Decoupled, as in AdamW. Biases and norms do not decay."});
  fields.Add("beta1", adam.beta1, {.help = "AdamW's beta1, for embeddings, biases and norms.", .range = kFractions});
  fields.Add("beta2", adam.beta2, {.help = "AdamW's beta2, for embeddings, biases and norms.", .range = kFractions});
  fields.Add("epsilon", adam.epsilon, {.help = "AdamW's epsilon, for embeddings, biases and norms.", .range = kPositive});
  // clang-format on
  ListClipNorm(fields);
}

}  // namespace pentad::optim
