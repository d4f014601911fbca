#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/random.h"
#include "documents/rewriting.h"
#include "support/files.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::unique_ptr<Document> Parse(const std::string& extension, const std::string& text,
                                const std::string& language = "de") {
  return FormatOf("a." + extension)->parse({text, "a." + extension, language});
}

std::string Sample(const std::string& extension) {
  return ReadFile(testing::SourceFile("tests/fuzz/seeds/document." + extension));
}

// Marks are shown as W for a word, N for a number, [ and ] for tags, _ if silent and | for a break.
std::vector<std::string> Shown(const Document& document) {
  std::vector<std::string> texts;
  for (const Segment& segment : document.segments()) {
    std::u32string text = segment.text;
    for (char32_t& character : text) {
      if (const auto mark = MarkOf(character)) character = U"WN[]_|"[mark->kind];
    }
    texts.push_back(text::EncodeUtf8(text));
  }
  return texts;
}

// Unlike capitals, it keeps the signs by which lines are joined, and placeholders such as %s.
std::u32string WithOtherVowels(Text text) {
  std::u32string changed(text);
  for (size_t i = 1; i < changed.size(); ++i) {
    if (changed[i] == 'e' && IsLetter(changed[i - 1]) && text.find_first_of(U"%{<$") == Text::npos)
      changed[i] = U'é';
  }
  return changed;
}

Rewriter Saying(const std::u32string& words) {
  return [words](Text) { return words; };
}

TEST(Markdown, GivesItsWordsAndKeepsEveryOtherByte) {
  const auto page = Parse("md", Sample("md"));
  EXPECT_THAT(
      Shown(*page),
      ElementsAre(
          "The [first] heading",
          "Press [Save] or run W, and read [the guide] & [the notes]._|An image: [A red cat], W and W.",
          "An item that goes on in a [third] second line!", "Name", "Use", "Some [small] words",
          "Words in [a block]"));
  EXPECT_THAT(
      Rewritten(*page, [](Text text) { return Capitals(text); }),
      AllOf(
          HasSubstr("title: A page\n---\n# THE *FIRST* HEADING #\n"),
          HasSubstr(
              "RUN `make all`, AND READ\n[THE GUIDE](https://example.com/a_(b) \"Its title\") & [THE NOTES][the notes].[^1]  \n"),
          HasSubstr("> - [ ] AN ITEM THAT GOES ON\n>   IN A ~~THIRD~~ SECOND LINE!\n"),
          HasSubstr("echo \"never this\""),
          HasSubstr("<p align=\"center\">WORDS IN <b>A BLOCK</b></p>\n\n[the notes]: notes.md\n")));
}

TEST(Markdown, KeepsEmphasisAroundWholeWords) {
  const auto page = Parse("md", "a _b_ c\n");
  const std::u32string open(1, page->segments()[0].text[2]), close(1, page->segments()[0].text[4]);
  EXPECT_EQ(Rewritten(*page, Saying(U"x" + open + U" y " + close + U"z")), "x _y_ z\n");
  EXPECT_EQ(Rewritten(*page, Saying(U"Haus" + open + U"tür" + close + U"en")), "_Haustüren_\n");
  EXPECT_EQ(Rewritten(*page, Saying(U"x " + open + close + U" y z")), "x  _y_ z\n");
  EXPECT_EQ(Rewritten(*page, Saying(U"x y")), "x _y_\n");
  EXPECT_EQ(Rewritten(*Parse("md", "the 2<sup>31</sup> [`a`](b)s\n"), WithOtherVowels),
            "thé 2<sup>31</sup> [`a`](b)s\n");
}

TEST(Markdown, LeavesFormulasFencesAndLockedTextAlone) {
  const auto in_capitals = [](const std::string& page) {
    return Rewritten(*Parse("md", page), [](Text text) { return Capitals(text); });
  };
  EXPECT_EQ(in_capitals("so $a*b + c*d$ is\n$$\na_1 = b\n\nc\n$$\nand\n"),
            "SO $a*b + c*d$ IS\n$$\na_1 = b\n\nc\n$$\nAND\n");
  EXPECT_EQ(in_capitals(":::note\nso\n:::\n\n!!! tip\n    and\n"),
            ":::note\nSO\n:::\n\n!!! tip\n    AND\n");
  EXPECT_EQ(
      in_capitals("<div translate=\"no\">\n\nso\n\n</div>\n\nand <b class=notranslate>b</b>\n"),
      "<div translate=\"no\">\n\nso\n\n</div>\n\nAND <b class=notranslate>b</b>\n");
  EXPECT_EQ(in_capitals("<a href=\"notranslate.html\">so</a> <i translate=\"none\">and</i>\n"),
            "<a href=\"notranslate.html\">SO</a> <i translate=\"none\">AND</i>\n");
  EXPECT_EQ(in_capitals("so \\$a\\$, $5 *or* $6\n"), "SO \\$A\\$, \\$5 *OR* \\$6\n");
}

TEST(Markdown, WritesTagsWhereAsterisksWouldNotWork) {
  const auto page = Parse("md", "a **b** c\n");
  const std::u32string open(1, page->segments()[0].text[2]), close(1, page->segments()[0].text[4]);
  EXPECT_THAT(Rewritten(*page, Saying(U"と" + open + U"「三」" + close + U"を")),
              HasSubstr("と<strong>「三」</strong>を"));
}

TEST(Memory, IsMatchedOnlyWithTheSameMarkup) {
  const auto page = Parse("md", "a *b* **c**\n");
  const Segment& segment = page->segments()[0];
  const auto marked = page->Marked(segment, segment.text, "**C** x *B*");
  EXPECT_EQ(Rewritten(*page, Saying(marked.value_or(U""))), "**C** x *B*\n");
  EXPECT_FALSE(page->Marked(segment, segment.text, "**C** <i>x</i> *B*"));
}

TEST(Gettext, KeepsEachArgumentWithItsWords) {
  const auto turned = [](const std::string& kind, const std::string& id) {
    return Rewritten(*Parse("po", "#, " + kind + "-format\nmsgid \"" + id + "\"\nmsgstr \"\"\n"),
                     Backwards);
  };
  EXPECT_THAT(turned("c", "%s from %s"), HasSubstr("msgstr \"%2$s from %1$s\""));
  EXPECT_THAT(turned("objc", "from %@"), HasSubstr("msgstr \"%@ from\""));
  EXPECT_THAT(turned("ruby", "%{a} from %<b>s"), HasSubstr("msgstr \"%<b>s from %{a}\""));
  EXPECT_THAT(turned("python", "%s from %s"), ::testing::EndsWith("msgstr \"\"\n"));
}

TEST(Gettext, AnEntryWithPluralsIsNoHeader) {
  const auto catalogue =
      Parse("po", "msgid \"\"\nmsgid_plural \"b\"\nmsgstr[0] \"\"\n\nmsgid \"a\"\nmsgstr \"\"\n");
  EXPECT_THAT(Rewritten(*catalogue, Backwards), HasSubstr("msgid_plural \"b\"\nmsgstr[0] \"\"\n"));
}

TEST(Gettext, ATemplatesPluralRuleGivesWayToTheLanguages) {
  const auto catalogue = Parse(
      "pot",
      "msgid \"\"\nmsgstr \"Language: \\nPlural-Forms: nplurals=2; plural=(n != 1);\\n\"\n\n"
      "msgid \"%(name)s has %(count)d\"\nmsgid_plural \"%(name)s has %(count)d\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"\n",
      "ru");
  EXPECT_THAT(Shown(*catalogue), AllOf(::testing::SizeIs(3), ::testing::Each("%(name)s has N")));
  EXPECT_THAT(Rewritten(*catalogue, Backwards), HasSubstr("nplurals=3"));
}

TEST(Xliff, TranslatesTheChoicesOfAPlural) {
  EXPECT_THAT(
      Shown(*Parse(
          "xlf",
          "<xliff version='1.2'><file><body><trans-unit id='a'><source>{N, plural, =1 {a cat} other {<x id='n'/> cats}}</source></trans-unit></body></file></xliff>")),
      ElementsAre("|a cat|W cats|"));
}

TEST(Html, LeavesScriptsAndTemplateTagsAlone) {
  std::string script;
  for (int i = 0; i < 1100; ++i) script += "for(i=0;i<n;i++)f(i);";
  const auto page =
      Parse("html", "<script>" + script + "</script><p>so {% if a > 1 %}and {{ f(\"a&b\") }}</p>");
  EXPECT_THAT(Rewritten(*page, [](Text text) { return Capitals(text); }),
              HasSubstr("<p>SO {% if a > 1 %}AND {{ f(\"a&b\") }}</p>"));
  std::string deep;
  for (int i = 0; i < 3000; ++i) deep += "<div><br a=\"</div>\">";
  EXPECT_THROW(Parse("html", deep), InputError);
}

TEST(Html, GivesItsWordsAndKeepsEveryOtherByte) {
  const auto page = Parse("html", Sample("html"));
  EXPECT_THAT(Shown(*page),
              ElementsAre("A <small> page", "Words about it", "A \"hint\"", "Hello [big] world",
                          "Run W and then open [the _ page].||Fish\u00a0& chips_ cost W.",
                          "picture", "but not this", "One_ thing", "Another _thing"));
  EXPECT_THAT(
      Rewritten(*page,
                [](Text text) { return text == U"picture" ? U"ein \"Bild\"" : Capitals(text); }),
      AllOf(
          HasSubstr("<title>A &lt;SMALL&gt; PAGE</title>"),
          HasSubstr("<h1 title='A \"HINT\"'>HELLO <em>BIG</em> WORLD</h1>"),
          HasSubstr(
              "RUN <code>make all</code> AND THEN\n     OPEN <a href=\"a.html?x=1&amp;y=2\">THE <img src=a.png alt=ein&#32;&quot;Bild&quot;> PAGE</a>.<br>\n     FISH&#160;&amp; CHIPS<!-- a note -->"),
          HasSubstr("Five Euro"), HasSubstr("Leave this <p translate=\"yes\">BUT NOT THIS</p>"),
          HasSubstr("never this")));
}

TEST(PlainText, JoinsWrappedLinesAndNoOthers) {
  const auto text = Parse("txt", Sample("txt"));
  EXPECT_THAT(
      Shown(*text),
      ElementsAre(
          "A Title",
          ::testing::EndsWith(
              "the text of an old book is, and it was written by Mr. Smith. This one ends here."),
          "- An item", "- Another item"));
  EXPECT_EQ(Shown(*Parse("txt", "One sentence.\nAnother one.\nopen\nsave\n")).size(), 4);
  EXPECT_EQ(Rewritten(*Parse("txt", "We go there\r\n  and stay.\r\n"),
                      Saying(U"Wir gehen hin und bleiben.")),
            "Wir gehen hin\r\n  und bleiben.\r\n");
}

TEST(Subtitles, ShareASentenceAmongItsCues) {
  const auto cues = Parse("srt", Sample("srt"));
  EXPECT_THAT(Shown(*cues),
              ElementsAre("We have to leave this town before it gets [very] dark, my friend.",
                          "Where is the car?", "Behind the house."));
  const std::u32string& first = cues->segments()[0].text;
  const std::u32string german = U"Wir müssen diese Stadt verlassen, bevor es " +
                                first.substr(42, 1) + U"sehr" + first.substr(47, 1) +
                                U" dunkel wird, mein Freund.";
  EXPECT_THAT(
      cues->With({{0, {german}}}),
      HasSubstr(
          "<i>Wir müssen diese Stadt verlassen,</i>\n\n2\n00:00:03,100 --> 00:00:05,000\nbevor es <b>sehr</b> dunkel wird,\nmein Freund.\n\n3"));
  const std::string two =
      "1\n00:00:01,000 --> 00:00:02,000\nWe have\n\n2\n00:00:02,000 --> 00:00:03,000\nto go.\n";
  EXPECT_EQ(Rewritten(*Parse("srt", two), Saying(U"Los!")),
            "1\n00:00:01,000 --> 00:00:02,000\nLos!\n\n2\n00:00:02,000 --> 00:00:03,000\n...\n");
  EXPECT_THAT(Rewritten(*Parse("srt", two), Saying(U"<b>a\n\n--> b")),
              AllOf(Not(HasSubstr("<b>")), HasSubstr("--›")));
  EXPECT_THAT(Shown(*Parse("vtt", Sample("vtt"))),
              ElementsAre("Fish & chips are what I want to eat _today.", "So do [I]."));
}

TEST(Gettext, FillsWhatIsEmptyInTheLanguagesForms) {
  const auto catalogue = Parse("po", Sample("po"), "ru");
  EXPECT_THAT(Shown(*catalogue),
              ElementsAre("Copied W to \"W\"\n", "N files in W", "N files in W", "N files in W",
                          "This sentence goes on in a second line.\nThis does not."));
  EXPECT_EQ(Shown(*Parse("po", Sample("po"), "de"))[1], "One file in %s");
  EXPECT_THAT(
      Rewritten(*catalogue,
                [](Text text) {
                  return IsMark(text[0])
                             ? U"in " + std::u32string(1, text.back()) + U" 5% " + text[0]
                             : std::u32string(text);
                }),
      AllOf(
          HasSubstr(
              "\"Language: ru\\n\"\n\"Content-Type: text/plain; charset=UTF-8\\n\"\n\"Plural-Forms: nplurals=3;"),
          HasSubstr(
              "#, fuzzy, c-format\nmsgid \"Copied %s to \\\"%s\\\"\\n\"\nmsgstr \"Copied %s to \\\"%s\\\"\\n\"\n"),
          HasSubstr("msgstr[2] \"in %2$s 5%% %1$d\"\n\n#, fuzzy\n#| msgid \"Old\"\n"),
          HasSubstr(
              "msgstr \"\"\n\"This sentence goes on\\n\"\n\"in a second line.\\n\"\n\"This does not.\"\n\nmsgid \"Done\"\nmsgstr \"Fertig\"\n\n#~")));
  EXPECT_EQ(catalogue->Fitted(0, U"Kopiert nach %s\n"), std::nullopt);
  EXPECT_THAT(
      testing::MessageOf<InputError>([] { Rewritten(*Parse("po", Sample("po"), ""), Backwards); }),
      HasSubstr("a.po:14: the plural forms depend on the language"));
}

TEST(Xliff, AddsTargetsAndMarksThemForReview) {
  const auto two = Parse("xliff", Sample("xliff"));
  EXPECT_THAT(Shown(*two), ElementsAre("Press [the button] & wait for W.", "[Bold] W"));
  EXPECT_THAT(
      Rewritten(*two, [](Text text) { return Capitals(text); }),
      AllOf(
          HasSubstr("srcLang=\"en\" trgLang=\"de\">"),
          HasSubstr("<segment state=\"translated\" subState=\"pentad:needs-review\">"),
          HasSubstr(
              "</source>\n        <target>PRESS <pc id=\"1\">THE BUTTON</pc> &amp; WAIT FOR <ph id=\"2\"/>.</target>\n"),
          HasSubstr("<segment state='translated' subState"),
          HasSubstr(
              "<target><sc id=\"1\"/>BOLD<ec startRef=\"1\"/> <mrk id=\"m\" translate=\"no\">Name</mrk></target>")));
  const auto one = Parse("xlf", ReadFile(testing::SourceFile("tests/cases/placeholders.xlf")));
  EXPECT_THAT(Shown(*one), ElementsAre("Close the window", "Save all changes"));
  EXPECT_THAT(
      Rewritten(*one, Saying(U"<a> & b")),
      HasSubstr(
          "<source>Close the window</source><target state=\"needs-review-translation\" state-qualifier=\"mt-suggestion\">&lt;a&gt; &amp; b</target>"));
}

TEST(JsonMessages, KeepTheirKeysNotesAndChoices) {
  const auto messages = Parse("json", Sample("json"));
  EXPECT_THAT(Shown(*messages), ElementsAre("Open \"{name}\"", "First tip", "Café <b>now</b>",
                                            "You have |N file|N files in {folder}|."));
  EXPECT_THAT(
      Rewritten(*messages, [](Text text) { return Capitals(text); }),
      AllOf(HasSubstr("\"@@locale\": \"en\""),
            HasSubstr("\"YOU HAVE {n, plural, one {# FILE} other {# FILES IN {FOLDER}}}.\"")));
  EXPECT_THAT(
      Shown(*Parse(
          "json",
          R"({"a": {"message": "Hi", "description": "A note", "placeholders": {"x": {"content": "$1"}}}})")),
      ElementsAre("Hi"));
  EXPECT_EQ(Shown(*Parse("json", R"({"a": {"message": "Hi", "description": "Shown"}, "b": "Too"})"))
                .size(),
            3);
}

TEST(Documents, NameThePlaceOfAFaultOrALimit) {
  const auto error = [](const char* extension, const std::string& text) {
    return testing::MessageOf<InputError>([&] { Parse(extension, text); });
  };
  const auto times = [](int count, const std::string& piece) {
    std::string text;
    while (count-- > 0) text += piece;
    return text;
  };
  EXPECT_THAT(error("po", "msgid \"a\"\nmsgstr \"b\n"), HasSubstr("a.po:2: this is not a string"));
  EXPECT_THAT(error("po", "msgid \"a\"\n\nmsgid \"b\"\nmsgstr \"\"\n"), HasSubstr("a.po:3:"));
  EXPECT_THAT(error("srt", "1\n00:xx --> 00:01\nHi\n"),
              HasSubstr("a.srt:2: these are not a cue's times"));
  EXPECT_THAT(error("json", "{\n\"a\": \"b\",\n}"), HasSubstr("a.json:3: this is not valid JSON"));
  EXPECT_THAT(error("json", times(100000, "[")), HasSubstr("limit of 64"));
  EXPECT_THAT(error("xlf", "<xliff>\n<file></xliff>"), HasSubstr("a.xlf:2: this is not valid XML"));
  EXPECT_THAT(error("html", times(100000, "<div>")), HasSubstr("limit of 1,000"));
  EXPECT_THAT(error("md", "\n\n" + times(9000, "*a* ")),
              AllOf(HasSubstr("a.md:3:"), HasSubstr("limit of 8,192")));
  EXPECT_THAT(error("txt", times(1 << 20, "ab")), HasSubstr("limit of 1,048,576"));
}

TEST(DocumentFiles, KeepTheirEncodings) {
  const testing::TempDir folder;
  const auto translated = [&](const std::string& name, const std::string& bytes,
                              const std::string& encoding = "") {
    return DocumentFile(folder.Write(name, bytes), {.encoding = encoding}).With({{0, {U"é я"}}});
  };
  EXPECT_EQ(translated("a.txt", std::string("\xff\xfe"
                                            "a\0\n\0",
                                            6)),
            std::string("\xff\xfe\xe9\0 \0\x4f\x04\n\0", 10));
  EXPECT_EQ(translated("a.md", "\xef\xbb\xbf# a\r\n"), "\xef\xbb\xbf# é я\r\n");
  EXPECT_EQ(translated("a.html", "<meta charset=windows-1252><p>\xe9</p>"),
            "<meta charset=windows-1252><p>\xe9 &#1103;</p>");
  EXPECT_THAT(testing::MessageOf<InputError>([&] { translated("b.txt", "\xe9\n", "latin1"); }),
              HasSubstr("has 'я', which its encoding latin1 lacks"));
  EXPECT_THAT(testing::MessageOf<InputError>([&] { translated("c.txt", "a\n\xe9\n"); }),
              AllOf(HasSubstr("c.txt:2:"), HasSubstr("--encoding")));
}

// An unchanged segment keeps its bytes without being written, so changed ones are read back too.
void ExpectRoundTrip(const std::string& extension, const std::string& text) {
  const auto document = Parse(extension, text);
  const std::string same = Rewritten(*document, [](Text own) { return std::u32string(own); });
  if (extension.starts_with("po") || extension.starts_with("xl")) {
    // Every target has been filled, and nothing is left to do.
    const auto filled = Parse(extension, same);
    EXPECT_EQ(Rewritten(*filled, Backwards), same);
    EXPECT_EQ(same == text, document->segments().empty());
    return;
  }
  ASSERT_EQ(same, text);
  const auto changed = Parse(extension, Rewritten(*document, WithOtherVowels));
  const auto words_of = [](const Document& of, const Rewriter& rewrite) {
    std::vector<std::string> all;
    for (const Segment& segment : of.segments()) {
      EXPECT_FALSE(segment.is_unsure) << of.LineAt(segment.range.begin);
      // A name that loses an escape it did not need becomes a word of code, so marks are spelled or
      // only counted.
      std::string& words = all.emplace_back();
      for (const char32_t character : rewrite(segment.text)) {
        const Span::Kind kind = MarkOf(character).value_or(Mark{Span::kWord, 0}).kind;
        if (!text::IsSpace(character))
          words +=
              kind == Span::kWord ? of.Spelled(segment, {&character, 1}) : std::to_string(kind);
      }
    }
    return all;
  };
  const std::vector<std::string> expected = words_of(*document, WithOtherVowels),
                                 actual = words_of(*changed,
                                                   [](Text own) { return std::u32string(own); });
  for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i)
    ASSERT_EQ(actual[i], expected[i])
        << "line " << document->LineAt(document->segments()[i].range.begin);
  EXPECT_EQ(actual.size(), expected.size());
}

// Parity tests name a folder of public files.
TEST(Documents, OfEveryFormatComeBackWhole) {
  const char* const more = std::getenv("PENTAD_MORE_DOCUMENTS");
  std::vector<fs::path> folders = {testing::SourceFile("docs"),
                                   testing::SourceFile("tests/fuzz/seeds")};
  if (more != nullptr) folders.emplace_back(more);
  std::set<std::string> formats;
  for (const fs::path& folder : folders) {
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      if (FormatOf(file) == nullptr || file.filename() == "pairs.json") continue;
      SCOPED_TRACE(file);
      formats.insert(FormatOf(file)->name);
      const std::string bytes = ReadFile(file);
      EXPECT_EQ(DocumentFile(file, {}).With({}), bytes);
      ExpectRoundTrip(file.extension().string().substr(1),
                      bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
    }
  }
  EXPECT_EQ(formats.size(), DocumentFormats().size());
}

struct Grammar {
  const char *extension, *opening, *closing;
  std::vector<std::pair<std::string, std::string>> blocks, inlines;
};

const std::vector<Grammar>& Grammars() {
  static const std::vector<Grammar> grammars = {
      {"md",
       "",
       "",
       {{"", "\n\n"}, {"## ", "\n\n"}, {"> ", "\n\n"}, {"1. ", "\n\n"}},
       {{"*", "*"},
        {"**", "**"},
        {"[", "](a.md)"},
        {"`", "`"},
        {"<b>", "</b>"},
        {"", " &amp; \\*x"},
        {"", "\nmore"}}},
      {"html",
       "<body>",
       "</body>",
       {{"<p>", "</p>\n"}, {"<li>", "\n"}, {"<h2 title='tea'>", "</h2>"}},
       {{"<b>", "</b>"},
        {"<a href=x>", "</a>"},
        {"<code>", "</code>"},
        {"", " &lt;&eacute;"},
        {"", "\n  more"},
        {"", "<br>next"}}},
      {"txt",
       "",
       "",
       {{"", ".\n\n"}, {"- ", "\n\n"}, {"  ", ".\n"}},
       {{"\"", "\""}, {"", ",\nmore"}}},
      {"srt",
       "",
       "",
       {{"1\n00:00:01,000 --> 00:00:02,000\n", ".\n\n"},
        {"2\n00:00:02,000 --> 00:00:03,000\n<i>", "</i>\n\n"}},
       {{"<b>", "</b>"}, {"", "\nmore"}}},
      {"vtt",
       "WEBVTT\n\n",
       "",
       {{"00:01.000 --> 00:02.000\n", ".\n\n"}, {"name\n00:02.000 --> 00:03.000\n<v A>", "\n\n"}},
       {{"<i>", "</i>"}, {"", " &amp; x"}, {"", "\nmore"}}},
      {"json",
       "{",
       "\"n\": 1}",
       {{"\"a\": \"", "\",\n"}, {"\"b\": {\"c\": [\"", "\"]}, "}},
       {{"\\\"", "\\\""}, {"", " \\u00e9\\/"}, {"{n, plural, other {# ", "}}"}, {"", ".\\nNext"}}},
      {"po",
       "",
       "",
       {{"msgid \"", "\"\nmsgstr \"\"\n\n"},
        {"#, c-format\nmsgid \"%s ", "\"\nmsgstr \"\"\n"},
        {"msgid \"", "\"\nmsgstr \"x\"\n"}},
       {{"\\\"", "\\\""}, {"", "\\n\"\n\"more"}}},
      {"xlf",
       "<xliff version='1.2'><file><body>",
       "</body></file></xliff>",
       {{"<trans-unit><source>", "</source></trans-unit>\n"},
        {"<trans-unit><source>", "</source><target>x</target></trans-unit>"}},
       {{"<g id='1'>", "</g>"},
        {"<bpt id='2'>b</bpt>", "<ept id='2'>e</ept>"},
        {"<![CDATA[", " <]]>"},
        {"", " <x id='3'/>"}}}};
  return grammars;
}

std::string RandomDocument(const Grammar& grammar, Random& random) {
  const std::vector<std::string> words = {"the", "green", "tree", "Zoë", "sees", "me"};
  const auto any = [&](const auto& list) { return list[random.Below(list.size())]; };
  std::string text = grammar.opening;
  for (auto blocks = 1 + random.Below(4); blocks-- > 0;) {
    const auto [opening, closing] = any(grammar.blocks);
    text += opening + any(words);
    for (auto count = random.Below(6); count-- > 0;) {
      const auto [before, after] =
          random.Below(2) == 0 ? any(grammar.inlines) : std::pair<std::string, std::string>();
      text.append(" ").append(before).append(any(words)).append(after);
    }
    text += closing;
  }
  text += grammar.closing;
  std::string windows;
  for (const char byte : text) windows += byte == '\n' ? "\r\n" : std::string(1, byte);
  return random.Below(4) == 0 ? windows : text;
}

TEST(Documents, AtRandomComeBackWhole) {
  Random random(18);
  for (const Grammar& grammar : Grammars()) {
    for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
      const std::string text = RandomDocument(grammar, random);
      SCOPED_TRACE(text);
      ExpectRoundTrip(grammar.extension, text);
    }
  }
}

TEST(Documents, KeepAnyTranslationAsText) {
  const std::vector<std::u32string> pieces = {
      U"a", U"b c", U" ",  U"*", U"_",  U"`",  U"[",  U"](", U")",  U"<b>", U"<",   U"&amp;",
      U"&", U"\"",  U"\\", U"#", U"1.", U"- ", U"> ", U"|",  U"~~", U"!",   U"-->", U"="};
  const std::pair<const char*, const char*> frames[] = {
      {"md", "# one\n\nA long line goes\non and on.\n\n| two |\n|---|\n"},
      {"html", "<title>one</title><p title=\"two\">three\nfour</p>"},
      {"vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\none\n"},
      {"json", "{\"a\": \"one\"}"}};
  Random random(19);
  for (int trial = 0; trial < 600 && !HasFailure(); ++trial) {
    const auto& [extension, frame] = frames[trial % 4];
    std::u32string said;
    for (auto count = random.Below(8); count-- > 0;) said += pieces[random.Below(pieces.size())];
    if (trial % 8 != 0 || said.starts_with(' ')) said.insert(0, U"z ");
    said += U" z";
    const auto document = Parse(extension, frame),
               result = Parse(extension, Rewritten(*document, Saying(said)));
    ASSERT_EQ(result->segments().size(), document->segments().size()) << text::EncodeUtf8(said);
    std::erase(said, ' ');
    for (const Segment& segment : result->segments()) {
      std::string read = result->Spelled(segment, segment.text);
      std::erase(read, ' ');
      EXPECT_EQ(read, text::EncodeUtf8(said)) << extension;
    }
  }
}

}  // namespace
}  // namespace pentad::documents
