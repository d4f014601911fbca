#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::gin {

// A line of a file, or a label such as "--steps" with line 0.
struct Location {
  std::string source;
  int line = 0;

  // "base.gin:12" or "--steps".
  std::string ToString() const;
  bool operator==(const Location&) const = default;
};

// Throws an InputError that starts with the location.
[[noreturn]] void FailAt(const Location& location, std::string_view message);

// A value as it is written, with its macros and references still in it.
struct Expression {
  enum class Kind {
    kNone,
    kBool,
    kInt,
    kFloat,
    kString,
    kBytes,
    kList,
    kTuple,
    kDict,
    kMacro,      // %NAME
    kReference,  // @scope/name
    kCall,       // @scope/name()
  };

  Kind kind = Kind::kNone;
  int64_t integer = 0;            // Of an int or a bool.
  double real = 0;                // Of a float.
  std::string text;               // A string's contents, or a name with its scopes.
  std::vector<Expression> items;  // In a dict, keys and values alternate.
  int line = 0;

  bool NamesConfigurable() const { return kind == Kind::kReference || kind == Kind::kCall; }
  // One line of gin that parses back to this value.
  std::string ToString() const;
};

// Calls `visit` on an expression and on everything inside it.
void VisitParts(const Expression& expression, const std::function<void(const Expression&)>& visit);

// The gin literal for any string. Bytes that are not UTF-8, as a file name may have, survive too.
std::string Quote(std::string_view text);

// "a/b/name" is the scope "a/b" and the name "name".
struct ScopedName {
  std::string scope;
  std::string name;

  static ScopedName Split(std::string_view text);
  std::string ToString() const { return scope.empty() ? name : scope + "/" + name; }
};

}  // namespace pentad::gin
