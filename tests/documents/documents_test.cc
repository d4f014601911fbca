#include <gmock/gmock.h>

#include <fmt/format.h>
#include "base/random.h"
#include "documents/masked_sentence.h"
#include "documents/review.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

using ::testing::ElementsAre;
using Texts = std::vector<std::string>;

// Much as T5's vocabulary does.
bool LacksAsT5(char32_t character) {
  return IsAmong(character, U"<{}~^\\`øŁÅ½") || character > 0x2100;
}
bool LacksNothing(char32_t) { return false; }

Texts SentencesOf(const std::string& utf8) {
  const std::u32string text = text::DecodeUtf8(utf8);
  const std::vector<Span> spans = FindSpans(text, LacksNothing);
  Texts found;
  for (const Sentence& one : SplitSentences(text, spans))
    found.push_back(text::EncodeUtf8(text.substr(one.begin, one.end - one.begin)));
  return found;
}

Texts SpansOf(const std::string& utf8) {
  const std::u32string text = text::DecodeUtf8(utf8);
  Texts found;
  for (const Span& one : FindSpans(text, LacksAsT5))
    found.push_back(text::EncodeUtf8(text.substr(one.begin, one.end - one.begin)));
  return found;
}

std::string Through(const std::string& utf8, const std::function<std::u32string(Text)>& model) {
  const MaskedText masked = MaskText(text::DecodeUtf8(utf8), LacksAsT5);
  std::u32string made;
  for (const auto& [gap, sentence, original] : masked.parts)
    made += gap + sentence.Restore(model(sentence.text())).text;
  return text::EncodeUtf8(made + masked.end);
}

// Checks what the model is given too.
std::string Translated(const std::string& source, const std::string& given,
                       const std::string& made) {
  return Through(source, [&](Text masked) {
    EXPECT_EQ(text::EncodeUtf8(masked), given);
    return text::DecodeUtf8(made);
  });
}

TEST(Sentences, EndAtStops) {
  for (const Texts& sentences : std::vector<Texts>{
           {"Thanks!", "See you tomorrow."},
           {"No.", "I did not call him.", "Why do you ask?"},
           {"Dr. Smith paid $3.50, e.g. for tea.", "J. R. Jones came at 5 p.m. on Jan. 3."},
           {"He left the U.S.", "The U.S. Senate met in room No. 4."},
           {"\"Is it late?\" she asked.", "\"It is.\"", "(He went home.)", "That was all."},
           {"Wait... what is it?", "It opens at 9.", "Visitors wait."},
           {"Er kam am 3. Januar, z.B. mit Dr. Weber.", "¿Es joven?", "Sí."},
           {"Il a dit : « Non. »", "Elle est partie."},
           {"See example.com/a.b or https://x.org/A.", "<b>It works.</b>", "{name} agrees.",
            "😋 Go."},
           {"We met Anna.", "she was late.", "thanks for coming.",
            "see you in Calif. or at Yahoo! on Monday."},
           {"hello there.", "how are you"},
           {"यह घर है।", "वह बड़ा है।"}}) {
    std::string line;
    for (const std::string& sentence : sentences) line += sentence + "  ";
    EXPECT_EQ(SentencesOf(line), sentences);
  }
  EXPECT_THAT(SentencesOf("今天下雨。你去吗？“不去！”他3.5点走。"),
              ElementsAre("今天下雨。", "你去吗？", "“不去！”", "他3.5点走。"));
  EXPECT_THAT(SentencesOf("「行く。」と言った。はい。"),
              ElementsAre("「行く。」と言った。", "はい。"));
  EXPECT_THAT(SentencesOf("one\ntwo<br>three\\nOne item.|Two items. Contents . . . . . 7"),
              ElementsAre("one", "two", "three", "One item.", "Two items.", "Contents", "7"));
}

TEST(Sentences, AnEndlessOneIsDividedBetweenClauses) {
  std::string line;
  for (int i = 0; i < 500; ++i) line += "and so it went on, ";
  const Texts parts = SentencesOf(line);
  EXPECT_GT(parts.size(), 10);
  for (const std::string& part : parts) {
    EXPECT_LE(part.size(), 600);
    EXPECT_TRUE(part.ends_with(',')) << part;
  }
}

TEST(Spans, AreFoundWhole) {
  for (const std::string span : {"{name}",
                                 "{{ count }}",
                                 "${a-b}",
                                 "{n, plural, one {# x}}",
                                 "%1$s",
                                 "%(title)s",
                                 "%.2f",
                                 "%dpx",
                                 "%NAME%",
                                 "$HOME",
                                 "`a b`",
                                 "&amp;",
                                 "<x id=\"a>b\"/>",
                                 "<code>a. B</code>",
                                 "<b>{0}</b>",
                                 "{w}x{h}",
                                 "Søren",
                                 "出口",
                                 "👩‍👩‍👧",
                                 "< 10",
                                 "https://example.com/a_(b)?x=1",
                                 "www.a.org",
                                 "help@example.com",
                                 "@someone",
                                 "C:\\Users\\demo",
                                 "/usr/bin",
                                 "--dry-run",
                                 "snake_case",
                                 "%d%%",
                                 "100%%",
                                 "1½",
                                 "Acme™",
                                 "1️⃣",
                                 "CORP\\nancy",
                                 "data\\reports\\new"}) {
    EXPECT_THAT(SpansOf(fmt::format("Use ({0}), or {0}.", span)), ElementsAre(span, span));
  }
  EXPECT_THAT(SpansOf("50% of AT&T's $5 and/or 20%, he said - really..."), ElementsAre());
  EXPECT_THAT(SpansOf("Press ` to open, and ` to see if x<y and then if the sum is z>3."),
              ElementsAre("`", "`", "x<y"));
}

TEST(MaskedSentence, PutsSpansWhereTheirStandInsWent) {
  EXPECT_EQ(
      Translated("{a} saw %d files of {b}.", "X1 saw 37 files of X2.", "Von X2 sah X1 37 Dateien."),
      "Von {b} sah {a} %d Dateien.");
  EXPECT_EQ(
      Translated("Click <b>Save</b> now.", "Click \"Save\" now.", "Cliquez sur « Garder » vite."),
      "Cliquez sur <b>Garder</b> vite.");
  EXPECT_EQ(Translated("  - <i>Where?</i> 🎉", "Where?", "Wo?"), "  - <i>Wo?</i> 🎉");
  EXPECT_EQ(Translated("A black key 😀.", "A black key.", "Una llave negra."), "Una llave negra 😀.");
  EXPECT_EQ(Translated("X1 is {a}.", "X1 is X2.", "X1 ist X2."), "X1 ist {a}.");
  EXPECT_EQ(Translated("I SAID I LEFT, {name}.", "I said I left, X1.", "Ich weiß, X1."),
            "ICH WEISS, {name}.");
  EXPECT_EQ(Translated("THE ÅNGSTRÖM UNIT", "The ångström unit", "Das Ångström"), "DAS ÅNGSTRÖM");
  EXPECT_EQ(Translated("The Ångström unit", "The X1 unit", "Das X1"), "Das Ångström");
  EXPECT_EQ(Translated("The dog🐶is big.", "The dog is big.", "Der Hund ist groß."),
            "Der Hund🐶 ist groß.");
  EXPECT_EQ(Through("{a}: 7 ... 😀", nullptr), "{a}: 7 ... 😀");
}

TEST(MaskedSentence, MendsWhatTheModelLostOrRepeated) {
  EXPECT_EQ(Translated("Welcome back, {name}!", "Welcome back, X1!", "Willkommen zurück!"),
            "Willkommen zurück {name}!");
  EXPECT_EQ(Translated("Hi {name}!", "Hi X1!", "Hallo X1 X1!"), "Hallo {name}!");
  EXPECT_EQ(Translated("Read the <a>terms</a> first.", "Read the \"terms\" first.",
                       "Lies die Regeln zuerst."),
            "Lies die <a>Regeln</a> zuerst.");
  // printf takes its arguments in turn.
  EXPECT_EQ(Translated("%s has %d.", "X1 has 37.", "37 hat X1."), "%s hat %d.");
}

TEST(MaskedSentence, KeepsEverySpanOnceWhateverTheModelWrites) {
  const Texts words = {"the", "Red", "house.", "it,", "\"so\"", "12", "X1", "Go!", "WHY"};
  const Texts kinds = {"{{v{}}}",        "%{}$s", "https://a.org/p{}x", "u{}@b.org", "`c{} d`",
                       "<x id=\"{}\"/>", "ø{}ø",  "<t{0}>a big</t{0}>"};
  Random random(14);
  const auto careless = [&](Text given) {
    std::u32string made;
    for (uint64_t pieces = random.Below(6); pieces > 0; --pieces)
      made.append(given.substr(random.Below(given.size()), random.Below(20)))
          .append(U" ", random.Below(2));
    return made;
  };
  for (int round = 0; round < 3000; ++round) {
    std::string line;
    Texts spans;
    for (uint64_t left = 1 + random.Below(14); left > 0; --left) {
      if (random.Below(3) > 0) {
        line += words[random.Below(words.size())] + ' ';
        continue;
      }
      const std::string span =
          fmt::format(fmt::runtime(kinds[random.Below(kinds.size())]), 900 + left);
      line += span + ' ';
      const size_t inside = span.find("a big");
      spans.push_back(span.substr(0, inside));
      if (inside != std::string::npos) spans.push_back(span.substr(inside + 5));
    }
    ASSERT_EQ(Through(line, [](Text given) { return std::u32string(given); }), line);
    const std::string made = Through(line, careless);
    for (size_t last_tag = 0; const std::string& span : spans) {
      const size_t place = made.find(span);
      ASSERT_TRUE(place != std::string::npos && place == made.rfind(span)) << line << "\n" << made;
      if (!span.starts_with("<t") && !span.starts_with("</t")) continue;
      ASSERT_GE(place, std::exchange(last_tag, place)) << line << "\n" << made;
    }
  }
}

TEST(MaskedSentence, TakesAnyCharactersInAnyOrder) {
  constexpr Text kCharacters = U"ab A1 .,!\"<>/{}%$s`\\&;-_*@:\n»。字😀øÅ|";
  Random random(15);
  for (int round = 0; round < 20000; ++round) {
    std::u32string text(random.Below(24), ' ');
    for (char32_t& character : text) character = kCharacters[random.Below(kCharacters.size())];
    const std::string made = Through(text::EncodeUtf8(text), [](Text) { return U"x y"; });
    for (const char32_t kept : {U'ø', U'{', U'<', U'😀', U'\n'})
      ASSERT_EQ(std::ranges::count(text::DecodeUtf8(made), kept), std::ranges::count(text, kept))
          << text::EncodeUtf8(text);
  }
}

TEST(Review, RunawaysAreCutToTheSourcesRepeats) {
  EXPECT_EQ(WithoutRunaways(U"ne ne ne ne ne ne n", U"no no no"), U"ne ne ne");
  EXPECT_EQ(
      WithoutRunaways(U"Es ist gut, sehr gut, sehr gut, sehr gut, sehr gut.", U"It is very good."),
      U"Es ist gut, sehr.");
  EXPECT_EQ(WithoutRunaways(U"Die, die die Zeit haben.", U"ha ha ha"), U"Die, die die Zeit haben.");
  EXPECT_TRUE(HasRunaway(U"a b a b a b", U"a b"));
  EXPECT_FALSE(HasRunaway(U"die die", U"who the"));
  EXPECT_EQ(BeforeAnyRepeat(U"It is so so s"), U"It is so");
}

TEST(Review, NumbersAndLengthsAreCompared) {
  EXPECT_FALSE(HasOtherNumbers(U"1.500 und 3,5 und 20 000", U"1,500 and 3.5 and 20000"));
  EXPECT_TRUE(HasOtherNumbers(U"um 17 Uhr", U"at 7"));
  EXPECT_TRUE(HasOddLength(U"Ja.", U"Yes, but the library opens only at nine."));
  EXPECT_FALSE(HasOddLength(U"图书馆九点才开门。", U"The library opens only at nine o'clock."));
}

}  // namespace
}  // namespace pentad::documents
