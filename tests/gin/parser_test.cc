#include "gin/parser.h"

#include <bit>
#include <cmath>

#include "base/files.h"
#include "base/random.h"
#include "support/files.h"

namespace pentad::gin {
namespace {

std::string RandomText(Random& random) {
  constexpr std::string_view kPieces[] = {"'", "\"", "\\", "\n", "\r", "é", "🙂", "#", "x4", "7"};
  std::string text;
  for (uint64_t i = random.Below(8); i > 0; --i) {
    if (random.Below(2) == 0) {
      text += kPieces[random.Below(std::size(kPieces))];
    } else {
      text += static_cast<char>(random.Below(256));
    }
  }
  return text;
}

Expression RandomExpression(Random& random, int depth) {
  using enum Expression::Kind;
  Expression value;
  value.kind = static_cast<Expression::Kind>(random.Below(static_cast<int>(kCall) + 1));
  if (value.kind == kBool) value.integer = static_cast<int64_t>(random.Below(2));
  if (value.kind == kInt) value.integer = static_cast<int64_t>(random.Next()) >> random.Below(64);
  if (value.kind == kFloat) {
    const auto any = std::bit_cast<double>(random.Next());
    value.real = std::isnan(any) || random.Below(2) == 0 ? std::round(random.Normal()) : any;
  }
  if (value.kind == kString || value.kind == kBytes) value.text = RandomText(random);
  if (value.kind == kMacro || value.NamesConfigurable()) value.text = "scope/a.b";
  if (value.kind != kList && value.kind != kTuple && value.kind != kDict) return value;
  for (uint64_t i = depth > 0 ? random.Below(4) : 0; i > 0; --i) {
    if (value.kind == kDict) value.items.push_back(ParseExpression(std::to_string(i), {"key"}));
    value.items.push_back(RandomExpression(random, depth - 1));
  }
  return value;
}

bool SameValue(const Expression& a, const Expression& b) {
  return a.kind == b.kind && a.integer == b.integer && a.text == b.text &&
         std::bit_cast<uint64_t>(a.real) == std::bit_cast<uint64_t>(b.real) &&
         std::equal(a.items.begin(), a.items.end(), b.items.begin(), b.items.end(), SameValue);
}

TEST(GinParser, AnyValueSurvivesPrintingAndParsing) {
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Expression value = RandomExpression(random, 3);
    ASSERT_TRUE(SameValue(ParseExpression(value.ToString(), {"text"}), value)) << value.ToString();
    const std::string text = RandomText(random);
    ASSERT_EQ(ParseExpression(Quote(text), {"text"}).text, text);
  }
}

TEST(GinParser, DamagedTextParsesOrIsRefusedWithItsLine) {
  const std::string sample = ReadFile(testing::SourceFile("tests/golden/gin/syntax.gin"));
  Random random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = sample.substr(0, 1 + random.Below(sample.size()));
    text.replace(random.Below(text.size()), random.Below(3), RandomText(random));
    try {
      ParseStatements(text, {"f.gin", 1});
    } catch (const InputError& error) {
      ASSERT_THAT(error.what(), ::testing::ContainsRegex("^f.gin:[1-9]"));
    }
  }
}

TEST(GinParser, ErrorsGiveTheLineAndTheCure) {
  const std::pair<std::string, std::string> cases[] = {
      {"\nx = /tmp/out", "f.gin:2: expected a value, but found '/'. Text needs quotes"},
      {"x = true", "found 'true'. Did you mean 'True'?"},
      {"x = “a”", "found '“' (U+201C)"},
      {"x = 2 * 3", "Gin has no arithmetic"},
      {"x = [\n1,\n", "f.gin:1: this '[' is never closed"},
      {"x = [1\ny = 2", "f.gin:2: expected ',' or ']', but found 'y'. The '[' is on line 1."},
      {"\nx = '''a\n\n", "f.gin:2: this string is never closed"},
      {"x = '''\n'''\ninclde 'a'", "f.gin:3: expected '=' or ':' after 'inclde'"},
      {"x = @f(a=1)", "as f.parameter = value"},
      {"x = 9223372036854775808", "does not fit in 64 bits"},
      {"x = 1j", "complex number"},
      {R"(x = '\N{DASH}')", "escapes are not supported"},
      {R"(x = '\ud800')", "U+D800 in this string is not a character"},
      {"x = 1\n# caf\xe9\n", "f.gin:2: this is not UTF-8"},
      {"x = " + std::string(100'000, '['), "nested more than 100 deep"},
  };
  for (const auto& sample : cases) {
    EXPECT_THAT(testing::MessageOf([&] {
                  ParseStatements(sample.first, {"f.gin", 1});
                }),
                ::testing::HasSubstr(sample.second));
  }
}

TEST(GinParser, ParsesEveryFileOfT5X) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  int files = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(testing::SharedData("t5x-gin"))) {
    if (entry.path().extension() != ".gin") continue;
    EXPECT_FALSE(ParseStatements(ReadFile(entry.path()), {entry.path().string(), 1}).empty());
    ++files;
  }
  EXPECT_EQ(files, 77);
}

}  // namespace
}  // namespace pentad::gin
