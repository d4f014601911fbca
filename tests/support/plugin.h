#pragma once

#include <filesystem>

#include "support/files.h"

namespace pentad::testing {

// XLA's CPU plugin, which ./run test installs. Empty if it is not there.
inline std::filesystem::path CpuPlugin() {
  std::error_code absent;
  for (const auto& python :
       std::filesystem::directory_iterator(SourceFile(".venv-xla/lib"), absent)) {
    auto file = python.path() / "site-packages/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so";
    if (exists(file)) return file;
  }
  return {};
}

}  // namespace pentad::testing

#define PENTAD_SKIP_WITHOUT_PLUGIN()          \
  if (::pentad::testing::CpuPlugin().empty()) \
  GTEST_SKIP() << "XLA's CPU plugin is absent; ./run test installs it on Linux"
