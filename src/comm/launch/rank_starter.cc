#include "comm/launch/rank_starter.h"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "comm/launch/child.h"
#include "comm/launcher.h"

namespace pentad::comm {
namespace {

// The directory and then the words, each in hexadecimal and followed by a full stop.
constexpr char kCommandVariable[] = "PENTAD_LAUNCHED_COMMAND";
// Linux allows a variable 128 KiB.
constexpr size_t kMostEncodedBytes = 127 << 10;

std::vector<std::string> DecodeWords(std::string_view text) {
  std::vector<std::string> words;
  for (size_t end = 0; (end = text.find('.')) != std::string::npos; text.remove_prefix(end + 1)) {
    std::string& word = words.emplace_back();
    for (size_t at = 0; at + 2 <= end; at += 2) {
      unsigned char byte = 0;
      std::from_chars(text.data() + at, text.data() + at + 2, byte, 16);
      word += static_cast<char>(byte);
    }
  }
  return words;
}

}  // namespace

void LeaveCommandForRanks(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  words.insert(words.begin(), std::filesystem::current_path());
  std::string text;
  for (const std::string& word : words) {
    for (const char byte : word) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    text += '.';
  }
  if (text.size() > kMostEncodedBytes) {
    throw InputError("the command is over {} bytes long. Move its settings into a gin file.",
                     kMostEncodedBytes / 2);
  }
  setenv(kCommandVariable, text.c_str(), 1);
}

int BecomeRank() {
  const char* const text = std::getenv(kCommandVariable);
  const std::vector<std::string> words = DecodeWords(text != nullptr ? text : "");
  if (words.size() < 2) throw InputError("only 'pentad launch' runs '{}'.", kRankStarterCommand);
  unsetenv(kCommandVariable);
  TellLaunch(kStartedMark);
  try {
    if (chdir(words[0].c_str()) != 0) {
      throw InputError("{} has no directory {}. Launch from one that every host has.", HostName(),
                       words[0]);
    }
    setenv("PWD", words[0].c_str(), 1);
    BecomeProgram({words.begin() + 1, words.end()});
  } catch (const InputError& error) {
    // Once for each host is enough.
    const char* const local_rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    if (local_rank == nullptr || std::string_view(local_rank) == "0") {
      LogInfo("error: {}", error.what());
    } else {
      SleepSeconds(0.5);
    }
  }
  return 2;
}

}  // namespace pentad::comm
