#include <fmt/ranges.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "base/compression.h"
#include "base/files.h"
#include "base/random.h"
#include "datasets/example_files.h"
#include "datasets/records.h"
#include "datasets/tfds.h"
#include "io/file_patterns.h"
#include "support/files.h"

namespace pentad::datasets {
namespace {

namespace fs = std::filesystem;
using ::pentad::testing::GoldenFile;
using ::pentad::testing::MessageOf;
using ::pentad::testing::SharedData;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using Texts = std::vector<std::string>;
using Wholes = std::vector<int64_t>;

Texts ColumnOf(const RecordSource& source, std::string_view name) {
  Texts column;
  for (const Record& record : ReadAllRecords(source)) column.push_back(io::FieldText(record, name));
  return column;
}

// The rows that golden_tfds.py writes.
Record GoldenRow(int64_t i) {
  return {{"idx", Wholes{i}},
          {"text", Texts{"año " + std::string(i, 'x')}},
          {"score", std::vector{static_cast<float>(i) / 4}},
          {"spans/start", Wholes(i % 3, -i)}};
}

TEST(TfdsGolden, EverySliceSelectsWhatTfdsSelects) {
  const auto slices = nlohmann::json::parse(ReadFile(GoldenFile("tfds/slices.json")));
  ASSERT_GT(slices.size(), 10U);
  for (const auto& slice : slices.items()) {
    std::vector<Record> expected;
    for (const int64_t i : slice.value()) expected.push_back(GoldenRow(i));
    EXPECT_EQ(ReadAllRecords(OpenTfds("toy", slice.key(), GoldenFile("tfds"))), expected)
        << slice.key();
  }
  for (const char* bad : {"", "train[", "train[5]", "train[:101%]", "train[1:2:3]", "train[:51]",
                          "train[1.5:]", "train[9:3]", "train[1%:1shard]", "all[:5]", "train+"}) {
    EXPECT_THROW(OpenTfds("toy", bad, GoldenFile("tfds")), InputError) << bad;
  }
}

class Records : public ::testing::Test {
 protected:
  RecordSource TableOf(const char* name, std::string_view text, const Texts& columns = {}) {
    return OpenTable({dir_.Write(name, text)}, columns);
  }
  int64_t Import(const std::string& name, const char* split, std::string_view text,
                 const Texts& columns = {}) {
    return ImportTfds({name, dir_.path(), split, columns, {dir_.Write("input", text)}});
  }
  RecordSource Open(const std::string& name, const char* split = "train") {
    return OpenTfds(name, split, dir_.path());
  }
  std::vector<Record> ReadBytes(std::string_view bytes, const char* type) {
    return ReadAllRecords(OpenTfExampleFiles({dir_.Write("shard", bytes).string()}, type));
  }
  // The goldens are gzipped, being mostly padding.
  static std::string ArrayRecordGolden(const std::string& name) {
    return Inflate(ReadFile(GoldenFile("tfds/" + name + ".array_record.gz")), 1 << 20);
  }

  testing::TempDir dir_;
};

TEST_F(Records, ArrayRecordOfEveryCompressionIsRead) {
  std::vector<Record> expected;
  expected.reserve(41);
  for (int i = 0; i < 40; ++i) expected.push_back(GoldenRow(i));
  expected.push_back(GoldenRow(70001));
  for (const char* codec : {"uncompressed", "zstd", "brotli", "snappy"}) {
    EXPECT_TRUE(ReadBytes(ArrayRecordGolden(codec), "array_record") == expected) << codec;
  }
  EXPECT_THAT(MessageOf([&] { ReadBytes(ArrayRecordGolden("transpose"), "array_record"); }),
              HasSubstr("'transpose'"));
}

TEST(Interleaving, AShardTakesThePlaceOfOneThatHasEnded) {
  RecordSource source = {
      .name = "numbers", .shard_ends = {16, 49, 51, 52}, .open_shard = {}, .cycle_length = 2};
  source.open_shard = [](int64_t shard) {
    return
        [shard](int64_t, Record& record) { io::TextIn(record, "shard") = std::to_string(shard); };
  };
  const RecordSource interleaved = Interleaved(source);
  // The first shard is found to be empty only at its second turn, which is thus lost.
  EXPECT_EQ(fmt::format("{}", fmt::join(ColumnOf(interleaved, "shard"), "")),
            std::string(16, '0') + std::string(32, '1') + "2213");
  OpenShards shards;
  EXPECT_EQ(io::FieldText(shards.Read(interleaved, 51), "shard"), "3");
  EXPECT_EQ(io::FieldText(shards.Read(interleaved, 3), "shard"), "0");
}

TEST_F(Records, AnyDamageIsReported) {
  const std::string tfrecord = FrameTfRecord(SerializeTfExample(GoldenRow(5)));
  for (size_t i = 0; i < tfrecord.size(); ++i) {
    std::string flipped = tfrecord + tfrecord;
    flipped[tfrecord.size() + i] ^= 4;
    EXPECT_THROW(ReadBytes(flipped, "tfrecord"), InputError) << i;
    EXPECT_THROW(ReadBytes(tfrecord.substr(0, std::max<size_t>(i, 1)), "tfrecord"), InputError)
        << i;
  }
  const std::string array = ArrayRecordGolden("zstd");
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    std::string flipped = array;
    flipped[64 + random.Below(1000)] ^= 1;
    EXPECT_THAT(MessageOf([&] { ReadBytes(flipped, "array_record"); }), HasSubstr("checksum"));
  }
  EXPECT_THROW(ReadBytes(array.substr(0, 65536), "array_record"), InputError);
  EXPECT_THROW(ReadBytes(tfrecord, "array_record"), InputError);
  EXPECT_THAT(MessageOf([&] { ReadBytes(array, "tfrecord"); }), HasSubstr("array_record"));
  EXPECT_THAT(MessageOf([&] { ReadBytes(Deflate(tfrecord), "tfrecord"); }), HasSubstr("gunzip"));
  EXPECT_THAT(MessageOf([&] { ReadBytes(FrameTfRecord("plain"), "tfrecord"); }),
              HasSubstr("not a tf.Example"));
}

TEST_F(Records, TwoThousandShardsNeedFewFilesAndSortByNumber) {
  Texts expected;
  for (int64_t i = 0; i < 2000; ++i) {
    dir_.Write("part-" + std::to_string(i), FrameTfRecord(SerializeTfExample({{"n", Wholes{i}}})));
    expected.push_back(std::to_string(i));
  }
  rlimit saved{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &saved), 0);
  const rlimit lowered = {64, saved.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &lowered), 0);
  Texts read;
  EXPECT_NO_THROW(read = ColumnOf(OpenTfExampleFiles({dir_.path() / "part-*"}, "tfrecord"), "n"));
  setrlimit(RLIMIT_NOFILE, &saved);
  EXPECT_EQ(read, expected);

  fs::rename(dir_.path() / "part-7", dir_.path() / ("x-" + io::ShardSuffix(0, 2)));
  EXPECT_THAT(MessageOf([&] { OpenTfExampleFiles({dir_.path() / "x@2"}, "tfrecord"); }),
              HasSubstr("x-00001-of-00002 is missing"));
  EXPECT_THROW(OpenTfExampleFiles({dir_.path() / "none*"}, "tfrecord"), InputError);
}

TEST_F(Records, ColumnsPickByNameOrNameInOrder) {
  const char* text = "text\tlabel\ngood\t1\n\ntext\tlabel\nbad\t0\n";
  EXPECT_THAT(ColumnOf(TableOf("a", text), "label"), ElementsAre("1", "0"));
  EXPECT_THAT(ColumnOf(TableOf("a", text, {"label", "text"}), "text"), ElementsAre("good", "bad"));
  EXPECT_THAT(ColumnOf(TableOf("a", text, {"y=label"}), "y"), ElementsAre("1", "0"));
  EXPECT_THAT(ColumnOf(TableOf("a", text, {"sentence", "label"}), "sentence"),
              ElementsAre("good", "bad"));
  EXPECT_THAT(ReadAllRecords(TableOf("a", "x\t1\t*\ty\n", {"_", "label", "_", "s"})),
              ElementsAre(Record{{"label", Texts{"1"}}, {"s", Texts{"y"}}}));
  EXPECT_THAT(MessageOf([&] {
                TableOf("a", text, {"label", "txet"});
              }),
              HasSubstr("no column is called 'txet'"));
  EXPECT_THAT(MessageOf([&] { TableOf("a", "a\tb\n1\t2\t3\n"); }), HasSubstr("a:2: expected 2"));
  EXPECT_THAT(MessageOf([&] { TableOf("a", "a\tb\n1\n"); }),
              HasSubstr("a:2: this line has no tab"));
  EXPECT_THAT(MessageOf([&] { ColumnOf(TableOf("a", text), "lable"); }),
              HasSubstr("'label', 'text'. Did you mean 'label'?"));
}

TEST_F(Records, AlignedFilesKeepTabsAndBlankLines) {
  const fs::path en = dir_.Write("en", "a\tb\n\nc\n");
  EXPECT_THAT(ColumnOf(OpenTable({en, dir_.Write("de", "x\ny\nz\n\n")}, {"en", "de"}), "en"),
              ElementsAre("a\tb", "", "c"));
  EXPECT_THAT(MessageOf([&] {
                OpenTable({en, dir_.Write("de", "x\n")}, {"en", "de"});
              }),
              AllOf(HasSubstr("has 3 lines"), HasSubstr("has 1.")));
  EXPECT_THAT(ColumnOf(TableOf("one", "a\nb\tc\n", {"text"}), "text"), ElementsAre("a", "b\tc"));
}

TEST_F(Records, JsonIsFlattened) {
  EXPECT_THAT(ReadAllRecords(
                  TableOf("a", R"({"t":{"en":"hi"},"ok":true,"v":[1,0.5],"l":[{"n":1},{"n":2}]})")),
              ElementsAre(Record{{"t/en", Texts{"hi"}},
                                 {"ok", Wholes{1}},
                                 {"v", std::vector{1.0F, 0.5F}},
                                 {"l/n", Wholes{1, 2}}}));
  EXPECT_THAT(
      ColumnOf(TableOf("a.json", "[\n{\"a\":{\"b\":1}},\n{\"a\":{\"b\":2}}]", {"x=a"}), "x/b"),
      ElementsAre("1", "2"));
  const char* multirc =
      R"({"idx":0,"passage":{"text":"p","questions":[{"question":"q","idx":1,"answers":[{"text":"a","idx":2,"label":1},{"text":"b","idx":3}]}]}})";
  EXPECT_THAT(ColumnOf(TableOf("a", multirc), "label"), ElementsAre("1", "-1"));
  const char* record =
      R"({"idx":0,"passage":{"text":"é Bo","entities":[{"start":2,"end":3}]},"qas":[{"query":"q","idx":1}]})";
  EXPECT_THAT(ColumnOf(TableOf("a", record), "entities"), ElementsAre("Bo"));
  EXPECT_THAT(MessageOf([&] { TableOf("a", "{\"a\":1}\n\n{\"a\":\n"); }), HasSubstr("a:3: "));
  EXPECT_THROW(TableOf("a", R"({"a":[1,"x"]})"), InputError);
  EXPECT_THROW(TableOf("a", "{\"a\":" + std::string(9999, '[') + std::string(9999, ']') + "}"),
               InputError);
}

TEST_F(Records, OnlyWrappedTextIsJoined) {
  const auto paragraphs = [&](const std::string& text) {
    return ColumnOf(OpenText({{dir_.Write("text", text)}}), "text");
  };
  EXPECT_THAT(paragraphs("a\r\nb\r\n \r\nc\r\n"), ElementsAre("a b", "c"));
  EXPECT_THAT(paragraphs("\na\nb\n\n"), ElementsAre("a", "b"));
  const std::string wide(300, 'w');
  EXPECT_THAT(paragraphs("title\n\n" + wide + "\n" + wide), ElementsAre("title", wide, wide));
  EXPECT_THROW(paragraphs(" \n"), InputError);
}

TEST_F(Records, ImportTypesColumnsAndReplacesOneSplit) {
  const std::string name = "glue/x:1.0.0";
  EXPECT_EQ(Import(name, "train", "s\tlabel\tzip\nold\t1\t007\n"), 1);
  EXPECT_EQ(Import(name, "test", "s\tzip\n12\t5\n"), 1);
  EXPECT_EQ(Import(name, "train", "s\tlabel\tzip\na\t0\t1\nb\t-1\t2\n"), 2);
  EXPECT_THAT(MessageOf([&] { Import(name, "train", "s\tlabel\tzip\na\tyes\t1\n"); }),
              HasSubstr("'label' holds whole numbers"));
  EXPECT_THAT(MessageOf([&] { Import(name, "train", "t\tlabel\na\t1\n"); }),
              HasSubstr("label,s,zip"));
  EXPECT_THROW(Import(name, "train", "s\tlabel\tzip\na\t1\t1\nb\n"), InputError);
  const auto row = [](const char* s, int64_t label, const char* zip) {
    return Record{{"s", Texts{s}}, {"label", Wholes{label}}, {"zip", Texts{zip}}};
  };
  EXPECT_THAT(ReadAllRecords(Open(name, "train+test")),
              ElementsAre(row("a", 0, "1"), row("b", -1, "2"), row("12", -1, "5")));

  Import("stsb:1.0.0", "train", "label\tv\n3.800\t1.10\n5\t2\n");
  EXPECT_EQ(ReadAllRecords(Open("stsb"))[0],
            (Record{{"label", std::vector{3.8F}}, {"v", Texts{"1.10"}}}));
  for (const char* bad : {"x", "x:1.*.*", "../x:1.0.0", "x/..:1.0.0", "/x:1.0.0"}) {
    EXPECT_THROW(Import(bad, "train", "a\tb\n1\t2\n"), InputError) << bad;
  }
  EXPECT_THROW(Import(name, "../train", "a\tb\n1\t2\n"), InputError);
}

TEST_F(Records, ImportAddsToWhatTfdsWrote) {
  fs::copy(GoldenFile("tfds/toy"), dir_.path() / "toy", fs::copy_options::recursive);
  Import("toy:1.0.0", "extra", R"({"idx":4,"text":"año xxxx","score":1,"spans":[{"start":-4}]})");
  EXPECT_THAT(ReadAllRecords(Open("toy", "extra")), ElementsAre(GoldenRow(4)));
  Import("toy:1.0.0", "train", R"({"idx":3,"text":"año xxx","score":0.75,"spans":{"start":[]}})");
  EXPECT_THAT(ReadAllRecords(Open("toy")), ElementsAre(GoldenRow(3)));
  EXPECT_FALSE(fs::exists(dir_.path() / "toy/small/1.0.0/toy-train.tfrecord-00002-of-00003"));
}

TEST_F(Records, VersionsAreChosenByNumber) {
  Import("d:1.9.0", "train", "old\n", {"v"});
  EXPECT_THAT(MessageOf([&] { Open("d:1.0.0"); }),
              AllOf(HasSubstr("name d:1.9.0"), HasSubstr("ln -s 1.9.0 ")));
  fs::create_directory_symlink("1.9.0", dir_.path() / "d/1.0.0");
  Import("d:1.10.0", "train", "middle\n", {"v"});
  Import("d:2.0.0", "train", "new\n", {"v"});
  fs::create_directory(dir_.path() / "d/3.0.0");
  EXPECT_THAT(ColumnOf(Open("d:1.0.0"), "v"), ElementsAre("old"));
  EXPECT_THAT(ColumnOf(Open("d:1.*.*"), "v"), ElementsAre("middle"));
  EXPECT_THAT(ColumnOf(Open("d"), "v"), ElementsAre("new"));
}

TEST_F(Records, MissingDataShowsTheImportCommand) {
  EXPECT_THAT(
      MessageOf([&] { Open("wmt_t2t_translate/de-en:1.0.0"); }),
      AllOf(HasSubstr("pentad data import wmt_t2t_translate/de-en:1.0.0 --tfds_data_dir " +
                      dir_.path().string() + " --split train --columns de,en train.de train.en\n"),
            HasSubstr("statmt.org")));
  EXPECT_THAT(MessageOf([&] { Open("squad", "validation[:5]"); }),
              AllOf(HasSubstr("import squad/v1.1:3.0.0 "), HasSubstr("dev-v1.1.json")));
  EXPECT_THAT(MessageOf([&] { Open("glue/mrpc:1.0.0"); }), HasSubstr("'sentence1=#1 String,"));
  EXPECT_THAT(MessageOf([&] { Open("glue/cola", "test"); }), HasSubstr("s sentence test.tsv"));
  Import("mine:1.0.0", "train", "a\n", {"v"});
  EXPECT_THAT(MessageOf([&] { Open("mine", "test"); }),
              AllOf(HasSubstr("it has train"), HasSubstr("--split test --columns A,B")));
}

TEST_F(Records, DatasetInfoIsNotTrusted) {
  Import("d:1.0.0", "train", "a\nb\n", {"v"});
  const auto message = [&](const std::string& split) {
    dir_.Write("d/1.0.0/dataset_info.json",
               R"({"name":"d","splits":[{"name":"train",)" + split + "}]}");
    return MessageOf([&] { ReadAllRecords(Open("d")); });
  };
  EXPECT_THAT(message(R"("shardLengths":["3"])"), HasSubstr("holds 2 records, but should hold 3"));
  EXPECT_THAT(message(R"("shardLengths":["9999999999"])"), HasSubstr("truncated"));
  EXPECT_THAT(message(R"("shardLengths":["-1"])"), HasSubstr("dataset_info.json"));
  EXPECT_THAT(message(R"("shardLengths":["2"],"filepathTemplate":"../../input")"),
              HasSubstr("outside its folder"));
}

TEST_F(Records, PublishedTfdsSamplesAreRead) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const auto read = [](const char* name, const char* split) {
    return ReadAllRecords(OpenTfds(name, split, SharedData("formats/tfds")));
  };
  EXPECT_EQ(read("ted_hrlr_translate/pt_to_en", "validation").size(), 1193U);
  EXPECT_EQ(read("ted_hrlr_translate/pt_to_en", "test").size(), 1803U);
  EXPECT_THAT(MessageOf([&] { read("ted_hrlr_translate/pt_to_en", "train"); }),
              HasSubstr("is missing"));
  EXPECT_THAT(MessageOf([&] { read("ted_hrlr_translate", "test"); }),
              AllOf(HasSubstr("az_to_en"), HasSubstr("configs there are pt_to_en")));
  EXPECT_EQ(read("c4", "train").size(), 1000U);
  for (const char* split : {"train", "validation"}) {
    EXPECT_EQ(read("c4/en:2.3.0", split).size(), 10U);
    EXPECT_EQ(read("squad/v1.1:3.0.0", split).size(), 10U);
  }
  const std::vector<Record> c4 = read("c4/en:3.1.0", "validation");
  ASSERT_EQ(c4.size(), 200U);
  EXPECT_THAT(c4[0], ElementsAre(Key("content-length"), Key("content-type"), Key("text"),
                                 Key("timestamp"), Key("url")));
  const auto array = OpenTfExampleFiles(
      {SharedData("formats/array_record/c4-validation.array_record@2")}, "array_record");
  EXPECT_THAT(array.shard_ends, ElementsAre(100, 200));
  EXPECT_THAT(ColumnOf(array, "text"), ::testing::Each(::testing::Ne("")));

  ImportTfds(
      {"squad:3.0.0", dir_.path(), "validation", {}, {SharedData("squad/dev-v1.1.part.json")}});
  const std::vector<Record> imported = ReadAllRecords(Open("squad/v1.1", "validation"));
  EXPECT_EQ(imported.size(), 4961U);
  const std::vector<Record> published = read("squad", "validation");
  ASSERT_EQ(imported[0].size(), published[0].size());
  for (const auto& [name, field] : published[0])
    EXPECT_EQ(imported[0].at(name).index(), field.index()) << name;
}

TEST(PublishedText, IsRead) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  EXPECT_THAT(OpenText({{SharedData("text/wikitext-2/valid.txt")}}).shard_ends,
              ElementsAre(3760 - 1299));
  EXPECT_THAT(ColumnOf(OpenText({{SharedData("text/gutenberg/11-0.txt")}}), "text"),
              ::testing::Contains(HasSubstr("sitting by her sister on the bank")));
  EXPECT_THAT(OpenTable({SharedData("glue/RTE/train.tsv")}, {}).shard_ends, ElementsAre(2490));
  EXPECT_THAT(OpenTable({SharedData("glue/SST-2/dev.tsv")}, {"sentence", "label"}).shard_ends,
              ElementsAre(872));
}

}  // namespace
}  // namespace pentad::datasets
