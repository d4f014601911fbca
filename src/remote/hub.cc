#include "remote/hub.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "base/files.h"
#include "base/log.h"
#include "base/parsing.h"
#include "remote/cache_files.h"
#include "remote/download.h"
#include "remote/environment.h"
#include "remote/http.h"
#include "remote/url.h"

namespace pentad::remote {
namespace {

namespace fs = std::filesystem;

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

constexpr size_t kSha1Digits = 40, kSha256Digits = 64;

bool IsHash(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// The Hub tags a file with its hash: SHA-256 for a large (LFS) file, git's own for the rest.
std::optional<Digest> HubDigestOf(const HttpResponse& response) {
  std::string tag = response.Header("x-linked-etag");
  if (tag.empty()) tag = response.Header("etag");
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  if (IsHash(tag, kSha256Digits)) return Digest{Digest::Kind::kSha256, tag};
  if (IsHash(tag, kSha1Digits)) return Digest{Digest::Kind::kGitBlob, tag};
  return std::nullopt;
}

void LinkToBlob(const fs::path& link, const fs::path& blob) {
  MakeDirectories(link.parent_path());
  if (IsPresent(link)) return;
  RemoveIfPresent(link);  // Its blob may have been deleted.
  std::error_code error;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  if (error) RenameDurably(blob, link);  // Some file systems have no links.
}

HubSnapshot::HubSnapshot(const std::string& repo) {
  const size_t at = repo.find('@');
  name_ = repo.substr(0, at);
  revision_ = at == std::string::npos ? "main" : repo.substr(at + 1);
  std::string folder_name = "models--" + name_;
  if (const size_t slash = folder_name.find('/'); slash != std::string::npos) {
    folder_name.replace(slash, 1, "--");
  }
  root_ = HubCacheFolder() / folder_name;
  const fs::path ref = root_ / "refs" / revision_;
  commit_ = IsPresent(ref) ? ReadFile(ref) : revision_;
  if (!IsHash(commit_, kSha1Digits)) commit_.clear();
}

HubSnapshot::Presence HubSnapshot::Fetch(const std::string& file) {
  if (!IsSafeRelativePath(file)) {
    throw InputError("'{}' cannot be the name of a file of {}", file, name_);
  }
  if (!commit_.empty()) {
    if (IsOrdinaryFile(folder() / file)) return Presence::kCached;
    if (IsOrdinaryFile(AbsenceMark(file))) return Presence::kAbsent;
  }
  if (IsOffline() || outage_) return Presence::kUnknown;
  HttpResponse description;
  try {
    description = Describe(file);
  } catch (const NetworkError& error) {
    outage_ = error.what();
    return Presence::kUnknown;
  }
  return FetchDescribed(file, description);
}

void HubSnapshot::ThrowUnknown(const std::string& file) const {
  const std::string missing = fmt::format("{} of {} is not in {}", file, name_, root_.string());
  if (outage_) throw NetworkError("{}, and {}", missing, *outage_);
  throw InputError("{}, and offline mode is on. Unset HF_HUB_OFFLINE to download it.", missing);
}

std::string HubSnapshot::UrlOf(const std::string& file) const {
  std::string url = fmt::format("{}/{}/resolve/{}", HubEndpoint(), name_,
                                UrlEncode(commit_.empty() ? revision_ : commit_));
  for (const std::string_view part : SplitAt('/', file)) url += '/' + UrlEncode(part);
  return url;
}

HttpResponse HubSnapshot::Describe(const std::string& file) {
  std::string commit;
  // A renamed repository redirects to its new name. A large file redirects to storage, but it is
  // that redirect which describes it.
  const auto follow = [&](const HttpResponse& redirect) {
    if (commit.empty()) commit = redirect.Header("x-repo-commit");
    return redirect.Header("x-linked-etag").empty();
  };
  HttpResponse response = client_.SendPatiently(
      {.url = UrlOf(file), .head = true, .token = HubToken(), .follow = follow});
  response.headers.emplace("x-repo-commit", commit);
  return response;
}

HubSnapshot::Presence HubSnapshot::FetchDescribed(const std::string& file,
                                                  const HttpResponse& description) {
  const int status = description.status;
  const std::string code = description.Header("x-error-code");
  const std::string commit = description.Header("x-repo-commit");
  if (code == "RevisionNotFound") {
    const fs::path ref = root_ / "refs" / revision_;
    throw InputError("{} has no revision {}. {}", name_, commit_.empty() ? revision_ : commit_,
                     IsPresent(ref) ? fmt::format("Remove {} to use the latest.", ref.string())
                                    : "Check its spelling.");
  }
  if (status == 401 || status == 403 || code == "RepoNotFound") {
    throw InputError(
        "{} has no model {} that you may read (HTTP {}). "
        "Check its name; if it is private or gated, set HF_TOKEN to a valid token with access to it{}.",
        WithoutSecrets(HubEndpoint()), name_, status,
        IsHubTokenDisabled() ? ", and unset HF_HUB_DISABLE_IMPLICIT_TOKEN" : "");
  }
  if (status == 404) {
    if (IsHash(commit, kSha1Digits)) AdoptCommit(commit);
    RememberAbsence(file);
    return Presence::kAbsent;
  }
  const std::string label = fmt::format("{}/{}", name_, file);
  if (status >= 400) ThrowHttpError(description, label);
  const std::optional<Digest> digest = HubDigestOf(description);
  if (!digest || !IsHash(commit, kSha1Digits)) {
    throw Error("{} gave no valid commit and hash for {}. Check HF_ENDPOINT and any proxy.",
                WithoutSecrets(HubEndpoint()), label);
  }
  AdoptCommit(commit);

  const fs::path blob = root_ / "blobs" / digest->text;
  const File lock = AwaitLock(LockPath(digest->text));
  if (!IsPresent(blob) && !IsPresent(folder() / file)) {
    std::optional<uint64_t> size = description.NumberHeader("x-linked-size");
    if (!size && description.ok()) size = description.NumberHeader("content-length");
    LogInfo("Downloading {}", label);
    Download(
        client_,
        {.url = UrlOf(file), .label = label, .token = HubToken(), .size = size, .digest = digest},
        fs::path(blob) += ".incomplete", blob);
  }
  LinkToBlob(folder() / file, blob);
  return Presence::kCached;
}

void HubSnapshot::AdoptCommit(const std::string& commit) {
  if (commit_.empty()) {
    commit_ = commit;
    const fs::path ref = root_ / "refs" / revision_;
    const File lock = AwaitLock(LockPath("refs"));
    MakeDirectories(ref.parent_path());
    WriteFileAtomically(ref, commit_);
  } else if (commit != commit_) {
    throw Error("{} answered for commit {} of {}, not {}. Remove {} to use the latest.",
                WithoutSecrets(HubEndpoint()), commit, name_, commit_, (root_ / "refs").string());
  }
  server_knows_commit_ = true;
}

void HubSnapshot::RememberAbsence(const std::string& file) {
  if (commit_.empty()) return;
  // A mirror's bare 404 may mean that it lacks the whole commit, which says nothing of the file.
  if (!server_knows_commit_) {
    server_knows_commit_ = Describe("config.json").Header("x-repo-commit") == commit_;
    if (!server_knows_commit_) return;
  }
  try {
    MakeDirectories(AbsenceMark(file).parent_path());
    File::Create(AbsenceMark(file));
  } catch (const InputError& error) {
    LogWarning("{}", error.what());  // A read-only cache is still usable.
  }
}

fs::path HubSnapshot::AbsenceMark(const std::string& file) const {
  return root_ / ".no_exist" / commit_ / file;
}

fs::path HubSnapshot::LockPath(std::string_view name) const {
  return root_.parent_path() / ".locks" / root_.filename() / fmt::format("{}.lock", name);
}

using Presence = HubSnapshot::Presence;

constexpr const char* kOptionalModelFiles[] = {"generation_config.json", "spiece.model",
                                               "tokenizer.json", "tokenizer_config.json",
                                               "added_tokens.json"};
// In order of preference.
constexpr const char* kWeightFiles[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json"};

bool IsHubWord(std::string_view word) {
  constexpr size_t kLongestWord = 96;
  const auto is_letter = [](unsigned char c) { return (c < 0x80 && std::isalnum(c)) || c == '_'; };
  return !word.empty() && word.size() <= kLongestWord && is_letter(word.front()) &&
         is_letter(word.back()) && word.find("--") == std::string_view::npos &&
         word.find("..") == std::string_view::npos &&
         std::ranges::all_of(word, [&](char c) { return is_letter(c) || c == '-' || c == '.'; });
}

HubSnapshot OpenSnapshot(const std::string& repo) {
  if (!LooksLikeHubName(repo)) {
    throw InputError("'{}' is not a Hugging Face name, such as google-t5/t5-small.", repo);
  }
  return HubSnapshot(repo);
}

// Returns whether the repository has the file.
bool FetchOrThrowUnknown(HubSnapshot& snapshot, const std::string& file) {
  const Presence presence = snapshot.Fetch(file);
  if (presence == Presence::kUnknown) snapshot.ThrowUnknown(file);
  return presence == Presence::kCached;
}

std::set<std::string> ShardsListedIn(const std::filesystem::path& index_file) {
  const auto index = nlohmann::json::parse(ReadFile(index_file), nullptr, false);
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object() ||
      !std::all_of(map->begin(), map->end(), [](const auto& name) { return name.is_string(); })) {
    throw InputError("{} has no valid weight_map", index_file.string());
  }
  std::set<std::string> shards;
  for (const nlohmann::json& name : *map) shards.insert(name.get<std::string>());
  return shards;
}

void FetchWeights(HubSnapshot& snapshot, const std::string& repo) {
  std::optional<std::string> unknown;
  for (const std::string file : kWeightFiles) {
    const Presence presence = snapshot.Fetch(file);
    if (presence == Presence::kUnknown && !unknown) unknown = file;
    if (presence != Presence::kCached) continue;
    if (!file.ends_with(".json")) return;
    for (const std::string& shard : ShardsListedIn(snapshot.folder() / file)) {
      if (!FetchOrThrowUnknown(snapshot, shard)) {
        throw InputError("{} lacks {}, which its {} lists.", repo, shard, file);
      }
    }
    return;
  }
  if (unknown) snapshot.ThrowUnknown(*unknown);
  throw InputError("{} has no weights: neither model.safetensors nor pytorch_model.bin.", repo);
}

}  // namespace

bool LooksLikeHubName(std::string_view name) {
  if (const size_t at = name.find('@'); at != std::string_view::npos) {
    if (!IsSafeRelativePath(name.substr(at + 1))) return false;
    name = name.substr(0, at);
  }
  const size_t slash = name.find('/');
  return IsHubWord(name.substr(0, slash)) &&
         (slash == std::string_view::npos || IsHubWord(name.substr(slash + 1)));
}

std::optional<std::filesystem::path> FetchHubFile(const std::string& repo,
                                                  const std::string& file) {
  HubSnapshot snapshot = OpenSnapshot(repo);
  if (!FetchOrThrowUnknown(snapshot, file)) return std::nullopt;
  return snapshot.folder() / file;
}

std::filesystem::path FetchHubModel(const std::string& repo, bool with_weights,
                                    const MoreFiles& more_files) {
  HubSnapshot snapshot = OpenSnapshot(repo);
  const Presence config = snapshot.Fetch("config.json");
  const bool is_adapter =
      config != Presence::kCached && snapshot.Fetch("adapter_config.json") == Presence::kCached;
  if (config == Presence::kUnknown && !is_adapter) snapshot.ThrowUnknown("config.json");
  if (config == Presence::kAbsent && !is_adapter) {
    throw InputError(
        "{} is not a Hugging Face model: it has no config.json or adapter_config.json. Check its name.",
        repo);
  }
  std::vector<std::string> files;
  if (more_files && !is_adapter) files = more_files(snapshot.folder());
  for (const char* file : kOptionalModelFiles) {
    if (std::ranges::count(files, file) == 0) files.emplace_back(file);
  }
  for (const std::string& file : files) {
    // Doing without a file that the model may have would change its outputs.
    if (snapshot.Fetch(file) == Presence::kUnknown && snapshot.outage()) {
      throw NetworkError(
          "cannot tell whether {} has {}, because {} Try again, or set HF_HUB_OFFLINE=1 to use only the cached files.",
          repo, file, *snapshot.outage());
    }
  }
  if (is_adapter) {
    if (!FetchOrThrowUnknown(snapshot, "adapter_model.safetensors") &&
        !FetchOrThrowUnknown(snapshot, "adapter_model.bin")) {
      throw InputError(
          "{} has no weights: neither adapter_model.safetensors nor adapter_model.bin.", repo);
    }
  } else if (with_weights) {
    FetchWeights(snapshot, repo);
  }
  return snapshot.folder();
}

}  // namespace pentad::remote
