#include "jobs/run_directory.h"

#include "base/claims.h"
#include "base/error.h"
#include "checkpoint/step_folders.h"
#include "checkpoint/t5x_checkpoint.h"
#include "comm/group.h"
#include "comm/world.h"
#include "interchange/hf_model.h"
#include "interchange/peft.h"

namespace pentad::jobs {
namespace {

constexpr const char* kLockFile = ".lock";

bool IsUsedByRuns(const std::filesystem::path& directory) {
  std::error_code ignored;
  return exists(directory / kLockFile, ignored) || checkpoint::CheckpointStore(directory).Latest();
}

void RefuseAnothersFiles(const std::filesystem::path& directory) {
  if (checkpoint::CheckpointStore(directory).Latest()) return;
  if (interchange::IsHfFolder(directory) || interchange::IsPeftFolder(directory) ||
      checkpoint::IsT5xCheckpoint(directory) || checkpoint::IsCheckpointFolder(directory) ||
      IsFileOfModel(directory / "any")) {
    throw InputError(
        "{} holds another model, or its config.json. Train into a new directory; --init starts "
        "from a model and leaves it as it is.",
        directory.string());
  }
  if (!checkpoint::T5xCheckpointsIn(directory).empty()) {
    throw InputError(
        "{0} holds checkpoints that T5X wrote, and Pentad's must not mix with them. Train into a "
        "new directory, with --init {0} or RestoreCheckpointConfig.path = '{0}'.",
        directory.string());
  }
  if (IsUsedByRuns(directory)) return;
  std::vector<std::filesystem::path> taken;
  for (const char* name : {"config.gin", "metrics.jsonl", "baseline.json", "model-info.txt",
                           "predictions", "inference_eval", "training_eval"})
    taken.push_back(directory / name);
  for (const checkpoint::StepEntry& entry : checkpoint::StepEntriesIn(directory))
    taken.push_back(entry.path);
  for (const std::filesystem::path& path : taken) {
    if (!checkpoint::PathExists(path)) continue;
    throw InputError("training would overwrite {}. Move it, or use another directory.",
                     path.string());
  }
}

// It also shows that the directory can be written to.
File LockDirectory(const std::filesystem::path& directory) {
  RefuseAnothersFiles(directory);
  MakeDirectories(directory);
  File lock = File::Append(directory / kLockFile);
  if (!lock.TryLock()) {
    throw InputError("another run is training in {}. Stop it, or use another directory.",
                     directory.string());
  }
  return lock;
}

}  // namespace

std::filesystem::path ModelDirectoryOf(const plan::Settings& settings) {
  const std::string& directory = settings.run.model_dir;
  if (directory.empty())
    throw InputError("the model needs a folder to go in. Give --model-dir DIR.");
  if (directory.find("://") != std::string::npos)
    settings.Refuse(&directory, "Pentad writes only to local folders.");
  if (checkpoint::IsCheckpointFolder(directory))
    throw InputError("{} is one checkpoint. To resume, give the folder that holds it.", directory);
  return directory;
}

RunDirectory::RunDirectory(std::filesystem::path path) : store_(std::move(path)) {
  comm::Group& world = comm::World();
  // A second run is refused before it prepares anything, while one that fails early leaves no
  // directory behind.
  if (world.is_leader() && IsUsedByRuns(store_.directory()))
    lock_ = LockDirectory(store_.directory());
  if (world.is_leader() && !lock_) RefuseAnothersFiles(store_.directory());
  comm::RequireSame(world,
                    "the last checkpoint that they see in " + store_.directory().string() +
                        ", which all must share",
                    store_.Latest() ? fmt::format("step {}", *store_.Latest()) : "none");
}

void RunDirectory::TakeOver() {
  if (comm::World().is_leader()) {
    if (!lock_) {
      lock_ = LockDirectory(store_.directory());
      if (store_.Latest())
        throw InputError("another run has just trained in {}", store_.directory().string());
    }
    store_.RemoveLeftovers();
  }
  if (comm::World().size() > 1) comm::RequireSharedDirectory(comm::World(), store_.directory());
}

}  // namespace pentad::jobs
