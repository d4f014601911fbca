#include "app/native/resumable_output.h"

#include <sstream>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "data/input/file_patterns.h"

namespace pentad::app {
namespace {

constexpr std::string_view kProgressFormat = "pentad-progress-1";

bool IsAbsent(const std::filesystem::path& path) {
  std::error_code ignored;
  return !std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

}  // namespace

ResumableOutput::ResumableOutput(const std::filesystem::path& path, Settings settings)
    : is_new_(IsAbsent(path)),
      file_(File::Append(path)),
      resumable_(data::IsRereadable(path)),
      progress_path_(std::filesystem::path(path) += ".progress"),
      settings_(std::move(settings)) {
  if (!resumable_) return;
  if (!file_.TryLock()) {
    throw InputError("another run is writing {}. Wait for it, or give another --output.",
                     path.string());
  }
  if (std::filesystem::exists(progress_path_)) LoadProgress();
}

ResumableOutput::~ResumableOutput() {
  std::error_code ignored;
  if (resumable_ && is_new_ && !writing_) std::filesystem::remove(file_.path(), ignored);
}

void ResumableOutput::LoadProgress() {
  std::istringstream text(ReadFile(progress_path_));
  std::string format;
  Progress progress;
  uint64_t bytes = 0;
  if (!(text >> format >> progress.rows >> bytes >> progress.input_hash) ||
      format != kProgressFormat || progress.rows < 0) {
    RefuseToResume("its record of progress is damaged, or from a later version");
  }
  if (progress.rows == 0) return;
  if (file_.size() < bytes) {
    LogInfo("{} is shorter than it was left, so it is begun again.", file_.path().string());
    return;
  }
  for (std::string name, value; text >> name && std::getline(text.ignore(), value);) {
    const auto now = settings_.find(name);
    if (now != settings_.end() && now->second != value) {
      RefuseToResume(fmt::format("its {} was {}, but is now {}", name, value, now->second));
    }
  }
  progress_ = progress;
  bytes_ = bytes;
}

void ResumableOutput::RefuseToResume(std::string_view why) const {
  throw InputError("cannot go on with the unfinished {}: {}. To begin again, remove {}.",
                   file_.path().string(), why, progress_path_.string());
}

void ResumableOutput::Start(const Progress& replayed) {
  if (!resumable_) return;
  if (replayed != progress_) {
    RefuseToResume(
        fmt::format("the first {} rows of the input have changed", WithCommas(progress_.rows)));
  }
  if (progress_.rows > 0) {
    LogInfo("Resuming {} after row {}.", file_.path().string(), WithCommas(progress_.rows));
  }
}

void ResumableOutput::BeginWriting() {
  if (!resumable_ || std::exchange(writing_, true)) return;
  SaveProgress();
  std::filesystem::resize_file(file_.path(), bytes_);
}

void ResumableOutput::Append(std::string_view text, const Progress& progress) {
  BeginWriting();
  file_.Write(text);
  const bool first = bytes_ == 0;
  bytes_ += text.size();
  progress_ = progress;
  if (first || MonotonicSeconds() - saved_at_ >= 1) SaveProgress();
}

void ResumableOutput::SaveProgress() {
  if (!writing_) return;
  file_.Sync();
  std::string text =
      fmt::format("{}\n{} {} {}\n", kProgressFormat, progress_.rows, bytes_, progress_.input_hash);
  for (const auto& [name, value] : settings_) text += fmt::format("{} {}\n", name, value);
  WriteFileAtomically(progress_path_, text);
  saved_at_ = MonotonicSeconds();
}

void ResumableOutput::Finish() {
  if (!resumable_) return;
  BeginWriting();
  file_.Sync();
  std::filesystem::remove(progress_path_);
}

}  // namespace pentad::app
