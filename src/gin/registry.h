#pragma once

#include <any>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gin/expression.h"

namespace pentad::gin {

class Arguments;

// %NAME is short for @NAME/gin.macro(), and NAME = x for NAME/gin.macro.value = x.
inline constexpr std::string_view kMacroConfigurable = "gin.macro";
inline constexpr std::string_view kMacroParameter = "value";
inline constexpr std::string_view kSingletonConfigurable = "gin.singleton";
inline constexpr std::string_view kRequiredConstant = "gin.REQUIRED";

struct Parameter {
  std::string name;
  // Gin text, such as "0.1", "'relu'" or "@optim.Adam()". Without one, the parameter must be bound.
  std::optional<std::string> default_text;
  std::string doc;
};

// What a gin file can bind the parameters of, and refer to.
struct Configurable {
  // "module.Name". A method is "module.Class.method", where "module.Class" is registered too.
  std::string name;
  std::vector<Parameter> parameters = {};
  // Makes the object that `@name()` stands for. Without one, the arguments can still be read.
  std::function<std::any(const Arguments&)> factory = {};
  // Other full names of the same thing, as when a Python package re-exports a class.
  std::vector<std::string> aliases = {};

  const Parameter* FindParameter(std::string_view parameter) const;
  std::vector<std::string> ParameterNames() const;
  // The last two parts of the name, for messages.
  std::string ShortName() const;
};

// Every name that a configuration may use. A mistake in registering throws Error.
class Registry {
 public:
  using Names = std::map<std::string, std::string, std::less<>>;

  // Starts with gin.macro, gin.singleton and %gin.REQUIRED.
  Registry();

  // The packages and the module in its name become importable.
  void Add(Configurable configurable);
  // Makes a module that has no configurables importable.
  void AddModule(std::string_view name);
  // %name, or any unambiguous dotted suffix of it, stands for `literal`, which is gin text.
  void AddConstant(const std::string& name, std::string_view literal);

  // These take full names.
  const Configurable* Find(std::string_view name_or_alias) const;
  const Expression* FindConstant(std::string_view name) const;
  bool HasModule(std::string_view name) const;
  bool IsMethod(const Configurable& configurable) const;

  // Each name and alias, with the name that it stands for.
  const Names& names() const { return names_; }
  std::vector<std::string> ModuleNames() const;
  std::vector<std::string> ConstantNames() const;

 private:
  std::map<std::string, Configurable, std::less<>> configurables_;
  Names names_;
  std::set<std::string, std::less<>> modules_;
  std::map<std::string, Expression, std::less<>> constants_;
};

}  // namespace pentad::gin
