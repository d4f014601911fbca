#pragma once

#include <map>
#include <string>
#include <string_view>

#include "gin/expression.h"
#include "gin/parser.h"
#include "gin/registry.h"

namespace pentad::gin {

// What one file has imported. The files that it includes do not see this.
struct FileImports {
  struct Symbol {
    std::string module;
    // The module as gin-config goes on to call it: an alias replaces its last part.
    std::string registered_as;
  };

  bool any = false;
  bool dynamic_registration = false;
  std::map<std::string, Symbol, std::less<>> symbols;
};

// Turns the names written in gin into registered ones, or throws an InputError with the nearest.
class NameResolver {
 public:
  explicit NameResolver(const Registry& registry) : registry_(&registry) {}

  void Import(const Statement& statement, FileImports& file) const;

  // Looks `selector` up as the file with these imports means it.
  const Configurable& Resolve(std::string_view selector, const Location& location,
                              const FileImports& file);
  // Looks `selector` up as a dotted suffix, as flags and files without dynamic registration do.
  const Configurable& ResolveSuffix(std::string_view selector, const Location& location) const;

  // Gives every reference and constant in `value` its full name.
  void ResolveValue(Expression& value, const std::string& source, const FileImports& file);

 private:
  const Configurable& ResolveImported(std::string_view selector, const Location& location,
                                      const FileImports& file);
  std::string ResolveConstant(const std::string& name, const Location& location) const;

  const Registry* registry_;
  // The names that files with dynamic registration have used, which flags may use in turn.
  Registry::Names dynamic_names_;
};

}  // namespace pentad::gin
