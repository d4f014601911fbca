#pragma once

#include <cstdint>

namespace pentad::train {

// Shows a run's progress on standard error: a bar on a terminal, plain lines otherwise.
class ProgressDisplay {
 public:
  struct Status {
    int64_t step;
    double epoch;  // 0 if it is not known.
    double share_done;
    double loss;
    double tokens_per_second;
    double seconds_left;
  };

  ProgressDisplay() = default;
  ~ProgressDisplay() { Clear(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  // Call it after every step. Plain lines appear only for steps that are `logged`.
  void Update(const Status& status, bool logged);
  void Clear();

 private:
  double last_drawn_ = 0;
};

}  // namespace pentad::train
