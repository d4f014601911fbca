#include "base/parsing.h"
#include "io/reading.h"
#include "io/xlsx/cell_text.h"

namespace pentad::io {
namespace {

using ::pentad::testing::MessageOf;
using ::testing::AllOf;
using ::testing::HasSubstr;

using Workbooks = Reading;

struct TestSheet {
  std::string name, rows, state = "visible";
};

std::string Book(const std::vector<TestSheet>& sheets, const std::string& shared = "") {
  Members parts = {
      {"[Content_Types].xml", "<Types/>"},
      {"xl/sharedStrings.xml", "<sst>" + shared + "</sst>"},
      {"xl/styles.xml",
       "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='00000'/></numFmts><cellStyleXfs><xf/></cellStyleXfs>"
       "<cellXfs><xf/><xf numFmtId='14'/><xf numFmtId='164'/></cellXfs></styleSheet>"}};
  std::string list,
      links =
          "<Relationship Type='x/sharedStrings' Target='sharedStrings.xml'/><Relationship Type='x/styles' Target='/xl/Styles.xml'/>";
  for (const auto& [name, rows, state] : sheets) {
    list += fmt::format("<sheet name='{}' state='{}' r:id='r{}'/>", name, state, parts.size());
    links += fmt::format("<Relationship Id='r{0}' Type='x/worksheet' Target='worksheets/{0}.xml'/>",
                         parts.size());
    parts.emplace_back(fmt::format("xl/worksheets/{}.xml", parts.size()),
                       "<worksheet><sheetData>" + rows + "</sheetData></worksheet>");
  }
  parts.emplace_back("xl/workbook.xml", "<workbook><sheets>" + list + "</sheets></workbook>");
  parts.emplace_back("xl/_rels/workbook.xml.rels", "<Relationships>" + links + "</Relationships>");
  return Zipped(parts);
}

// Inline strings, from rows that end in ';' and have ',' between their cells.
std::string RowsOf(std::string_view table) {
  std::string rows;
  for (const std::string_view row : SplitAt(';', table)) {
    rows += "<row>";
    for (const std::string_view cell : SplitAt(',', row))
      rows += fmt::format("<c t='inlineStr'><is><t>{}</t></is></c>", cell);
    rows += "</row>";
  }
  return rows;
}

TEST_F(Workbooks, CellsOfEveryKindGiveTheirText) {
  const std::string shared =
      "<si><t>a &amp; b</t></si><si><r><t>  c\n</t></r><r><t>  d_x000B_</t></r><rPh><t>no</t></rPh></si>";
  EXPECT_EQ(Pairs(Book({{"S",
                         "<row><c t='s'><v>0</v></c><c t='s'><v>1</v></c></row>"
                         "<row><c><v>0.30000000000000004</v></c><c t='b'><v>1</v></c></row>"
                         "<row><c s='1'><v>45415</v></c><c s='2'><v>1067</v></c></row>"
                         "<row><c t='str'><f>A1</f><v>e</v></c><c><f>6*7</f><v>42</v></c></row>"
                         "<row><c><v>1</v></c><c t='e'><v>#N/A</v></c></row>"}},
                       shared)),
            "a & b|  c\n  d\v;0.3|TRUE;2024-05-03|01067;e|42;");
  EXPECT_THAT(Log(), HasSubstr("1 row skipped for lack of a source or a target (line 5)"));
}

TEST_F(Workbooks, NumbersShowAsInExcel) {
  for (const auto& [code, number, text] : std::vector<std::tuple<std::string, double, std::string>>{
           {"General", 1234567890123, "1234567890123"},
           {"0", 2.5, "3"},
           {"0.00", 1.005, "1.01"},
           {"0.00", -0.001, "0.00"},
           {"#,##0.0;[Red](0)", -1234567.25, "-1,234,567.3"},
           {"0%", 0.07, "7%"},
           {"0.00E+00", 1500, "1500"},
           {"@", 7, "7"},
           {"d/m/yy h:mm", 45415.75, "2024-05-03 18:00"},
           {"h:mm:ss", 0.5, "12:00:00"},
           {"[$-409]mmm", 1, "1900-01-01"},
           {"0\" days\"", 3, "3"}}) {
    EXPECT_EQ(NumberText(number, ParseNumberFormat(code), false), text) << code;
  }
  EXPECT_EQ(NumberText(1, BuiltInNumberFormat(14), /*counts_from_1904=*/true), "1904-01-02");
  EXPECT_EQ(Unescaped("_x005F_x0041_ _xy"), "_x0041_ _xy");
}

TEST_F(Workbooks, TitlesGapsAndMarginsChangeNothing) {
  for (const char* table : {"a,b;c,d", "Words;;a,b;;c,d", "Words;KEY,en,de;k,a,b;l,c,d,note",
                            ";;,,English,German;,,a,b;;,,c,d", ",a,b;,c,d"}) {
    EXPECT_EQ(Pairs(Book({{"S", RowsOf(table)}})), "a|b;c|d;") << table;
  }
  const std::string sparse =
      "<row r='2'><c r='B2' t='s'><v>0</v></c><c r='AA2' t='s'><v>1</v></c></row>"
      "<row r='900'><c r='B900'><v>1</v></c><c r='C900'/><c r='AA900'><v>2</v></c></row>"
      "<row r='902'><c r='B902'><v>3</v></c></row>";
  EXPECT_EQ(Pairs(Book({{"S", sparse}}, "<si><t>source</t></si><si><t>target</t></si>")), "1|2;");
  EXPECT_THAT(Log(), HasSubstr("lack of a source or a target (line 902)"));
  EXPECT_EQ(Pairs(Book({{"S", RowsOf("instruction,output,input;Do.,b,a;Go.,c")}})),
            "Do. a|b;Go.|c;");
}

TEST_F(Workbooks, SheetsAreReadInTurnOnlyIfTheyAreAlike) {
  const TestSheet first = {"One", RowsOf("en,de;a,b")};
  EXPECT_EQ(Pairs(Book({{"Intro", RowsOf("Our words")},
                        {"Notes", RowsOf("By,Ana")},
                        first,
                        {"Empty", ""},
                        {"Old", RowsOf("en,de;x,y"), "hidden"},
                        {"Two", RowsOf("key,EN,DE;k,c,d;l,e")}})),
            "a|b;c|d;");
  EXPECT_THAT(Log(), AllOf(HasSubstr("leaving out 'Intro', 'Notes', 'Old'"),
                           HasSubstr("'One', 'Two' in turn"),
                           HasSubstr("file/Two: 1 row skipped for lack")));
  const auto path = folder_.Write("a.xlsx", Book({first, {"French words", RowsOf("en,fr;c,d")}}));
  EXPECT_THAT(MessageOf([&] { Shown({{path}}); }),
              AllOf(HasSubstr("'One', 'French words'"), HasSubstr("a.xlsx/One")));
  EXPECT_EQ(Shown({{path / "french words"}}), "c|d;");
  EXPECT_THAT(MessageOf([&] { Shown({{path / "Won"}}); }), HasSubstr("has no sheet 'Won'"));
}

TEST_F(Workbooks, DamageAndExpansionAreRefused) {
  std::string repeats;
  for (int i = 0; i < 3000; ++i) repeats += "<row><c t='s'><v>0</v></c><c><v>1</v></c></row>";
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {Book({{"S", repeats}}, "<si><t>" + std::string(30'000, 'a') + "</t></si>"),
            "500 times its size"},
           {Book({{"S", std::string(70 << 20, ' ')}}), "500 times its size"},
           {Book({{"S", "<row><c t='s'><v>3</v></c></row>"}}), "file:1: a cell names the text '3'"},
           {Book({{"S", "<row r='99999999999'/>"}}), "beyond Excel's grid"},
           {Book({{"S", "<row><c r='ZZZZZZZZZZZZZZZZ1'/></row>"}}), "beyond Excel's grid"},
           {Book({{"S", "<row>"}}), "3.xml:1: this is not valid XML"},
           {Book({{"S", ""}}).substr(0, 500), "damaged or truncated"},
           {Zipped({{"xl/workbook.xml", "<a/>"}}), "it lacks _rels/workbook.xml.rels"},
           {"\xd0\xcf\x11\xe0\xa1", "old or a password-protected"}}) {
    EXPECT_THAT(PairsError(bytes), HasSubstr(message));
  }
}

}  // namespace
}  // namespace pentad::io
