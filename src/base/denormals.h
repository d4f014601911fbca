#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace pentad {

// While it lives, this thread treats denormal numbers as zero. Tiny probabilities and decayed
// moments produce many, and x86 processors take over a hundred cycles for each. Arm's do not.
class FlushDenormals {
 public:
#if defined(__x86_64__)
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000, kFlushOperands = 0x0040;
  unsigned saved_;
#else
  FlushDenormals() {}  // NOLINT(modernize-use-equals-default): not an unused variable this way.
#endif
};

}  // namespace pentad
