#include "base/compression.h"
#include "datasets/records.h"
#include "io/limits.h"
#include "io/reading.h"
#include "io/record_stream.h"
#include "text/unicode.h"

namespace pentad::io {
namespace {

using ::pentad::testing::MessageOf;
using ::pentad::testing::SharedData;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Formats : public Reading {
 protected:
  std::string Named(const char* name, std::string_view bytes, const char* source = "",
                    const char* target = "", const ReadOptions& options = {}) {
    return Shown({{folder_.Write(name, bytes)}, source, target, options});
  }
  std::string NamedError(const char* name, std::string_view bytes, const char* source = "",
                         const char* target = "") {
    return MessageOf([&] { Named(name, bytes, source, target); });
  }
};

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string TmxOf(const std::string& body) {
  return "<?xml version='1.0' encoding='UTF-8'?>\n<!DOCTYPE tmx SYSTEM 'tmx14.dtd'>\n<tmx><header "
         "srclang='es'/><body>\n" +
         body + "</body></tmx>\n";
}

TEST_F(Formats, EachGivesTheSamePairsHoweverItIsSaved) {
  const std::vector<std::pair<const char*, std::string>> files = {
      {"a.tsv", "source\ttarget\n¿Año, sí?\tA \"year\"; yes\nuno\tone\n"},
      {"a.csv", "source,target\n\"¿Año, sí?\",\"A \"\"year\"\"; yes\"\nuno,one\n"},
      {"a.CSV", "Words;\n;\nSOURCE;TARGET\n¿Año, sí?;\"A \"\"year\"\"; yes\"\n;\nuno;one\n"},
      {"a.csv", "sep=|\nes|en\n¿Año, sí?|A \"year\"; yes\nuno|one\n"},
      {"a.csv", "# May 3, 2024\n,es,en\n0, \"¿Año, sí?\", A \"year\"; yes\n1,uno,one\n"},
      {"a.txt", "My list\n\n¿Año, sí?\tA \"year\"; yes\nuno\tone\n"},
      {"a.txt", "```tsv\n¿Año, sí?\tA \"year\"; yes\nuno\tone\n```\n"},
      {"a", R"({"source":"¿Año, sí?","target":"A \"year\"; yes","x":[1,"a"]})"
            "\n\n"
            R"({"target":" one","source":"uno"})"},
      {"a.json",
       "// Words\n[\n{\"src\": \"¿Año, sí?\",\n\"tgt\": \"A \\\"year\\\"; yes\"},\n"
       "{\"src\":\"uno\",\"tgt\":\"one\"},\n]\n"},
      {"a", R"({"version":1,"data":[{"input":"¿Año, sí?","output":"A \"year\"; yes"},)"
            R"({"input":"uno","output":"one"}],"more":[{}]})"},
      {"a", TmxOf("<tu><tuv xml:lang='EN-us'><seg>A &quot;year\"; yes</seg></tuv>\n"
                  "<tuv xml:lang='es-ES'><note>no</note><seg>¿<hi>Año</hi>, sí?</seg></tuv></tu>\n"
                  "<tu><tuv lang='es_ES'><seg><bpt>&lt;b></bpt>uno</seg></tuv>\n"
                  "<tuv lang='en-US'><seg><![CDATA[one]]></seg></tuv></tu>\n")},
      {"a.xlf",
       "<xliff version='1.2'><file><body><trans-unit id='a'><source>¿Año, sí?</source>\n"
       "<target>A \"year\"; <g>yes</g></target><alt-trans><target>no</target></alt-trans>"
       "</trans-unit>\n<trans-unit><source>x</source></trans-unit><group><trans-unit>"
       "<source>uno<x/></source><target>one</target></trans-unit></group></body></file></xliff>"},
      {"a.xliff",
       "<xliff version='2.0'><file><unit id='u'><segment><source>¿Año, sí?</source>\n"
       "<target>A \"year\"; yes</target></segment><ignorable><source> </source></ignorable>\n"
       "<segment><source><pc>uno</pc></source><target>one</target></segment></unit></file></"
       "xliff>"}};
  for (const auto& [name, text] : files) {
    const std::u32string points = text::DecodeUtf8(text);
    const std::u16string wide(points.begin(), points.end());
    for (const std::string& bytes :
         {text, "\ufeff" + text, Replaced(text, "\n", "\r\n"), Replaced(text, "\n", "\r"),
          Replaced(text, "ñ", "n\u0303"), Utf16(u"\ufeff" + wide, false),
          Utf16(u"\ufeff" + wide, true), Deflate(text), Deflate(Deflate(text)),
          Compressed(text, ARCHIVE_FILTER_ZSTD), Zipped({{name, text}})}) {
      EXPECT_EQ(Named(name, bytes), "¿Año, sí?|A \"year\"; yes;uno|one;") << bytes;
    }
    for (const auto& [encoding, bytes] :
         {std::pair("latin1", std::string(points.begin(), points.end())),
          std::pair("utf-16be", Utf16(wide, true))}) {
      EXPECT_EQ(Named(name, bytes, "", "", {.encoding = encoding}),
                "¿Año, sí?|A \"year\"; yes;uno|one;")
          << bytes;
      EXPECT_THAT(NamedError(name, bytes), HasSubstr("--encoding")) << bytes;
    }
  }
}

TEST_F(Formats, FlagsSettleWhatATableLeavesOpen) {
  EXPECT_EQ(Named("a.csv", "foo,bar\na,b\n"), "foo|bar;a|b;");
  EXPECT_THAT(Log(), AllOf(HasSubstr("comma-separated"), HasSubstr("--header yes")));
  EXPECT_EQ(Named("a.csv", "foo,bar\na,b\n", "", "", {.header = "yes"}), "a|b;");
  EXPECT_EQ(Named("a.csv", "es,en\na,b\n", "", "", {.header = "no"}), "es|en;a|b;");
  EXPECT_EQ(Named("a", "1\tuno\tone\n2\tdos\ttwo\n"), "1|uno;2|dos;");
  EXPECT_THAT(Log(), HasSubstr("only numbers the rows, give --source-column"));
  EXPECT_EQ(Named("a", "a;b,c\n", "", "", {.format = "csv"}), "a;b|c;");
  EXPECT_EQ(Named("a", "\"a\"\t\"b\"\n", "", "", {.quotes = "text"}), "\"a\"|\"b\";");
  EXPECT_EQ(Named("a", "\"a\"\tb\n", "", "", {.quotes = "csv"}), "a|b;");
  EXPECT_THAT(MessageOf([&] { Named("a", "a\tb", "", "", {.format = "xls"}); }),
              HasSubstr("must be tsv, csv"));
  EXPECT_THAT(NamedError("a", "Hi, you\nHello\nYes\n"), HasSubstr("--format csv"));
}

TEST_F(Formats, StrayQuotesAndCommasShiftNothing) {
  EXPECT_EQ(Named("a.csv", "a,b\n\"c,d\ne,f\"\n\"g\nh\",i\n\"j,k\n"),
            "a|b;\"c|d;e|f\";g\nh|i;\"j|k;");
  EXPECT_THAT(NamedError("a.csv", "a,b\nc, d,e\nf,g\n"), HasSubstr("a.csv:2: expected 2 columns"));
  EXPECT_THAT(NamedError("a.csv", "a,b\nc\nf,g\n"), HasSubstr("a.csv:2: this line has no comma"));
}

TEST_F(Formats, QuotingIsJudgedByTheWholeOfALongFile) {
  const std::string rows = Repeated(std::string(1000, 'a') + "\tb\n", 4000);
  const auto pairs =
      datasets::ReadPairs({{folder_.Write("a", "\"x\"\ty\n" + rows + "\"a \"\"b\"\"\"\tc\n")}});
  EXPECT_EQ(pairs.front().source + pairs.back().source, "xa \"b\"");
}

TEST_F(Formats, JsonFieldsAreNamedWithDotsOrByTheirLastPart) {
  const char* lines = R"({"id":1,"translation":{"en":"one","es":"uno"}})"
                      "\n"
                      R"({"id":2,"translation":{"en":"two"}})"
                      "\n"
                      R"({"id":3,"translation":{"en":null,"es":"tres"}})";
  EXPECT_EQ(PairsLeft(lines, "translation.es", "translation.en"), "uno|one;");
  EXPECT_THAT(
      Log(),
      AllOf(HasSubstr("1 row skipped for lack of the source's or the target's field (line 2)"),
            HasSubstr("1 row skipped for lack of a source or a target (line 3)")));
  EXPECT_EQ(PairsLeft(lines, "ES"), "uno|one;");
  EXPECT_THAT(NamedError("a", lines),
              AllOf(HasSubstr("'translation/es'"), HasSubstr("--source-column")));
  EXPECT_THAT(NamedError("a", lines, "translation.ez"), HasSubstr("no field is called"));
  EXPECT_EQ(Named("a", R"({"data":[{"title":"t","paragraphs":[{"context":"c","qas":[{"id":"1",)"
                       R"("question":"q","answers":[{"text":"a","answer_start":0}]}]}]}]})"),
            "question: q context: c|a;");
  EXPECT_EQ(Named("a", "{name}\tb\n"), "{name}|b;");
  EXPECT_EQ(Named("a", "{\"a\": 1}\tb\n"), "{\"a\": 1}|b;");
}

TEST_F(Formats, BrokenDocumentsAreNamedByLine) {
  EXPECT_THAT(
      NamedError("a.json", "[\n{\"src\":\"a\",\"tgt\":\"b\"},\n{\"src\":\"a\",\n\"tgt\" 1}]"),
      HasSubstr("a.json:4: this is not valid JSON"));
  EXPECT_THAT(NamedError("a.json", R"([{"src":"a","tgt":"b"},)"), HasSubstr("truncated"));
  EXPECT_THAT(NamedError("a.tmx", "\n" + TmxOf("<tu>\n</tuv>")),
              HasSubstr("a.tmx:6: this is not valid XML"));
  EXPECT_THAT(NamedError("a", "<?xml version='1.0'?><html/>"), HasSubstr("only TMX and XLIFF"));
  EXPECT_THAT(NamedError("a.tgz", Deflate(Archived({{"a", ""}}, ARCHIVE_FORMAT_TAR_USTAR))),
              HasSubstr("tar xf"));
}

TEST_F(Formats, AMemoryOfThreeLanguagesNeedsItsTargetNamed) {
  const std::string tmx = TmxOf(
      "<tu><tuv lang='es'><seg>uno</seg></tuv><tuv lang='en-GB'><seg>one</seg></tuv>"
      "<tuv lang='de'><seg>eins</seg></tuv></tu>"
      "<tu><tuv lang='es'><seg>dos</seg></tuv><tuv lang='en-US'><seg>two</seg></tuv></tu>");
  EXPECT_THAT(NamedError("a", tmx), AllOf(HasSubstr("'de'"), HasSubstr("--target-column")));
  EXPECT_EQ(Named("a", tmx, "", "en"), "uno|one;dos|two;");
  EXPECT_EQ(Named("a", tmx, "de", "1"), "eins|uno;");
}

std::string UnitOf(const char* first, const char* second) {
  return fmt::format(
      "<tu><tuv lang='{0}'><seg>{0}</seg></tuv><tuv lang='{1}'><seg>{1}</seg></tuv></tu>\n", first,
      second);
}

TEST_F(Formats, AnotherRegionStandsInUnlessOneIsAskedFor) {
  for (const size_t units : {1, 30}) {
    const std::string tmx =
        TmxOf(Repeated(UnitOf("es", "en-US"), units) + UnitOf("es-MX", "en-GB"));
    EXPECT_EQ(Named("a", tmx), Repeated("es|en-US;", units) + "es-MX|en-GB;");
    EXPECT_THAT(Log(), HasSubstr("1 row with another region's text for 'en-us'"));
    EXPECT_EQ(Named("a", tmx, "", "en-US"), Repeated("es|en-US;", units));
  }
  EXPECT_EQ(
      Named("a", TmxOf(UnitOf("es-ES", "es-MX") + "<tu><tuv lang='es-ES'><seg>x</seg></tuv></tu>")),
      "es-ES|es-MX;");
  Log();
  EXPECT_EQ(Named("a", "{\"src\":\"a\",\"tgt\":\"b\"}\n{\"from\":\"c\",\"to\":\"d\"}\n"), "a|b;");
  EXPECT_THAT(Log(), HasSubstr("the target's field (line 2)"));
}

TEST_F(Formats, FilesInOppositeDirectionsAreRefused) {
  const std::filesystem::path folder = folder_.path() / "d";
  folder_.Write("d/1.tsv", "es\ten\nuno\tone\n");
  folder_.Write("d/2.tsv", "dos\ttwo\n");
  for (const std::string& reversed : std::vector<std::string>{
           "English\tSpanish\nthree\ttres\n",
           Replaced(TmxOf(UnitOf("es", "en-US")), "srclang='es'", "srclang='en'"),
           "<xliff srcLang='en' trgLang='es'><segment><source>a</source></segment></xliff>",
           "en\tes\nthree\ttres\n"}) {
    folder_.Write("d/3", reversed);
    EXPECT_THAT(MessageOf([&] { Shown({{folder}}); }),
                HasSubstr("--source-column es --target-column en"))
        << reversed;
  }
  EXPECT_EQ(Shown({{folder}, "1", "2"}), "uno|one;dos|two;three|tres;");
  EXPECT_EQ(Shown({{folder / "1.tsv", folder / "3"}, "es", "en"}), "uno|one;tres|three;");
}

TEST_F(Formats, JsonNumbersAreNotRounded) {
  for (const std::string number : {"123456789.0", "1234567.89", "-0.1", "0.12345678901234567890",
                                   "123456789012345678901234", "1234567890123456789"}) {
    EXPECT_EQ(Named("a", R"({"src":"\" 0.12345678901234567890\\","tgt":)" + number + "}"),
              "\" 0.12345678901234567890\\|" + number + ";");
  }
}

TEST_F(Formats, AFolderGivesAllItsDataOnceAndSaysWhatItLeavesOut) {
  const std::filesystem::path folder = folder_.path() / "d";
  for (const std::string name : {"d/about", "d/citation", "d/real/a", "linked/b", "beside"}) {
    folder_.Write(name + ".tsv", name + "\tx\n");
  }
  folder_.Write("d/LICENSE", "Words");
  std::filesystem::create_directory_symlink("../linked", folder / "more");
  std::filesystem::create_directory_symlink("real", folder / "again");
  std::filesystem::create_directory_symlink("..", folder / "up");
  std::filesystem::create_directory_symlink("../d", folder_.path() / "linked/back");
  EXPECT_EQ(Shown({{folder}}), "d/about|x;d/citation|x;linked/b|x;d/real/a|x;");
  EXPECT_THAT(Log(), HasSubstr("leaving out 'LICENSE', 'again', 'up', 'more/back'."));
}

TEST_F(Formats, ModelsAndRecordsOfProgressAreNoData) {
  const std::filesystem::path folder = folder_.path() / "d";
  for (const char* name :
       {"starting/.lock", "starting/config.gin", "starting/metrics.jsonl", "starting/notes.txt",
        "copied/config.gin", "copied/checkpoint_3/checksums.txt", "copied/predictions/step_0.jsonl",
        "int8/checkpoint_3/config.gin", "int8/checkpoint_3/weights.safetensors", "hf/config.json",
        "hf/model.safetensors", "peft/adapter_config.json", "peft/adapter_model.bin",
        "t5x/checkpoint_0/checkpoint", "t5x/checkpoint_0/target.embedding/0", "out.txt.progress"}) {
    folder_.Write(folder / name, "not a pair");
  }
  for (const std::string name : {"a.tsv", "more/config.json.tsv", "more/predictions/b.tsv"}) {
    folder_.Write(folder / name, name + "\tx\n");
  }
  const std::string all = "a.tsv|x;more/config.json.tsv|x;more/predictions/b.tsv|x;";
  EXPECT_EQ(Shown({{folder}}), all);
  EXPECT_THAT(Log(), AllOf(HasSubstr("leaving out 'copied', 'hf'"), HasSubstr("'starting'")));
  EXPECT_EQ(Shown({{folder / "*", folder / "*/*", folder / "*/*/*"}}), all);
  EXPECT_THAT(MessageOf([&] { Shown({{folder / "*/metrics.jsonl"}}); }),
              HasSubstr("no file matches"));

  // A run may share its folder with its data.
  folder_.Write(folder / "copied/train/events.out.tfevents.1.pentad", "not a pair");
  folder_.Write(folder / "copied/train/c.tsv", "c\tx\n");
  EXPECT_EQ(Shown({{folder / "copied"}}), "c|x;");
  EXPECT_EQ(Shown({{folder / "copied/*/*"}}), "c|x;");
  EXPECT_EQ(ExpandInputs({folder / "copied/predictions/*"}).size(), 1U);
}

TEST_F(Formats, EmptyCellsAtTheEndOfAHeaderAreNoColumns) {
  EXPECT_THAT(NamedError("a.csv", "es,en,\nSí,Yes,\nHola, Tom,Hi Tom\n"),
              HasSubstr("a.csv:3: expected 2 columns"));
  EXPECT_EQ(Named("a.csv", "es,en,\na,b,note\nc,d,note\ne,f,\n"), "a|b;c|d;e|f;");
  EXPECT_EQ(PairsLeft("es,en,\na,b,\nc,d,\ne,f,g\n", "es", "3"), "e|g;");
}

TEST_F(Formats, ATablesUsualNamesGiveItsColumns) {
  for (const char* table :
       {"id,article,highlights\n0a1f,a,b\n", "id,es,en\ns-1,a,b\n", "summary,text\nb,a\n",
        "context,question,answer\nc,a,b\n", "No.,Spanish,English\n1,a,b\n", "no,es,en\n1,a,b\n"}) {
    EXPECT_EQ(Named("a.csv", table), "a|b;") << table;
    EXPECT_EQ(Named("a.tsv", Replaced(table, ",", "\t")), "a|b;") << table;
  }
  EXPECT_EQ(Named("a", R"({"en":"yes","no":"ja"})", "en"), "yes|ja;");
}

TEST_F(Formats, XmlEntitiesAreNeverExpanded) {
  const std::string secret = folder_.Write("secret", "text").string();
  EXPECT_THAT(NamedError("a", "<!DOCTYPE tmx [<!ENTITY e SYSTEM '" + secret + "'>]><tmx>&e;</tmx>"),
              HasSubstr("entity 'e'"));
  EXPECT_THAT(NamedError("a", TmxOf("&nbsp;")), HasSubstr("entity 'nbsp'"));
}

TEST_F(Formats, ADocumentOnOneLongLineIsStreamed) {
  const std::string word = Repeated("€", 333);
  const auto pairs = datasets::ReadPairs({{folder_.Write(
      "a", "[" + Repeated(R"({"src":")" + word + R"(","tgt":"b"},)", 2500) + "]")}});
  EXPECT_TRUE(pairs == std::vector(2500, datasets::TextPair{word, "b"}));
}

TEST_F(Formats, AGzipChecksumIsVerified) {
  std::string stored = Deflate("uno\tone\n", /*level=*/0);
  stored[stored.find("uno")] = 'U';
  EXPECT_THAT(NamedError("a.gz", stored), HasSubstr("damaged"));
}

TEST_F(Formats, FilesFoldersAndPatternsAreReadInNumericalOrder) {
  const auto two = folder_.Write("d/2.tsv", "es\ten\ndos\ttwo\n\n");
  const auto ten = folder_.Write("d/10.csv", "diez,ten\n\n");
  const auto more = folder_.Write("d/sub/1.jsonl", R"({"src":"uno","tgt":"one"})");
  folder_.Write("d/README.md", "Words");
  folder_.Write("d/.git/index", "x");
  EXPECT_EQ(Shown({{folder_.path() / "d"}}), "dos|two;diez|ten;uno|one;");
  EXPECT_THAT(Log(), HasSubstr("2 rows skipped as empty (first at " + two.string() + ":3)"));
  EXPECT_EQ(Shown({{folder_.path() / "d/*sv"}}), "dos|two;diez|ten;");
  EXPECT_EQ(Shown({{ten, two}}), "diez|ten;dos|two;");
  EXPECT_EQ(Shown({{more, ten, two}}), "uno|one;diez|ten;dos|two;");
  EXPECT_EQ(Shown({{ten, more}, "", "", {.format = "lines"}}),
            R"(diez,ten|{"src":"uno","tgt":"one"};)");
  EXPECT_THAT(MessageOf([&] { Shown({{folder_.path() / "e/*"}}); }), HasSubstr("no file matches"));
}

TEST_F(Formats, TwoPatternsAreAlignedFileByFile) {
  for (const char* name : {"1.es", "1.en", "2.es", "2.en"})
    folder_.Write(name, std::string(name) + ", x\n");
  const auto in = [&](const char* pattern) { return folder_.path() / pattern; };
  EXPECT_EQ(Shown({{in("*.es"), in("*.en")}}), "1.es, x|1.en, x;2.es, x|2.en, x;");
  EXPECT_THAT(MessageOf([&] { Shown({{in("*.es"), in("1.en")}}); }), HasSubstr("has 2 files"));
}

TEST_F(Formats, ABadRowDoesNotHideTheNext) {
  for (const auto& [name, text] :
       {std::pair("a.jsonl", "{\"t\":\"ñ\"}\n{\"t\":\"b\n{\"t\":\"ñ\xc3\"}\n{}\n{\"t\":\"e\"}\n"),
        std::pair("a.csv", "n,t\n1,ñ\n2\n3,ñ\xc3\n4,a,b\n5,e\n")}) {
    RecordStream rows({folder_.Write(name, text)}, {}, {{Column::kSource, "--source-column", "t"}});
    std::vector<std::string> seen;
    for (Row row; rows.Next(row);)
      seen.push_back(row.fault.empty() ? FieldText(row.record, "") : "!");
    EXPECT_THAT(seen, ElementsAre("ñ", "!", "!", "!", "e")) << name;
  }
}

TEST_F(Formats, TasksAndImportReadThemToo) {
  const auto texts = [](const datasets::RecordSource& source, const char* field) {
    std::string all;
    for (const Record& record : datasets::ReadAllRecords(source))
      all += FieldText(record, field) + ';';
    return all;
  };
  const auto csv = folder_.Write("a.csv", "text;label\n\"a;b\";1\n");
  EXPECT_EQ(texts(datasets::OpenTable({csv, csv}, {"text", "label"}), "text"), "a;b;a;b;");
  const auto tmx = folder_.Write("a.tmx", TmxOf("<tu><tuv lang='es-MX'><seg>uno</seg></tuv></tu>"));
  EXPECT_EQ(texts(datasets::OpenTable({tmx}, {"es"}), "es"), "uno;");
  EXPECT_EQ(
      texts(datasets::OpenText({{folder_.Write("c4", R"({"text":"a\nb","url":"u"})")}}), "text"),
      "a\nb;");
}

TEST_F(Formats, WhatPassesALimitIsRefused) {
  const std::string long_text(kMostRecordBytes + 2 * kMebibyte, 'a');
  const std::vector<std::pair<std::string, const char*>> cases = {
      {std::string(kMostLineBytes + kMebibyte, 'a'), "limit of 128 MiB"},
      {Repeated(Deflate(std::string(kMebibyte, '\n')), 70), "500 times its size"},
      {std::string(kMostColumns, '\t'), "limit of 65,536 columns"},
      {"{\"a\":" + std::string(kDeepestNesting, '['), "nested deeper"},
      {"{\"a\":\"" + long_text, "limit of 16 MiB"},
      {"{\"a\":[" + Repeated("1,", kMostRecordValues), "1,000,000 values"},
      {"{\"" + std::string(kMostFieldNameBytes + 1, 'a') + "\":1}", "1,024 bytes"},
      {TmxOf("<!--" + long_text), "tag or comment is longer"},
      {TmxOf(Repeated("<a>", kDeepestNesting)), "nested deeper"},
      {TmxOf("<tu><tuv lang='a'><seg>" + long_text), "unit is longer"}};
  for (const auto& [bytes, message] : cases)
    EXPECT_THAT(NamedError("a", bytes), HasSubstr(message));
}

TEST_F(Formats, PublishedSamplesHaveTheirCounts) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const auto units = [](const char* name) {
    return datasets::OpenTable({SharedData(name)}, {}).shard_ends;
  };
  EXPECT_THAT(units("formats/tmx/project_save.tmx.gz"), ElementsAre(10'720));
  const auto messages =
      datasets::ReadPairs({{SharedData("formats/xliff/validators.de.xlf")}, "de", "en"});
  EXPECT_EQ(messages.size(), 116U);
  EXPECT_EQ(messages[0].target, "This value should be false.");
  EXPECT_EQ(datasets::ReadPairs({{SharedData("squad/dev-v1.1.part.json")}}).size(), 4'961U);
  EXPECT_THAT(units("formats/parquet/rte"), ElementsAre(277));
}

}  // namespace
}  // namespace pentad::io
