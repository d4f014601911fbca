#include "data/task_reader.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/little_endian.h"
#include "base/log.h"
#include "base/thread_pool.h"
#include "base/wording.h"

namespace pentad::data {
namespace {

// An objective joins this many documents before dividing them, as t5 does. They stay in their
// order, so that a piece of a book is one passage.
constexpr int64_t kDocumentsInRun = 128;
constexpr int64_t kDocumentRunsInBlock = 8;
constexpr int64_t kRecordsInBlock = 256;

bool ReadsInRuns(const Split& split) {
  return split.source().has_parts || (!split.task().IsTextToText() &&
                                      !std::holds_alternative<PrefixLm>(split.task().objective));
}

size_t BytesPerId(const text::Vocabulary& vocabulary) {
  return vocabulary.size() <= (1 << 16) ? sizeof(uint16_t) : sizeof(int32_t);
}

std::string TokenBlob(const TextExample& text, const text::Vocabulary& vocabulary) {
  auto [id_of_example, ids, targets] = Encode(text, vocabulary);
  std::string blob = ToLittleEndian(static_cast<uint32_t>(ids.size()));
  ids.insert(ids.end(), targets.begin(), targets.end());
  const size_t width = BytesPerId(vocabulary);
  for (const int32_t& id : ids) blob.append(reinterpret_cast<const char*>(&id), width);
  return blob;
}

Example ExampleIn(std::string_view blob, size_t bytes_per_id) {
  const auto inputs = FromLittleEndian<uint32_t>(blob);
  Example example;
  for (size_t at = sizeof inputs; at + bytes_per_id <= blob.size(); at += bytes_per_id) {
    auto& side = example.inputs.size() < inputs ? example.inputs : example.targets;
    std::memcpy(&side.emplace_back(0), blob.data() + at, bytes_per_id);
  }
  return example;
}

// Those held out are written too, so that the file serves any size of validation.
void WriteTokens(const Split& split, const text::Vocabulary& vocabulary, int threads,
                 datasets::BlobWriter& writer) {
  constexpr size_t kBytesPerRound = 2 << 20;
  constexpr int64_t kExamplesPerTask = 32;
  const int64_t records = split.source().size();
  LogInfo("Tokenising {} pairs into the cache...", WithCommas(records));
  ThreadPool pool(threads);
  datasets::OpenShards shards;
  for (int64_t index = 0; index < records;) {
    std::vector<TextExample> round;
    for (size_t bytes = 0; bytes < kBytesPerRound && index < records; ++index) {
      round.push_back(std::move(split.TextOf(index, shards).at(0)));
      bytes += sizeof(TextExample) + round.back().inputs.size() + round.back().target.size();
    }
    std::vector<std::string> blobs(round.size());
    pool.ParallelFor(CeilDiv(std::ssize(round), kExamplesPerTask), [&](int64_t task, int) {
      const int64_t end = std::min<int64_t>((task + 1) * kExamplesPerTask, std::ssize(round));
      for (int64_t i = task * kExamplesPerTask; i < end; ++i)
        blobs[i] = TokenBlob(round[i], vocabulary);
    });
    for (const std::string& blob : blobs) writer.Add(blob);
  }
}

}  // namespace

TaskReader::TaskReader(std::shared_ptr<Split> split, const text::Vocabulary& vocabulary,
                       const ReaderOptions& options, datasets::OpenShards& shards)
    : split_(std::move(split)),
      vocabulary_(vocabulary),
      shards_(shards),
      maker_(split_->task(), vocabulary, options.limits, options.layout),
      shuffles_(options.order != Order::kFiles),
      seed_(Random(options.seed, HashText(split_->task().name)).Next()),
      runs_per_block_(ReadsInRuns(*split_) ? kDocumentRunsInBlock : kRecordsInBlock),
      runs_(split_->shard_ends(), ReadsInRuns(*split_) ? kDocumentsInRun : 1,
            options.order == Order::kRuns ? std::optional(~seed_) : std::nullopt) {
  if (options.order != Order::kEpochs) return;
  epochs_.emplace(runs_.size(), options.seed);
  runs_per_block_ = 1;
}

int64_t TaskReader::blocks_per_epoch() const { return CeilDiv(runs_.size(), runs_per_block_); }

void TaskReader::PrepareForTraining(int threads) {
  trains_ = true;
  keeps_tokens_ = split_->source().is_stored && split_->task().IsTextToText() &&
                  split_->survey().has_one_example_a_record;
  if (!keeps_tokens_) return;
  const auto path = split_->CachePath(std::to_string(vocabulary_.fingerprint()), "tokens");
  if (path.empty() || vocabulary_.fingerprint() == 0) {
    return held_tokens_.resize(split_->source().size());
  }
  cached_tokens_.emplace(
      path, [split = split_, &vocabulary = vocabulary_, threads](datasets::BlobWriter& writer) {
        WriteTokens(*split, vocabulary, threads, writer);
      });
}

std::vector<Run> TaskReader::RunsOf(int64_t block) {
  if (epochs_) return {runs_.At(0, epochs_->At(block))};
  const int64_t first = block % blocks_per_epoch() * runs_per_block_;
  std::vector<Run> runs;
  for (int64_t index = first; index < std::min(first + runs_per_block_, runs_.size()); ++index) {
    runs.push_back(runs_.At(block / blocks_per_epoch(), index));
  }
  // Reading in file order opens each shard once, and unpacks each of its chunks once.
  std::ranges::sort(runs, {}, &Run::start);
  return runs;
}

void TaskReader::Load(int64_t block) {
  block_ = block;
  records_ = 0;
  items_.clear();
  texts_.clear();
  pieces_.clear();
  Random random(seed_, block);
  for (const Run& run : RunsOf(block)) {
    records_ += run.size;
    if (keeps_tokens_) {
      items_.push_back(split_->IndexInSource(run.start));
      continue;
    }
    split_->Read(run, shards_, texts_);
    if (!split_->task().IsTextToText()) maker_.Divide(std::exchange(texts_, {}), random, pieces_);
  }
  if (!keeps_tokens_) {
    items_.resize(texts_.size() + pieces_.size());
    std::iota(items_.begin(), items_.end(), 0);
  }
  if (shuffles_) random.Shuffle(items_);
  if (trains_ && !texts_.empty()) DropWithheld();
}

void TaskReader::DropWithheld() {
  const Task& task = split_->task();
  const auto is_withheld = [&](int64_t item) { return task.IsWithheld(texts_[item]); };
  if (std::erase_if(items_, is_withheld) > 0 && !std::exchange(has_withheld_, true)) {
    LogInfo("The task {} has examples with the withheld label -1, which are skipped.", task.name);
  }
}

Example TaskReader::KeptTokens(int64_t index_in_source) {
  if (cached_tokens_) {
    return ExampleIn(cached_tokens_->Read(index_in_source), BytesPerId(vocabulary_));
  }
  // Tokenising everything up front would delay the first step by seconds.
  std::optional<Example>& tokens = held_tokens_[index_in_source];
  if (!tokens) tokens = Encode(split_->TextOf(index_in_source, shards_).at(0), vocabulary_);
  return *tokens;
}

Example TaskReader::At(int64_t offset, CutCounts& cuts) {
  const int64_t item = items_[offset];
  if (keeps_tokens_) return maker_.Finish(KeptTokens(item), cuts);
  return maker_.Finish(texts_.empty() ? pieces_[item] : Encode(texts_[item], vocabulary_), cuts);
}

}  // namespace pentad::data
