#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pentad::remote {

// The hash that a file should have.
struct Digest {
  enum class Kind {
    kSha256,   // In hexadecimal.
    kGitBlob,  // SHA-1 of git's header and the contents, in hexadecimal.
    kMd5,      // In base64, as Cloud Storage gives it.
  };
  Kind kind;
  std::string text;
};

std::string HashFile(Digest::Kind kind, const std::filesystem::path& path);

// A file name that stands for any text.
std::string CacheKey(std::string_view text);

}  // namespace pentad::remote
