#include "nn/scope.h"

#include "base/random.h"

namespace pentad::nn {

NamedTypes TypesOf(const Parameters& parameters) {
  NamedTypes types;
  for (const auto& [name, parameter] : parameters) types[name] = parameter.type;
  return types;
}

Scope Scope::Child(std::string_view name) const {
  Scope child = *this;
  if (!path_.empty()) child.path_ += '/';
  child.path_ += name;
  return child;
}

Scope Scope::With(const Adapters& adapters) const {
  Scope adapted = *this;
  adapted.adapters_ = &adapters;
  return adapted;
}

Value Scope::Param(std::string_view name, const Dims& dims, Initializer initializer) const {
  return Declare(Child(name).path_, {.type = {network_->dtype, dims},
                                     .initializer = initializer,
                                     .is_base = adapters_ != nullptr});
}

Value Scope::AdapterParam(const std::string& path, const Dims& dims,
                          Initializer initializer) const {
  return Declare(path, {{network_->dtype, dims}, initializer});
}

Value Scope::Declare(const std::string& path, const Parameter& parameter) const {
  const Value variable = graph().Variable(path, parameter.type);
  network_->parameters.try_emplace(path, parameter);
  return Enter(variable);
}

Value Scope::FixedParam(std::string_view name, const Dims& dims, Initializer initializer) const {
  const Value variable = Param(name, dims, initializer);
  network_->parameters.at(Child(name).path_).is_fixed = true;
  return variable;
}

Value Scope::Statistic(std::string_view name, const Dims& dims, Initializer initializer) const {
  const Value variable = Param(name, dims, initializer);
  network_->parameters.at(Child(name).path_).is_statistic = true;
  return variable;
}

void Scope::Observe(std::string_view name, const Value& value) const {
  network_->observations[Child(name).path_] = value;
}

Value Scope::Cache(std::string_view name, const Dims& dims) const {
  const Value variable = graph().Variable(CacheName(name), {network_->dtype, dims});
  network_->caches.try_emplace(CacheName(name), variable.type());
  return Enter(variable);
}

void Scope::UpdateCache(std::string_view name, const Value& value) const {
  graph().Assign(CacheName(name), value);
}

DropoutRule Scope::DropoutAt(double rate) const {
  return {rate, static_cast<uint32_t>(HashText(path_))};
}

std::string Scope::CacheName(std::string_view name) const { return "cache/" + Child(name).path_; }

}  // namespace pentad::nn
