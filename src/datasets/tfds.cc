#include "datasets/tfds.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <span>

#include "base/error.h"
#include "base/parsing.h"
#include "base/wording.h"
#include "datasets/example_files.h"
#include "datasets/tfds_folder.h"
#include "text/unicode.h"

namespace pentad::datasets {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void ThrowBadSplit(std::string_view text) {
  throw InputError(
      "'{}' is not a split. Write it like train, train[:10%], train[100:200], train[:2shard] or "
      "train+validation.",
      text);
}

struct SliceBound {
  std::optional<double> value;
  std::string_view unit;
};

SliceBound ParseSliceBound(std::string_view text, const std::string& term) {
  text = text::TrimSpace(text);
  if (text.empty()) return {};
  const size_t digits = std::min(text.find_first_not_of("-0123456789._"), text.size());
  const std::string_view unit = text.substr(digits);
  std::string number(text.substr(0, digits));
  std::erase(number, '_');
  const double value = ParseDecimal(number).value_or(NAN);
  const bool fits_unit = unit == "%"
                             ? std::abs(value) <= 100
                             : (unit.empty() || unit == "shard") && ParseWholeNumber(number);
  if (!fits_unit) ThrowBadSplit(term);
  return {value, unit};
}

// As in Python, a negative index counts from the end, and one out of range stops at the edge.
int64_t ClampedIndex(double index, int64_t size) {
  const auto limit = static_cast<double>(size);
  return static_cast<int64_t>(std::clamp(index < 0 ? index + limit : index, 0.0, limit));
}

// One term of a split expression, such as "train", "train[10%:20%]" or "test[-100:]".
struct SplitTerm {
  std::string split;
  // What is between the brackets; ":" if there are none.
  std::string slice;

  static SplitTerm Parse(std::string_view text);
};

struct RecordInterval {
  int64_t begin;
  int64_t end;
};

SplitTerm SplitTerm::Parse(std::string_view text) {
  text = text::TrimSpace(text);
  const size_t bracket = text.find('[');
  const std::string split(text.substr(0, bracket));
  if (!IsTfdsWord(split)) ThrowBadSplit(text);
  if (bracket == text.npos) return {split, ":"};
  if (!text.ends_with(']') || split == "all") ThrowBadSplit(text);
  return {split, std::string(text.substr(bracket + 1, text.size() - bracket - 2))};
}

// The records that a term selects from a split with these shards.
RecordInterval ResolveSlice(const SplitTerm& term, std::span<const int64_t> shard_lengths) {
  const std::string text = fmt::format("{}[{}]", term.split, term.slice);
  const std::vector<std::string_view> sides = SplitAt(':', term.slice);
  const SliceBound from = ParseSliceBound(sides.front(), text);
  SliceBound to = ParseSliceBound(sides.back(), text);
  // One side's unit serves for both, so "10:20%" is in percent.
  const std::string_view unit = from.unit.empty() ? to.unit : from.unit;
  if (sides.size() > 2 || (!to.unit.empty() && to.unit != unit) ||
      (sides.size() == 1 && unit != "shard")) {
    ThrowBadSplit(text);
  }
  if (sides.size() == 1) to.value = to.value == -1 ? std::nullopt : std::optional(*to.value + 1);

  const auto records_in = [&](int64_t shards) {
    return std::accumulate(shard_lengths.begin(), shard_lengths.begin() + shards, int64_t{0});
  };
  const int64_t total = records_in(std::ssize(shard_lengths));
  const auto position = [&](double bound) {
    if (unit == "shard") return records_in(ClampedIndex(bound, std::ssize(shard_lengths)));
    // Halves go to the even neighbour, as with Python's round().
    if (unit == "%") bound = std::nearbyint(bound * static_cast<double>(total) / 100);
    if (std::abs(bound) > static_cast<double>(total)) {
      throw InputError("{} reaches past the {} records of the split. Narrow the slice.", text,
                       total);
    }
    return ClampedIndex(bound, total);
  };
  return {from.value ? position(*from.value) : 0, to.value ? position(*to.value) : total};
}

// What the folder holds in place of the data set, as sentences.
std::string TfdsAlternatives(const TfdsName& name, const fs::path& data_dir) {
  const fs::path folder = name.VersionsFolder(data_dir);
  const std::vector<std::string> versions = ListTfdsVersions(folder);
  if (versions.size() == 1) {
    std::string text =
        fmt::format(" Only version {} is there. To use it, name {} in the task", versions[0],
                    TfdsName{name.dataset, name.config, versions[0]}.ToString());
    if (!name.HasExactVersion()) return text + ".";
    return text + fmt::format(", or run:\n  ln -s {} {}", versions[0],
                              QuotedForShell((folder / name.version).string()));
  }
  if (!versions.empty())
    return fmt::format(" The versions there are {}.", fmt::join(versions, ", "));
  const std::vector<std::string> configs = ListTfdsConfigs(data_dir / name.dataset);
  if (!configs.empty()) {
    return fmt::format(" The configs there are {}; name one as in {}/{}.", fmt::join(configs, ", "),
                       name.dataset, configs[0]);
  }
  return " If it is in another folder, give that as --tfds_data_dir or TFDS_DATA_DIR.";
}

TfdsName WithStoredVersion(TfdsName name, const std::string& split, const fs::path& data_dir) {
  std::vector<std::string> versions = ListTfdsVersions(name.VersionsFolder(data_dir));
  std::erase_if(versions, [&](const std::string& version) { return !name.Accepts(version); });
  if (versions.empty()) {
    throw InputError("the data set {} is not in {}.{}\n{}", name.ToString(), data_dir.string(),
                     TfdsAlternatives(name, data_dir),
                     ImportAdvice(name, split == "all" ? "train" : split, data_dir));
  }
  name.version = versions.back();
  return name;
}

class StoredDataset {
 public:
  StoredDataset(TfdsName name, fs::path data_dir)
      : name_(std::move(name)),
        data_dir_(std::move(data_dir)),
        info_(TfdsInfo::Read(name_.VersionsFolder(data_dir_) / name_.version)) {}

  RecordFileOpener Opener() const {
    if (const RecordFileOpener open = FindRecordFileOpener(info_.file_format())) return open;
    throw InputError(
        "{} in {} is stored as {}. Pentad reads tfrecord and array_record: prepare it as one of "
        "those.",
        name_.ToString(), data_dir_.string(), info_.file_format());
  }

  // As in tfds.ReadConfig.
  int64_t cycle_length() const { return info_.is_ordered() ? 1 : 16; }

  void AddRanges(const SplitTerm& term, std::vector<ExampleRange>& ranges) const {
    if (term.split != "all") return AddRangesOf(RequireSplit(term.split), term, ranges);
    for (const TfdsSplit& split : info_.splits()) AddRangesOf(split, term, ranges);
  }

 private:
  const TfdsSplit& RequireSplit(const std::string& name) const {
    if (const TfdsSplit* split = info_.FindSplit(name)) return *split;
    std::vector<std::string> names;
    for (const TfdsSplit& split : info_.splits()) names.push_back(split.name);
    throw InputError("{} in {} has no split '{}'; it has {}.{}\n{}", name_.ToString(),
                     data_dir_.string(), name,
                     names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")),
                     DidYouMean(name, names), ImportAdvice(name_, name, data_dir_));
  }

  void AddRangesOf(const TfdsSplit& split, const SplitTerm& term,
                   std::vector<ExampleRange>& ranges) const {
    const RecordInterval wanted = ResolveSlice(term, split.shard_lengths);
    int64_t first = 0;
    for (int64_t shard = 0; shard < std::ssize(split.shard_lengths); ++shard) {
      const int64_t length = split.shard_lengths[shard];
      const int64_t begin = std::max<int64_t>(wanted.begin - first, 0);
      const int64_t end = std::min(wanted.end - first, length);
      first += length;
      if (begin < end) ranges.push_back({RequireShard(split, shard), length, begin, end});
    }
  }

  // Finds a gap now, and not hours into a run.
  fs::path RequireShard(const TfdsSplit& split, int64_t shard) const {
    fs::path path = info_.ShardPath(split, shard);
    std::error_code error;
    const uintmax_t bytes = fs::file_size(path, error);
    // A record takes at least a byte, so no length passed on is larger than its file.
    if (!error && bytes >= static_cast<uintmax_t>(split.shard_lengths[shard])) return path;
    throw InputError("split '{}' of {} is incomplete: {} is {}. Copy it again.\n{}", split.name,
                     name_.ToString(), path.string(), error ? "missing" : "truncated",
                     ImportAdvice(name_, split.name, data_dir_));
  }

  TfdsName name_;
  fs::path data_dir_;
  TfdsInfo info_;
};

}  // namespace

RecordSource OpenTfds(const std::string& name, const std::string& split, const fs::path& data_dir) {
  const fs::path folder = LocalDataDir(data_dir);
  std::vector<SplitTerm> terms;
  for (const std::string_view term : SplitAt('+', split)) terms.push_back(SplitTerm::Parse(term));
  const TfdsName stored =
      WithStoredVersion(WithDefaultConfig(TfdsName::Parse(name), folder), terms[0].split, folder);

  const StoredDataset dataset(stored, folder);
  const RecordFileOpener open = dataset.Opener();
  std::vector<ExampleRange> ranges;
  for (const SplitTerm& term : terms) dataset.AddRanges(term, ranges);
  if (ranges.empty()) throw InputError("'{}' selects no records of {}.", split, stored.ToString());
  RecordSource source =
      MakeExampleSource(fmt::format("{} ({})", stored.ToString(), split), open, ranges);
  source.cycle_length = dataset.cycle_length();
  return source;
}

fs::path DefaultTfdsDataDir() {
  const char* given = std::getenv("TFDS_DATA_DIR");
  return WithHomeExpanded(given != nullptr && *given != '\0' ? given : "~/tensorflow_datasets");
}

}  // namespace pentad::datasets
