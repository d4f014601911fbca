#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gin/expression.h"

namespace pentad::gin {

struct Statement {
  enum class Kind {
    kBinding,  // scope/name.parameter = value
    kMacro,    // scope/name = value
    kBlock,    // scope/name:   Each indented line follows as a kBinding.
    kImport,   // import name as alias
    kFrom,     // from a import b as alias   The name is "a.b".
    kInclude,  // include 'name'
  };

  Kind kind = Kind::kBinding;
  Location location;
  std::string scope;
  std::string name;
  std::string parameter;
  std::string alias;
  Expression value;
};

// Checks syntax only: no name is looked up and no include is opened. `start` is the location of
// the text's first line; if that is line 0, every line is.
std::vector<Statement> ParseStatements(std::string_view text, const Location& start);

// Parses a text that holds one value and nothing else.
Expression ParseExpression(std::string_view text, const Location& start);

}  // namespace pentad::gin
