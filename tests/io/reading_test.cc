#include "io/reading.h"

#include <unistd.h>

namespace pentad::io {
namespace {

using ::pentad::testing::MessageOf;
using ::pentad::testing::SharedData;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::string_literals;

TEST_F(Reading, EveryWayOfSavingGivesTheSameLines) {
  const std::string plain = " ¿Año? \n\n“5 €”\n";
  for (const std::string& bytes :
       {plain, "\ufeff" + plain, " ¿Año? \r\n\r\n“5 €”\r\n"s, " ¿Año? \r\r“5 €”\r"s,
        " ¿Año? \n\n“5 €”"s, Utf16(u"\ufeff ¿Año? \r\n\r\n“5 €”", false),
        Utf16(u"\ufeff ¿Año? \n\n“5 €”", true), Compressed(plain, ARCHIVE_FILTER_GZIP),
        Compressed(plain, ARCHIVE_FILTER_ZSTD), Compressed(plain, ARCHIVE_FILTER_XZ),
        Compressed(plain, ARCHIVE_FILTER_BZIP2),
        Compressed(" ¿Año? \n", ARCHIVE_FILTER_GZIP) + Compressed("\n“5 €”", ARCHIVE_FILTER_GZIP),
        Zipped({{"d/_about.txt", "x"},
                {"d/a.txt", plain},
                {"__MACOSX/d/._a.txt", "x"},
                {"README.md", "x"}})}) {
    EXPECT_THAT(Lines(bytes), ElementsAre(" ¿Año? ", "", "“5 €”")) << bytes;
  }
  EXPECT_THAT(Lines(""), IsEmpty());
  EXPECT_THAT(Lines(Compressed("", ARCHIVE_FILTER_GZIP)), IsEmpty());
}

TEST_F(Reading, LinesAndCharactersMaySpanBlocks) {
  std::u16string wide = u"\ufeff";
  std::string narrow;
  for (int i = 0; i < 40'000; ++i) {
    wide += u"😀";
    narrow += "😀";
  }
  EXPECT_TRUE(Lines(Utf16(wide + u"\r\nb", false)) == std::vector({narrow, "b"s}));
  std::string returns_only;
  for (int i = 0; i < 8; ++i) returns_only += narrow + "\r";
  EXPECT_TRUE(Lines(returns_only) == std::vector(8, narrow));
}

TEST_F(Reading, ReturnsEndLinesDespiteAnEditorsFinalLineFeed) {
  EXPECT_EQ(Pairs("Hola\tHi\rAdiós\tBye\rSí\tYes\n"), "Hola|Hi;Adiós|Bye;Sí|Yes;");
  EXPECT_THAT(Lines("a\rb\rc\n"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(Lines("a\rb\rc\r\n"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(Lines("a\rb\r\r\n"), ElementsAre("a\rb"));
  EXPECT_THAT(Lines("a\rb\rc\nd\n"), ElementsAre("a\rb\rc", "d"));
  EXPECT_EQ(Log(), "");
  EXPECT_THAT(LinesError("a\rb\rc\rd\n\n"),
              HasSubstr("file:1: both carriage returns and line feeds"));
  EXPECT_EQ(Pairs("[{\r\"src\":\r\"a\",\r\"tgt\":\"b\"}\n]\n"), "a|b;");
}

TEST_F(Reading, RefusesWhatIsNotText) {
  EXPECT_THAT(LinesError("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0"s),
              HasSubstr("file:1: this line is not text"));
  EXPECT_THAT(LinesError("the first line\nthe second\0 line\n"s),
              HasSubstr("file:2: this line holds a zero byte"));
  EXPECT_THAT(LinesError(Zipped({{"[Content_Types].xml", "x"}})), HasSubstr("spreadsheet"));
  EXPECT_THAT(MessageOf([&] { ReadLines(folder_.path() / "absent"); }), HasSubstr("absent"));
}

TEST_F(Reading, RefusesAnArchiveCutAnywhere) {
  const std::string text = "uno\tone\ndos\ttwo\n";
  for (const std::string& whole :
       {Compressed(text, ARCHIVE_FILTER_GZIP), Compressed(text, ARCHIVE_FILTER_ZSTD),
        Compressed(text, ARCHIVE_FILTER_XZ), Compressed(text, ARCHIVE_FILTER_BZIP2),
        Zipped({{"a", text}})}) {
    for (size_t length = 10; length < whole.size(); ++length) {
      EXPECT_THAT(LinesError(whole.substr(0, length)), HasSubstr("truncated")) << length;
    }
  }
}

TEST_F(Reading, AnAmbiguousZipNeedsAMemberNamed) {
  const auto zip = folder_.Write("two.zip", Zipped({{"d/es.txt", "uno"}, {"d/en.txt", "one"}}));
  EXPECT_THAT(MessageOf([&] { ReadLines(zip); }),
              AllOf(HasSubstr("d/es.txt, d/en.txt"), HasSubstr("two.zip/d/es.txt")));
  EXPECT_EQ(Shown({{zip / "d/es.txt", zip / "d/en.txt"}}), "uno|one;");
  EXPECT_THAT(MessageOf([&] { ReadLines(zip / "en.txt"); }), HasSubstr("mean 'd/en.txt'"));
  EXPECT_THAT(MessageOf([&] { ReadLines(folder_.Write("plain", "a") / "x"); }),
              HasSubstr("neither a folder nor a zip"));
}

TEST_F(Reading, APipeYieldsEachLineAsItArrives) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const auto send = [&](std::string_view bytes) {
    ASSERT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
  };
  const int saved_input = dup(STDIN_FILENO);
  dup2(ends[0], STDIN_FILENO);
  LineReader reader("-", "");
  dup2(saved_input, STDIN_FILENO);
  close(saved_input);
  close(ends[0]);

  std::string line;
  EXPECT_FALSE(reader.Ready());
  send("P\nsec");
  EXPECT_TRUE(reader.Ready() && reader.Next(line) && line == "P");
  EXPECT_FALSE(reader.Ready());
  send("ond\n");
  EXPECT_TRUE(reader.Ready() && reader.Next(line) && line == "second");
  close(ends[1]);
  EXPECT_TRUE(reader.Ready());
  EXPECT_FALSE(reader.Next(line));
}

TEST_F(Reading, PairsAreTrimmedAndComposed) {
  EXPECT_EQ(Pairs(" an\u0303o \t1º\u00a0\n"), "año|1º;");
  EXPECT_EQ(Log(), "");
}

TEST_F(Reading, QuotesAreTextUnlessTheFileShowsOtherwise) {
  EXPECT_EQ(Pairs("\"Hola.\"\t\"Hi.\"\nSí\tYes\n"), "\"Hola.\"|\"Hi.\";Sí|Yes;");
  EXPECT_EQ(Pairs("\"a\" \"b\"\t\"c, d\"\n"), "\"a\" \"b\"|\"c, d\";");
  EXPECT_EQ(Pairs("a\t\"b\nc\td\"\ne\tf\n"), "a|\"b;c|d\";e|f;");
  EXPECT_EQ(Pairs("\"a\tb\"\nc\td\n"), "\"a|b\";c|d;");
  EXPECT_EQ(Log(), "");

  EXPECT_EQ(Pairs("x, y\tz\n\"di \"\"sí\"\"\"\tb\n"), "x, y|z;di \"sí\"|b;");
  EXPECT_THAT(Log(), HasSubstr("1 row with CSV-style quoting, now undone (line 2)"));
  EXPECT_EQ(Pairs("\"a\"\t\"b\"\n\"c\"\t1\n"), "a|b;c|1;");
  EXPECT_EQ(Pairs("\"a, b\"\tc\nd\te\n"), "a, b|c;d|e;");
  EXPECT_EQ(Pairs("\"a\nb\"\tc\n\"d\te\"\tf\ng\th\n"), "a\nb|c;d\te|f;g|h;");
  EXPECT_THAT(PairsError("\"a\nb\"\tc\nd\te\nf\n"), HasSubstr("file:4:"));
}

TEST_F(Reading, SkipsWhatIsPlainlyAHeader) {
  for (const std::string header :
       {"source\ttarget", "INPUT\tOUTPUT", "es\ten", "Spanish\tEnglish", "Español\tInglés",
        "es-MX\ten_US", "source_text\tTarget text", "sentence1\tsentence2", "My list\n\nes\ten",
        "My list\t\nes\ten", "Exported\t3 May\n\t\nes\ten"}) {
    EXPECT_EQ(Pairs(header + "\nuno\tone\n"), "uno|one;") << header;
    EXPECT_THAT(Log(), HasSubstr("is a header"));
  }
  EXPECT_EQ(Pairs("review\tstars\na\t1\nb\t2\nc\t1\nd\t5\ne\t3\n"), "a|1;b|2;c|1;d|5;e|3;");
  EXPECT_EQ(Pairs("es\ten\nuno\tone\n\ufeffes\ten\ndos\ttwo\n"), "uno|one;dos|two;");
}

TEST_F(Reading, KeepsAFirstPairThatResemblesAHeader) {
  EXPECT_EQ(Pairs("Español\tSpanish\n"), "Español|Spanish;");
  EXPECT_EQ(Pairs("Es inglés.\tEnglish.\n"), "Es inglés.|English.;");
  EXPECT_EQ(Pairs("uno\tone\nes\tit\n"), "uno|one;es|it;");
}

TEST_F(Reading, ChoosesColumnsByNameOrNumber) {
  const std::string table = "Words\nno.\tMeaning\tWord\n7\tone\tuno\n";
  EXPECT_EQ(Pairs(table, "word", "MEANING"), "uno|one;");
  EXPECT_EQ(Pairs(table, "3", "Meaning"), "uno|one;");
  EXPECT_EQ(Pairs("a\tb\tc\n", "3", "1"), "c|a;");
  EXPECT_EQ(Pairs("id\tTarget\tSource\n7\tone\tuno\n"), "uno|one;");
  EXPECT_EQ(Pairs("target\tsource\none\tuno\n", "1", "2"), "one|uno;");
  EXPECT_THAT(PairsError(table, "word", "meening"), HasSubstr("Did you mean 'Meaning'?"));
  EXPECT_THAT(PairsError("a\tb\n", "0"), HasSubstr("count from 1"));
  EXPECT_THAT(PairsError("a\tb\n", "2"), HasSubstr("both the source and the target"));
  EXPECT_THAT(PairsError("a\tb\n", "3"), HasSubstr("file:1: this row has 2 columns"));
}

TEST_F(Reading, CountsWhatItSkips) {
  EXPECT_EQ(Pairs("a\tb\tnote\n\n \t\nc\t\t\nd\te\tf\nh\ti\tnote\n"), "a|b;d|e;h|i;");
  EXPECT_THAT(Log(), AllOf(HasSubstr("2 rows skipped as empty (first at line 2)"),
                           HasSubstr("1 row skipped for lack of a source or a target (line 4)"),
                           HasSubstr("3 rows with other columns than 1 and 2")));
  EXPECT_THAT(PairsError("\n"), HasSubstr("found no pairs"));
}

TEST_F(Reading, ARowWithNoTabIsAnError) {
  EXPECT_THAT(PairsError("a\tb\nc, d\ne\tf\n"), HasSubstr("file:2: this line has no tab. Put a"));
  EXPECT_THAT(PairsError("a\nb\n"), HasSubstr("give both files"));
}

TEST_F(Reading, AlignedFilesStayAligned) {
  const auto three = folder_.Write("three", "a\rb\nc\u0085d\ne\u2028f\tg\n");
  EXPECT_EQ(Shown({{three, folder_.Write("other", "1\r\n2\r\n3\r\n\r\n")}}),
            "a\rb|1;c\u0085d|2;e\u2028f\tg|3;");
  EXPECT_EQ(Shown({{folder_.Write("gap", "x\n\nz"), three}}), "x|a\rb;z|e\u2028f\tg;");
  const auto four = folder_.Write("four", "1\n2\n3\n4\n");
  EXPECT_THAT(MessageOf([&] {
                datasets::ReadPairs({{three, four}});
              }),
              AllOf(HasSubstr("three has 3 lines"), HasSubstr("four has 4")));
  EXPECT_THAT(MessageOf([&] {
                datasets::ReadPairs({{three, three}, "2"});
              }),
              HasSubstr("two files"));
}

TEST_F(Reading, RealFilesHaveTheirPublishedCounts) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const auto count = [](const datasets::PairFiles& files) {
    return datasets::ReadPairs(files).size();
  };
  EXPECT_EQ(count({{SharedData("spa-eng/spa-eng.zip")}, "2", "1"}), 118'964U);
  EXPECT_EQ(count({{SharedData("spa-eng/train.tsv")}}), 115'308U);
  EXPECT_EQ(count({{SharedData("spa-eng/valid.tsv")}}), 1'000U);
  EXPECT_EQ(count({{SharedData("spa-eng/test.tsv")}}), 2'000U);
  EXPECT_EQ(count({{SharedData("multi30k/train.en.gz"), SharedData("multi30k/train.de.gz")}}),
            29'000U);
  EXPECT_EQ(count({{SharedData("wmt/newstest2014.eng"), SharedData("wmt/newstest2014.deu")}}),
            3'003U);
  EXPECT_EQ(ReadLines(SharedData("text/gutenberg/11-0.txt")).size(), 3'736U);
  EXPECT_EQ(Log(), "");
  EXPECT_EQ(count({{SharedData("tatoeba/cmn-eng.zip")}}), 22'075U);
  EXPECT_EQ(count({{SharedData("glue/SST-2/dev.tsv")}}), 872U);
  EXPECT_EQ(count({{SharedData("glue/RTE/train.tsv")}, "sentence1", "sentence2"}), 2'490U);
  EXPECT_EQ(count({{SharedData("glue/RTE/dev.tsv")}, "sentence2", "label"}), 277U);
  EXPECT_THAT(Log(), AllOf(HasSubstr("454 rows with CSV"), HasSubstr("48 rows with CSV")));
}

}  // namespace
}  // namespace pentad::io
