#include "gin/registry.h"

#include <utility>

#include "base/error.h"
#include "gin/characters.h"
#include "gin/parser.h"

namespace pentad::gin {
namespace {

// "a.b" for "a.b.c"; empty for "a".
std::string_view ParentName(std::string_view name) {
  const size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

// A fault in compiled-in text is not the user's.
Expression ParseBuiltIn(std::string_view text, const std::string& owner) {
  try {
    return ParseExpression(text, {owner});
  } catch (const InputError& error) {
    throw Error("cannot register {}", error.what());
  }
}

void CheckParameters(const Configurable& configurable) {
  for (const Parameter& parameter : configurable.parameters) {
    const std::string name = configurable.name + "." + parameter.name;
    if (!IsIdentifier(parameter.name) || configurable.FindParameter(parameter.name) != &parameter) {
      throw Error("cannot register {}: the parameter's name is malformed or repeated", name);
    }
    if (parameter.default_text) ParseBuiltIn(*parameter.default_text, name);
  }
}

}  // namespace

const Parameter* Configurable::FindParameter(std::string_view parameter) const {
  for (const Parameter& candidate : parameters) {
    if (candidate.name == parameter) return &candidate;
  }
  return nullptr;
}

std::vector<std::string> Configurable::ParameterNames() const {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

std::string Configurable::ShortName() const {
  const std::string_view package = ParentName(ParentName(name));
  return package.empty() ? name : name.substr(package.size() + 1);
}

Registry::Registry() {
  Add({std::string(kMacroConfigurable),
       {{std::string(kMacroParameter), std::nullopt, "What the macro stands for."}}});
  Add({std::string(kSingletonConfigurable),
       {{"constructor", std::nullopt, "Makes the object that everyone in this scope shares."}}});
  AddConstant(std::string(kRequiredConstant), "None");
}

void Registry::Add(Configurable configurable) {
  CheckParameters(configurable);
  std::vector<std::string> spellings = configurable.aliases;
  spellings.push_back(configurable.name);
  for (const std::string& spelling : spellings) {
    if (!IsDottedName(spelling) || !names_.emplace(spelling, configurable.name).second) {
      throw Error("cannot register {}: the name is malformed or taken", spelling);
    }
    AddModule(ParentName(spelling));
  }
  configurables_.emplace(spellings.back(), std::move(configurable));
}

void Registry::AddModule(std::string_view name) {
  for (; !name.empty(); name = ParentName(name)) modules_.emplace(name);
}

void Registry::AddConstant(const std::string& name, std::string_view literal) {
  Expression value = ParseBuiltIn(literal, name);
  VisitParts(value, [&](const Expression& part) {
    if (part.kind == Expression::Kind::kMacro || part.NamesConfigurable()) {
      throw Error("cannot register {}: {} is not a literal", name, part.ToString());
    }
  });
  if (!IsDottedName(name) || !constants_.emplace(name, std::move(value)).second) {
    throw Error("cannot register {}: the name is malformed or taken", name);
  }
}

const Configurable* Registry::Find(std::string_view name_or_alias) const {
  const auto found = names_.find(name_or_alias);
  return found == names_.end() ? nullptr : &configurables_.at(found->second);
}

const Expression* Registry::FindConstant(std::string_view name) const {
  const auto found = constants_.find(name);
  return found == constants_.end() ? nullptr : &found->second;
}

bool Registry::HasModule(std::string_view name) const {
  // A class is the parent of its methods, but not a module.
  return modules_.contains(name) && !names_.contains(name);
}

bool Registry::IsMethod(const Configurable& configurable) const {
  return names_.contains(ParentName(configurable.name));
}

std::vector<std::string> Registry::ModuleNames() const {
  std::vector<std::string> names;
  for (const std::string& name : modules_) {
    if (HasModule(name)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Registry::ConstantNames() const {
  std::vector<std::string> names;
  names.reserve(constants_.size());
  for (const auto& [name, value] : constants_) names.push_back(name);
  return names;
}

}  // namespace pentad::gin
