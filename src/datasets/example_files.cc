#include "datasets/example_files.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "io/file_patterns.h"

namespace pentad::datasets {
namespace {

ShardReader OpenRange(RecordFileOpener open, const ExampleRange& range) {
  const std::shared_ptr<RecordFile> file = open(range.path);
  if (file->size() != range.file_records) {
    throw InputError(
        "{} holds {} records, but should hold {}. It was truncated or has been replaced: copy or "
        "import it again.",
        range.path.string(), file->size(), range.file_records);
  }
  return [=](int64_t index, Record& record) {
    const std::string message = file->Read(range.begin + index);
    try {
      record = ParseTfExample(message);
    } catch (const InputError& error) {
      throw InputError("record {} of {} is not a tf.Example: {}.", range.begin + index,
                       range.path.string(), error.what());
    }
  };
}

}  // namespace

RecordFileOpener FindRecordFileOpener(std::string_view file_type) {
  if (file_type == "tfrecord") return OpenTfRecordFile;
  if (file_type == "array_record") return OpenArrayRecordFile;
  return nullptr;
}

RecordSource MakeExampleSource(std::string name, RecordFileOpener open,
                               const std::vector<ExampleRange>& ranges) {
  RecordSource source = {
      .name = std::move(name), .shard_ends = {}, .open_shard = [=](int64_t shard) {
        return OpenRange(open, ranges[shard]);
      }};
  for (const ExampleRange& range : ranges) {
    source.shard_ends.push_back(source.size() + range.end - range.begin);
    source.bytes += static_cast<int64_t>(file_size(range.path));
  }
  return source;
}

RecordSource OpenTfExampleFiles(const std::vector<std::string>& patterns,
                                const std::string& file_type) {
  const RecordFileOpener open = FindRecordFileOpener(file_type);
  if (open == nullptr) {
    throw InputError("Pentad cannot read the file type '{}'. Use tfrecord or array_record.",
                     file_type);
  }
  if (patterns.empty()) throw InputError("no files of tf.Example records were given.");
  std::vector<ExampleRange> ranges;
  for (const std::string& pattern : patterns) {
    for (const std::filesystem::path& path : io::ExpandFilePattern(pattern)) {
      const int64_t size = open(path)->size();
      ranges.push_back({path, size, 0, size});
    }
  }
  return MakeExampleSource(fmt::format("{}", fmt::join(patterns, ", ")), open, ranges);
}

}  // namespace pentad::datasets
