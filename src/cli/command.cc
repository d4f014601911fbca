#include "cli/command.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/wording.h"

namespace pentad::cli {
namespace {

const CLI::App& ChosenIn(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : ChosenIn(*app.get_subcommands().front());
}

std::string PathOf(const CLI::App& app) {
  return (app.get_parent() != nullptr ? PathOf(*app.get_parent()) + " " : "") + app.get_name();
}

std::vector<std::string> NamesIn(const CLI::App& command, bool flags) {
  std::vector<std::string> names;
  if (flags) {
    for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
  } else {
    for (const CLI::App* child : command.get_subcommands({})) names.push_back(child->get_name());
  }
  return names;
}

void RefuseLeftovers(const CLI::App& root) {
  std::vector<std::string> leftovers = root.remaining(true);
  std::erase(leftovers, "--");
  if (leftovers.empty()) return;
  const bool is_flag = leftovers[0].starts_with('-');
  const std::string word = is_flag ? leftovers[0].substr(0, leftovers[0].find('=')) : leftovers[0];
  const std::vector<std::string> known = NamesIn(ChosenIn(root), is_flag);
  throw InputError("{0} '{1}' for '{2}'.{3} See '{2} --help'.",
                   is_flag         ? "unknown flag"
                   : known.empty() ? "unexpected argument"
                                   : "unknown command",
                   word, PathOf(ChosenIn(root)), DidYouMean(word, known));
}

}  // namespace

Option Option::Required() { return Option(option_->required()); }
Option Option::Hidden() { return Option(option_->group("")); }
Option Option::Under(const char* heading) { return Option(option_->group(heading)); }
Option Option::WithImplicitValue(const char* value) {
  return Option(option_->expected(0, 1)->default_str(value));
}
Option Option::Between(int64_t least, int64_t most) {
  return Option(option_->check(CLI::Range(least, most)));
}
Option Option::Among(const std::vector<std::string>& choices) {
  return Option(option_->check(CLI::IsMember(choices)));
}
Option Option::OneAtATime() { return Option(option_->allow_extra_args(false)->take_all()); }
Option Option::SplitAtCommas() { return Option(option_->delimiter(',')->take_all()); }
Option Option::Files(int most) {
  return Option(option_->expected(1, most)->allow_extra_args()->multi_option_policy(
      CLI::MultiOptionPolicy::Throw));
}

struct Command::Tree {
  CLI::App root;
  std::map<const CLI::App*, Action> actions;
};

Command::Command(const char* name, const char* summary)
    : tree_(std::make_shared<Tree>()), app_(&tree_->root) {
  app_->name(name)->description(summary)->allow_extras();
  app_->set_version_flag("--version", fmt::format("{} {}", name, PENTAD_VERSION));
  app_->option_defaults()->take_last();
  app_->footer(
      fmt::format("Each command has its own help, with an example:\n  {} train --help", name));
}

Command Command::AddCommand(const char* name, const char* summary, const std::string& example,
                            Action action) const {
  CLI::App* const child = app_->add_subcommand(name, summary);
  app_->require_subcommand(0, 1);
  child->footer(example.empty() ? "" : fmt::format("Example:\n  pentad {}", example));
  if (action) tree_->actions[child] = std::move(action);
  return {tree_, child};
}

template <typename T>
Option Command::Add(const char* name, T& target, const char* placeholder, const char* help) const {
  CLI::Option* const option = app_->add_option(name, target, help)->option_text(placeholder);
  if constexpr (requires { target.capacity(); } && !std::is_same_v<T, std::string>) {
    option->take_all();
  }
  return Option(option);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PENTAD_FLAG_TYPE(T) \
  template Option Command::Add(const char*, T&, const char*, const char*) const
// NOLINTEND(bugprone-macro-parentheses)
PENTAD_FLAG_TYPE(std::string);
PENTAD_FLAG_TYPE(std::filesystem::path);
PENTAD_FLAG_TYPE(int);
PENTAD_FLAG_TYPE(int64_t);
PENTAD_FLAG_TYPE(uint64_t);
PENTAD_FLAG_TYPE(double);
PENTAD_FLAG_TYPE(std::vector<std::string>);
PENTAD_FLAG_TYPE(std::vector<std::filesystem::path>);
PENTAD_FLAG_TYPE(std::vector<int64_t>);

Option Command::AddCallback(const char* name, const std::function<void(const Words&)>& take,
                            const char* placeholder, const char* help) const {
  const CLI::callback_t callback = [take](const Words& words) {
    take(words);
    return true;
  };
  return Option(app_->add_option(name, callback, help)->option_text(placeholder));
}

Option Command::AddSwitch(const char* name, bool& target, const char* help) const {
  return Option(app_->add_flag(name, target, help));
}

Option Command::AddSwitch(const char* name, const std::function<void(bool)>& take,
                          const char* help) const {
  return Option(app_->add_flag_function(
      name, [take](int64_t count) { take(count > 0); }, help));
}

Command::Words Command::Completions(const Words& words) const {
  const CLI::App* command = app_;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    // What launch runs is a command line of its own.
    if (words[i] == "--") command = app_;
    for (const CLI::App* child : command->get_subcommands({})) {
      if (child->get_name() == words[i]) command = child;
    }
  }
  const std::string start = words.empty() ? "" : words.back();
  Words names = NamesIn(*command, start.starts_with('-'));
  std::erase_if(names,
                [&](const std::string& name) { return name.empty() || !name.starts_with(start); });
  return names;
}

Command::Action Command::Parse(Words arguments) {
  // CLI11 cannot declare a family of flags, so --gin.NAME=V becomes --gin_bindings=NAME=V.
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    if (argument.starts_with("--gin.")) argument.replace(0, 6, "--gin_bindings=");
  }
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  std::reverse(arguments.begin(), arguments.end());
  try {
    app_->parse(arguments);
  } catch (const CLI::Success& success) {
    app_->exit(success);
    return {};
  } catch (const CLI::ParseError& error) {
    RefuseLeftovers(*app_);
    throw InputError("{}. See '{} --help'.", error.what(), PathOf(ChosenIn(*app_)));
  }
  RefuseLeftovers(*app_);
  const CLI::App& chosen = ChosenIn(*app_);
  const auto action = tree_->actions.find(&chosen);
  if (action == tree_->actions.end()) {
    throw InputError("'{0}' needs a command: {1}. See '{0} --help'.", PathOf(chosen),
                     fmt::join(NamesIn(chosen, false), ", "));
  }
  return action->second;
}

}  // namespace pentad::cli
