#include "fuzz/targets.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "checkpoint/hf_weights.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/t5x_checkpoint.h"
#include "datasets/example_files.h"
#include "datasets/pairs.h"
#include "documents/rewriting.h"
#include "gin/config.h"
#include "gin/parser.h"
#include "io/archives.h"
#include "io/column_names.h"
#include "io/record_stream.h"
#include "text/tokenizer_files.h"

namespace pentad::fuzz {
namespace {

namespace fs = std::filesystem;

fs::path Written(const fs::path& path, std::string_view bytes) {
  fs::remove(path);  // Emptying it instead would make ext4 write it to the disk.
  File::Create(path).Write(bytes);
  return path;
}

std::pair<std::string, std::string_view> SplitFirstLine(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  return {std::string(input.substr(0, end)), input.substr(std::min(end + 1, input.size()))};
}

template <typename Action>
void IgnoringRefusal(const Action& action) {
  try {
    action();
  } catch (const InputError&) {
    return;
  }
}

const gin::Registry& SmallRegistry() {
  static const gin::Registry registry = [] {
    gin::Registry made;
    for (const char* name : {"m.f", "m.C", "m.C.g", "n.f"}) {
      made.Add({name, {{"a", "1", ""}, {"b", std::nullopt, ""}}});
    }
    made.AddConstant("m.K", "[1, 'k']");
    return made;
  }();
  return registry;
}

void ReadDeeply(const gin::Value& value, int& budget) {
  using Kind = gin::Expression::Kind;
  if (--budget < 0) return;
  if (value.kind() == Kind::kList || value.kind() == Kind::kTuple) {
    for (const gin::Value& item : value.Items()) ReadDeeply(item, budget);
  } else if (value.kind() == Kind::kDict) {
    for (const auto& entry : value.Entries()) ReadDeeply(entry.second, budget);
  } else if (value.kind() == Kind::kCall || value.kind() == Kind::kReference) {
    const auto callee = value.As<gin::Arguments>();
    if (!callee.name().starts_with("gin.")) ReadDeeply(callee["a"], budget);
  } else {
    IgnoringRefusal([&] { value.As<int64_t>(); });
  }
}

// A mutation would otherwise never get past the length and the checksum.
std::string WithOcdbtFrameMended(std::string bytes) {
  if (bytes.size() < 16 || !bytes.starts_with("\x0c\xdb")) return bytes;
  bytes.replace(4, 8, ToLittleEndian<uint64_t>(bytes.size()));
  bytes.resize(bytes.size() - 4);
  return bytes + ToLittleEndian(Crc32c(bytes));
}

// A few bytes can stand for millions of rows, which is no finding.
void ReadFirstRows(const fs::path& path) {
  for (const auto& columns : {datasets::PairFiles().AsTable().columns, std::vector<io::Column>()}) {
    IgnoringRefusal([&] {
      io::RecordStream rows({path}, {}, columns);
      int left = 200;
      for (io::Row row; left > 0 && rows.Next(row);) --left;
    });
  }
}

// Copies a golden folder to the working directory, and returns its files by their names there.
std::map<std::string, std::string> CopyOfSamples(const char* folder) {
  const fs::path samples = fs::path(PENTAD_GOLDEN) / folder;
  fs::copy(samples, ".", fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(samples)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(samples)] = ReadFile(entry);
  }
  return files;
}

void UseTokenizer(const text::VocabularySpec& spec) {
  const auto vocabulary = text::MakeVocabulary(spec, "input");
  constexpr std::string_view kText = ">>deu<< The  ﬁrst <mask> cafe\u0301\n我们 \xff</s> it's";
  vocabulary->Decode(vocabulary->Encode(kText));
  vocabulary->Decode(vocabulary->EncodeTarget(kText));
  for (int32_t id = 0; id < std::min(vocabulary->size(), 600); ++id) vocabulary->Decode({&id, 1});
}

}  // namespace

void Gin(std::string_view input) {
  // An include would read whichever file the mutations came upon.
  for (const gin::Statement& statement : gin::ParseStatements(input, {"input", 1})) {
    if (statement.kind == gin::Statement::Kind::kInclude) return;
  }
  gin::Config config(SmallRegistry());
  config.ParseText(input, "input");
  config.Validate();
  for (const char* selector : {"m.f", "s/m.C", "s/t/n.f"}) {
    int budget = 200;
    IgnoringRefusal([&] { ReadDeeply(config.ArgumentsOf(selector)["a"], budget); });
  }
  config.UnreadBindings();

  // Checkpoints store this text, so it must parse to itself.
  const std::string text = config.ToText();
  gin::Config again(SmallRegistry());
  try {
    again.ParseText(text, "written");
  } catch (const InputError& error) {
    throw Error("{} in:\n{}", error.what(), text);
  }
  if (again.ToText() != text) throw Error("this text parses to another:\n{}", text);
}

void Table(std::string_view input) {
  const auto [extension, contents] = SplitFirstLine(input);
  constexpr std::string_view kExtensions[] = {"tsv", "csv", "txt", "jsonl", "json", "tmx", "xlf"};
  if (std::ranges::count(kExtensions, extension) == 0) return;
  datasets::ForEachPair({{Written("table." + extension, contents)}}, [](auto&&...) {});
}

void Document(std::string_view input) {
  const auto [extension, contents] = SplitFirstLine(input);
  const documents::DocumentFormat* const format = documents::FormatOf("a." + extension);
  if (format == nullptr) return;
  const documents::DocumentFile file(Written("document", contents),
                                     {.format = format->name, .target_language = "pl"});
  file.document().Entries();
  const std::string changed = documents::Rewritten(file.document(), documents::Backwards);
  try {
    if (io::IsOneOf(format->name, {"xliff", "po", "json"}))
      format->parse({changed, "changed", "pl"});
  } catch (const InputError& error) {
    throw Error("a translation broke the document: {}", error.what());
  }
}

void Parquet(std::string_view input) { ReadFirstRows(Written("table.parquet", input)); }

void Xlsx(std::string_view input) {
  constexpr std::string_view kDivider = "\n--\n";
  io::Members parts;
  for (const char* name :
       {"workbook.xml", "_rels/workbook.xml.rels", "strings.xml", "styles.xml", "1.xml", "2.xml"}) {
    const std::string_view part = input.substr(0, input.find(kDivider));
    parts.emplace_back(std::string("xl/") + name, part);
    input.remove_prefix(std::min(part.size() + kDivider.size(), input.size()));
  }
  ReadFirstRows(Written("table.xlsx", io::Zipped(parts)));
}

void TfRecord(std::string_view input) {
  // No mutation passes a record's checksum, so the input also stands for what is inside one.
  IgnoringRefusal(
      [&] { datasets::ParseTfExample(input.substr(std::min<size_t>(input.size(), 12))); });
  const auto file = datasets::OpenTfRecordFile(Written("records", input));
  for (int64_t i = 0; i < file->size(); ++i) datasets::ParseTfExample(file->Read(i));
}

void Safetensors(std::string_view input) {
  checkpoint::OpenSafetensors(Written("model.safetensors", input)).FetchAll();
}

void Torch(std::string_view input) {
  checkpoint::OpenTorchFile(Written("pytorch_model.bin", input)).FetchAll();
}

void T5x(std::string_view input) {
  static const std::map<std::string, std::string> originals = CopyOfSamples("t5x_checkpoint");
  const auto [name, contents] = SplitFirstLine(input);
  if (!originals.contains(name)) return;
  const fs::path path = Written(name, WithOcdbtFrameMended(std::string(contents)));
  IgnoringRefusal([&] {
    const checkpoint::T5xCheckpoint opened = checkpoint::OpenT5xCheckpoint(*path.begin(), true);
    opened.target.FetchAll();
    opened.param_states.FetchAll();
  });
  Written(path, originals.at(name));
}

void Tokenizer(std::string_view input) {
  static const std::map<std::string, std::string> originals = CopyOfSamples("tokenizers");
  const auto [name, contents] = SplitFirstLine(input);
  if (name == "bundle") {
    return UseTokenizer({.kind = text::VocabularySpec::Kind::kTokenizer,
                         .model = std::string(contents),
                         .added_tokens = {},
                         .special = {.pad = 1, .end = 2, .unknown = 3}});
  }
  if (!originals.contains(name)) return;
  const fs::path folder = Written(name, contents).parent_path();
  // It would hide the files that the family was published with.
  const std::string hiding = folder / "tokenizer.json";
  if (name != hiding && !name.ends_with("config.json")) fs::remove(hiding);
  IgnoringRefusal([&] { UseTokenizer(text::ReadTokenizerFiles(folder)); });
  for (const std::string& file : {name, hiding}) {
    if (originals.contains(file)) Written(file, originals.at(file));
  }
}

}  // namespace pentad::fuzz
