#include "checkpoint/step_folders.h"

#include <charconv>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "checkpoint/checkpoint.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;

void RemoveTree(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  if (error) throw Error("cannot remove {}: {}", folder.string(), error.message());
}

}  // namespace

fs::path StepFolder(const fs::path& directory, int64_t step, std::string_view suffix) {
  return directory / fmt::format("{}{}{}", kFolderPrefix, step, suffix);
}

std::optional<fs::path> FindStepFolder(const fs::path& directory, int64_t step) {
  for (const std::string_view suffix : {kFinished, kBeingReplaced}) {
    fs::path folder = StepFolder(directory, step, suffix);
    if (IsCheckpointFolder(folder)) return folder;
  }
  return std::nullopt;
}

std::vector<StepEntry> StepEntriesIn(const fs::path& directory) {
  std::vector<StepEntry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with(kFolderPrefix)) continue;
    int64_t step = -1;
    const char* const last = name.data() + name.size();
    const char* const stop = std::from_chars(name.data() + kFolderPrefix.size(), last, step).ptr;
    if (step >= 0) entries.push_back({step, *entry, stop != last});
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw InputError("cannot list the model directory {}: {}", directory.string(), error.message());
  }
  return entries;
}

std::set<int64_t> StepsNamedIn(const fs::path& directory) {
  std::set<int64_t> steps;
  for (const StepEntry& entry : StepEntriesIn(directory)) steps.insert(entry.step);
  return steps;
}

bool PathExists(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

void DiscardStepFolder(const fs::path& directory, int64_t step, std::string_view suffix) {
  const fs::path removed = StepFolder(directory, step, kBeingRemoved);
  RenameDurably(StepFolder(directory, step, suffix), removed);
  RemoveTree(removed);
}

void SettleStep(const fs::path& directory, int64_t step) {
  RemoveTree(StepFolder(directory, step, kBeingWritten));
  RemoveTree(StepFolder(directory, step, kBeingRemoved));
  const fs::path replaced = StepFolder(directory, step, kBeingReplaced);
  const fs::path finished = StepFolder(directory, step, kFinished);
  if (!PathExists(replaced)) return;
  if (PathExists(finished)) {
    DiscardStepFolder(directory, step, kBeingReplaced);
  } else {
    RenameDurably(replaced, finished);
  }
}

void SetStepAside(const fs::path& directory, int64_t step) {
  SettleStep(directory, step);
  fs::path aside = StepFolder(directory, step, kDamaged);
  for (int copy = 2; PathExists(aside); ++copy) {
    aside = StepFolder(directory, step, fmt::format("{}{}", kDamaged, copy));
  }
  RenameDurably(StepFolder(directory, step, kFinished), aside);
  LogWarning("the checkpoint of step {} is set aside as {}", step, aside.string());
}

}  // namespace pentad::checkpoint
