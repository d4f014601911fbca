#include "support/files.h"

#include <unistd.h>

#include <cstdlib>

#include "base/files.h"

namespace pentad::testing {
namespace {

// No test reads, tidies or fills the cache of whoever runs it.
const TempDir kCacheOfTests;
const ScopedVariable kCacheVariable("PENTAD_CACHE_DIR", kCacheOfTests.path());

}  // namespace

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_);
}

TempDir::TempDir() {
  std::string name = (std::filesystem::temp_directory_path() / "pentad-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot make the folder {}", name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::Write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  MakeDirectories(file.parent_path());
  File::Create(file).Write(bytes);
  return file;
}

std::filesystem::path GoldenFile(std::string_view name) {
  const char* fresh = std::getenv("PENTAD_GOLDEN_DIR");
  return (fresh != nullptr ? fresh : SourceFile("tests/golden")) / name;
}

std::filesystem::path SourceFile(std::string_view name) {
  return std::filesystem::path(PENTAD_SOURCE_DIR) / name;
}

std::filesystem::path T5VocabularyFile() { return SourceFile("build/downloads/spiece.model"); }

std::filesystem::path SharedData(std::string_view name) {
  return std::filesystem::path(PENTAD_SOURCE_DIR).parent_path() / "shared" / "data" / name;
}

}  // namespace pentad::testing
