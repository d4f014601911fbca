#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pentad::remote {

// Shows one download on standard error: a status line on a terminal, else a line now and then.
class DownloadProgress {
 public:
  explicit DownloadProgress(std::string label);
  ~DownloadProgress();
  DownloadProgress(const DownloadProgress&) = delete;
  DownloadProgress& operator=(const DownloadProgress&) = delete;

  void Update(uint64_t bytes, std::optional<uint64_t> total);

 private:
  std::string label_;
  int columns_;
  double shown_seconds_;
  std::optional<uint64_t> shown_bytes_;
};

}  // namespace pentad::remote
