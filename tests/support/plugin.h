#pragma once

#include <filesystem>

#include "support/files.h"

namespace pentad::testing {

// A file of the packages that ./run test installs. Empty if it is not there.
inline std::filesystem::path XlaPackageFile(const std::string& name) {
  std::error_code absent;
  for (const auto& python :
       std::filesystem::directory_iterator(SourceFile(".venv-xla/lib"), absent)) {
    auto file = python.path() / "site-packages" / name;
    if (exists(file)) return file;
  }
  return {};
}

inline std::filesystem::path CpuPlugin() {
  return XlaPackageFile("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so");
}
inline std::filesystem::path CudaPlugin() {
  return XlaPackageFile("jax_plugins/xla_cuda13/xla_cuda_plugin.so");
}

}  // namespace pentad::testing

#define PENTAD_SKIP_WITHOUT_PLUGIN()          \
  if (::pentad::testing::CpuPlugin().empty()) \
  GTEST_SKIP() << "XLA's CPU plugin is absent; ./run test installs it on Linux"
