#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace pentad::testing {

// A fresh folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Writes a file inside the folder, making its parents, and returns its path.
  std::filesystem::path Write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// Sets a variable of the environment, also for the programs that a test starts.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// A committed file under tests/golden, or a fresh one if PENTAD_GOLDEN_DIR names a folder.
std::filesystem::path GoldenFile(std::string_view name);

// A file of the checkout.
std::filesystem::path SourceFile(std::string_view name);

// A file of the real data kept beside the checkout, in ../shared/data.
std::filesystem::path SharedData(std::string_view name);

// T5's SentencePiece model, which ./run test downloads.
std::filesystem::path T5VocabularyFile();

// The message of the exception that `action` throws; fails the test if it throws none.
template <typename Exception = InputError, typename Action>
std::string MessageOf(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  ADD_FAILURE() << "expected an error";
  return "";
}

}  // namespace pentad::testing

#define PENTAD_SKIP_WITHOUT_SHARED_DATA()                          \
  if (!std::filesystem::exists(::pentad::testing::SharedData(""))) \
  GTEST_SKIP() << "the real data in ../shared/data is absent"

#define PENTAD_SKIP_WITHOUT_T5_VOCABULARY()                            \
  if (!std::filesystem::exists(::pentad::testing::T5VocabularyFile())) \
  GTEST_SKIP() << "T5's vocabulary has not been downloaded"
