#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "remote/http.h"

namespace pentad::remote {

// One commit of one repository in the Hugging Face cache. A branch stays at the commit that the
// cache has for it, so what has been fetched once never needs the network again.
class HubSnapshot {
 public:
  enum class Presence {
    kCached,
    kAbsent,   // The repository has no such file.
    kUnknown,  // It is not cached, and the Hub cannot be asked.
  };

  // `repo` must satisfy LooksLikeHubName.
  explicit HubSnapshot(const std::string& repo);

  Presence Fetch(const std::string& file);
  // Explains a kUnknown.
  [[noreturn]] void ThrowUnknown(const std::string& file) const;

  // Valid once a file is cached.
  std::filesystem::path folder() const { return root_ / "snapshots" / commit_; }
  // Why the Hub could not be reached, if it was tried and could not.
  const std::optional<std::string>& outage() const { return outage_; }

 private:
  std::string UrlOf(const std::string& file) const;
  HttpResponse Describe(const std::string& file);
  Presence FetchDescribed(const std::string& file, const HttpResponse& description);
  void AdoptCommit(const std::string& commit);
  void RememberAbsence(const std::string& file);
  std::filesystem::path AbsenceMark(const std::string& file) const;
  std::filesystem::path LockPath(std::string_view name) const;

  std::string name_, revision_, commit_;
  std::filesystem::path root_;
  HttpClient client_;
  bool server_knows_commit_ = false;
  std::optional<std::string> outage_;
};

}  // namespace pentad::remote
