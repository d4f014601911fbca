#pragma once

#include "base/process.h"

namespace pentad::testing {

// Whether the condition came true, given ample time.
template <typename Condition>
bool Eventually(const Condition& condition) {
  for (int attempt = 0; attempt < 6000; ++attempt) {
    if (condition()) return true;
    SleepSeconds(0.01);
  }
  return false;
}

}  // namespace pentad::testing
