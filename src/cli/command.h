#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

// Declaring commands and flags. CLI11's header is slow to compile, so only command.cc sees it.
namespace pentad::cli {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option Required();
  Option Hidden();
  Option Under(const char* heading);
  // The flag may come without a value, and then has this one.
  Option WithImplicitValue(const char* value);
  Option Between(int64_t least, int64_t most);
  Option Among(const std::vector<std::string>& choices);
  // For a list: each use of the flag takes one word, and not all that follow.
  Option OneAtATime();
  Option SplitAtCommas();
  // For a list of files: it takes the words that follow, and may be given once.
  Option Files(int most);

 private:
  CLI::Option* option_;
};

// A name without dashes declares a positional argument.
class Command {
 public:
  using Words = std::vector<std::string>;
  // Returns the exit status.
  using Action = std::function<int()>;

  Command(const char* name, const char* summary);

  // Without an action, it only holds further commands.
  Command AddCommand(const char* name, const char* summary, const std::string& example = "",
                     Action action = {}) const;

  // T is a string, a path, a number or a vector of those.
  template <typename T>
  Option Add(const char* name, T& target, const char* placeholder, const char* help) const;
  Option AddCallback(const char* name, const std::function<void(const Words&)>& take,
                     const char* placeholder, const char* help) const;
  Option AddSwitch(const char* name, bool& target, const char* help) const;
  Option AddSwitch(const char* name, const std::function<void(bool)>& take, const char* help) const;

  // The commands, or if it starts with a dash the flags, that the last word may become. The words
  // are those after the program's name.
  Words Completions(const Words& words) const;

  // Takes the words after the program's name. The result is empty if it has only printed the help
  // or the version.
  Action Parse(Words arguments);

 private:
  struct Tree;
  Command(std::shared_ptr<Tree> tree, CLI::App* app) : tree_(std::move(tree)), app_(app) {}

  std::shared_ptr<Tree> tree_;
  CLI::App* app_;
};

// Adds a command whose flags are a struct. `declare` binds them, and `run` reads them.
template <typename Flags>
void AddCommand(const Command& parent, const char* name, const char* summary,
                const std::string& example, void (*declare)(const Command&, Flags&),
                int (*run)(const Flags&)) {
  const auto flags = std::make_shared<Flags>();
  declare(parent.AddCommand(name, summary, example, [=] { return run(*flags); }), *flags);
}

}  // namespace pentad::cli
