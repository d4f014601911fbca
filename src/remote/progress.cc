#include "remote/progress.h"

#include "base/log.h"
#include "base/system.h"

namespace pentad::remote {

DownloadProgress::DownloadProgress(std::string label)
    : label_(std::move(label)),
      columns_(TerminalColumns(stderr)),
      shown_seconds_(MonotonicSeconds()) {}

DownloadProgress::~DownloadProgress() {
  if (columns_ > 0) SetStatusLine("");
}

void DownloadProgress::Update(uint64_t bytes, std::optional<uint64_t> total) {
  // A resumed download starts above zero, which must not count towards the speed.
  if (!shown_bytes_ || bytes < *shown_bytes_) shown_bytes_ = bytes;
  const double now = MonotonicSeconds(), elapsed = now - shown_seconds_;
  if (elapsed < (columns_ > 0 ? 0.25 : 10)) return;
  const auto megabytes = [](uint64_t count) { return static_cast<double>(count) / 1e6; };
  const std::string text = fmt::format("{:.1f}{} MB, {:.1f} MB/s: {}", megabytes(bytes),
                                       total ? fmt::format(" of {:.1f}", megabytes(*total)) : "",
                                       megabytes(bytes - *shown_bytes_) / elapsed, label_);
  if (columns_ > 0) {
    SetStatusLine(text.substr(0, columns_ - 1));
  } else {
    LogLine(text);
  }
  shown_seconds_ = now;
  shown_bytes_ = bytes;
}

}  // namespace pentad::remote
