#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "gin/expression.h"
#include "gin/registry.h"

namespace pentad::gin {

// The longest chain of macros and references, each leading to the next.
inline constexpr int kMostIndirections = 100;

struct BindingKey {
  std::string configurable;  // Its full name.
  std::string scope;
  std::string parameter;

  static BindingKey OfMacro(std::string_view name);
  bool IsMacro() const { return configurable == kMacroConfigurable && !scope.empty(); }
  // "scope/module.Name.parameter", or a macro's name.
  std::string ToString() const;

  bool operator<(const BindingKey& other) const {
    return std::tie(configurable, scope, parameter) <
           std::tie(other.configurable, other.scope, other.parameter);
  }
};

struct Binding {
  Expression value;  // Its references and constants have their full names.
  Location location;
  mutable bool read = false;
};

using Bindings = std::map<BindingKey, Binding>;

bool IsRequired(const Expression& value);

// The macros and constants that some binding refers to.
std::set<std::string> MacrosInUse(const Bindings& bindings);

// The definition of the macro that `use` names. If there is none, throws an InputError at `place`.
const Binding& DefinitionOf(const Expression& use, const Location& place, const Bindings& bindings,
                            const Registry& registry);

// Throws an InputError for values left as %gin.REQUIRED and for undefined or circular macros.
void ValidateBindings(const Bindings& bindings, const Registry& registry);

}  // namespace pentad::gin
