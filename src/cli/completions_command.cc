#include "cli/completions_command.h"

#include "cli/output.h"

namespace pentad::cli {
namespace {

// Each asks the program, and falls back on the names of files.
constexpr const char* kBashScript = R"(_pentad() {
  COMPREPLY=($("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _pentad pentad)";

constexpr const char* kZshScript = R"script(#compdef pentad
_pentad() {
  local -a names
  names=(${(f)"$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#names )); then compadd -a names; else _files; fi
}
if [[ ${funcstack[1]} == _pentad ]]; then _pentad "$@"; else compdef _pentad pentad; fi)script";

constexpr const char* kFishScript = R"(function __pentad_names
  set -l words (commandline -opc)
  set -l start (commandline -ct)
  $words[1] __complete $words[2..-1] "$start" 2>/dev/null
end
complete -c pentad -a '(__pentad_names)')";

void DeclareCompletions(const Command& command, std::string& shell) {
  command.Add("shell", shell, "SHELL", "bash, zsh or fish")
      .Required()
      .Among({"bash", "zsh", "fish"});
}

int RunCompletions(const std::string& shell) {
  PrintLine(shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : kFishScript);
  return 0;
}

}  // namespace

void AddCompletions(const Command& root) {
  AddCommand(root, "completions", "Print the script that lets a shell complete commands and flags",
             "completions bash >> ~/.bashrc", DeclareCompletions, RunCompletions);
}

}  // namespace pentad::cli
