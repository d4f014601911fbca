#pragma once

#include <map>
#include <string>
#include <string_view>

#include "graph/composites/dropout.h"
#include "graph/graph.h"
#include "nn/adapter.h"
#include "nn/initializer.h"

namespace pentad::nn {

struct Parameter {
  Type type;
  Initializer initializer;
  // It has no gradient, and follows what training observes.
  bool is_statistic = false;
  // It belongs to the model under an adapter, so it is neither trained nor saved.
  bool is_base = false;
  // It is saved with the others, and never trained.
  bool is_fixed = false;

  // Biases and norm scales start at a constant, and weight decay leaves them alone.
  bool decays() const { return initializer.kind != Initializer::kConstant; }
};

using Parameters = std::map<std::string, Parameter>;

NamedTypes TypesOf(const Parameters& parameters);

// The variables that layers have asked for while building one graph. Nothing is allocated.
struct Network {
  Graph& graph;
  DType dtype = DType::kF32;
  bool training = false;
  // The devices that experts may be spread over. It changes no result.
  int expert_shards = 1;

  Parameters parameters = {};
  // This batch's value for each statistic.
  std::map<std::string, Value> observations = {};
  // Scalars that the objective adds to every token's loss.
  Values extra_losses = {};
  NamedTypes caches = {};
};

// A path in the model, such as "decoder/layers_3/mlp". It names parameters in checkpoints, salts
// dropout and labels ops for errors.
class Scope {
 public:
  explicit Scope(Network& network) : network_(&network) {}

  Scope Child(std::string_view name) const;
  const std::string& path() const { return path_; }
  Graph& graph() const { return network_->graph; }

  // The same scope, in which dense layers have these adapters. They must outlive it.
  Scope With(const Adapters& adapters) const;
  const Adapters* adapters() const { return adapters_; }

  // Asking again for the same path shares the parameter.
  Value Param(std::string_view name, const Dims& dims, Initializer initializer) const;
  Value AdapterParam(const std::string& path, const Dims& dims, Initializer initializer) const;
  Value FixedParam(std::string_view name, const Dims& dims, Initializer initializer) const;
  Value Statistic(std::string_view name, const Dims& dims, Initializer initializer) const;
  void Observe(std::string_view name, const Value& value) const;

  DType dtype() const { return network_->dtype; }
  bool training() const { return network_->training; }
  int64_t ExpertGroups(int64_t experts) const {
    return experts % network_->expert_shards == 0 ? network_->expert_shards : 1;
  }
  void AddLoss(const Value& loss) const { network_->extra_losses.push_back(loss); }
  const Values& extra_losses() const { return network_->extra_losses; }

  // A variable that keeps state between decoding steps.
  Value Cache(std::string_view name, const Dims& dims) const;
  void UpdateCache(std::string_view name, const Value& value) const;

  // What is built from the result belongs to this layer.
  Value Enter(const Value& x) const { return x.In(path_); }

  DropoutRule DropoutAt(double rate) const;

 private:
  Value Declare(const std::string& path, const Parameter& parameter) const;
  std::string CacheName(std::string_view name) const;

  Network* network_;
  std::string path_;
  const Adapters* adapters_ = nullptr;
};

}  // namespace pentad::nn
