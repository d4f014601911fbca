#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

// The names that a step's folder goes through in a model directory.
namespace pentad::checkpoint {

inline constexpr std::string_view kFolderPrefix = "checkpoint_";

// The suffixes of a step's folders. A folder is only ever filled or emptied under a name that
// readers ignore, and changes its role by a rename.
inline constexpr std::string_view kFinished;
inline constexpr std::string_view kBeingWritten = ".partial";
inline constexpr std::string_view kBeingRemoved = ".removed";
// No portable call renames over a folder, so the old one steps aside first. It stands for its step
// until the new one has arrived.
inline constexpr std::string_view kBeingReplaced = ".replaced";

// Never removed: what is left in it may be worth saving by hand.
inline constexpr std::string_view kDamaged = ".damaged";

std::filesystem::path StepFolder(const std::filesystem::path& directory, int64_t step,
                                 std::string_view suffix);
// The folder that stands for the step, if one does.
std::optional<std::filesystem::path> FindStepFolder(const std::filesystem::path& directory,
                                                    int64_t step);

struct StepEntry {
  int64_t step;
  std::filesystem::path path;
  bool has_suffix;
};
std::vector<StepEntry> StepEntriesIn(const std::filesystem::path& directory);
// The steps that the entries of the directory are named after, whatever their suffixes.
std::set<int64_t> StepsNamedIn(const std::filesystem::path& directory);

// True of a broken link too.
bool PathExists(const std::filesystem::path& path);

void DiscardStepFolder(const std::filesystem::path& directory, int64_t step,
                       std::string_view suffix);
// Leaves the step with its finished folder alone, or with none.
void SettleStep(const std::filesystem::path& directory, int64_t step);
// Gives the step's folder a name that marks it as damaged, and says so.
void SetStepAside(const std::filesystem::path& directory, int64_t step);

}  // namespace pentad::checkpoint
