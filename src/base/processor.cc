#include "base/processor.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace pentad {

bool HasByteDotProduct() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(__aarch64__) && defined(__linux__)
  static const bool has_it = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return has_it;
#else
  return false;
#endif
}

bool HasBf16DotProduct() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512bf16");
#elif defined(__ARM_FEATURE_BF16)
  return true;
#elif defined(__aarch64__) && defined(__linux__)
  static const bool has_it = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
  return has_it;
#else
  return false;
#endif
}

}  // namespace pentad
