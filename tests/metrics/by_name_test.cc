#include "metrics/by_name.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/files.h"
#include "support/files.h"

namespace pentad::metrics {
namespace {

using ::testing::HasSubstr;

std::string ScoringError(std::string_view metric, const std::vector<Scored>& examples,
                         const std::vector<std::string>& labels = {}) {
  return testing::MessageOf([&] { Score(metric, examples, labels); });
}

// The cases come from tests/parity/golden_named_metrics.py.
TEST(MetricsByName, MatchThePublishedScorers) {
  std::set<std::string> checked;
  for (const auto& golden :
       nlohmann::json::parse(ReadFile(testing::GoldenFile("named_metrics.json")))) {
    std::vector<Scored> examples;
    for (const auto& row : golden["examples"]) examples.push_back({row[0], row[1], row[2]});
    for (const auto& [metric, expected] : golden["scores"].items()) {
      const auto scores = Score(metric, examples, golden["labels"]);
      EXPECT_EQ(scores.size(), expected.size()) << metric;
      for (const auto& [key, value] : scores) {
        EXPECT_NEAR(value, expected.at(key).get<double>(), 1e-7) << metric << " " << key;
      }
      checked.insert(metric);
    }
  }
  EXPECT_THAT(checked, ::testing::UnorderedElementsAreArray(MetricNames()));
}

TEST(MetricsByName, ScoreAnUntrainedModelAsZero) {
  for (const char* prediction : {"", "nan", "1e999"}) {
    const std::vector<Scored> examples = {{prediction, {"0"}, "q"}, {prediction, {"2"}, "q"}};
    for (const std::string& metric : MetricNames()) {
      for (const auto& [key, value] : Score(metric, examples, {})) EXPECT_EQ(value, 0) << key;
    }
  }
}

TEST(MetricsByName, ExplainWhatTheyCannotScore) {
  EXPECT_THAT(testing::MessageOf([] { CheckMetricName("rogue"); }), HasSubstr("mean 'rouge'?"));
  const std::vector<Scored> three = {{"a", {"a"}, ""}, {"a", {"b"}, ""}, {"a", {"c"}, ""}};
  EXPECT_THAT(ScoringError("f1", three), HasSubstr("needs two labels, but has 3"));
  EXPECT_THAT(ScoringError("f1", three, {"a", "b"}), HasSubstr("example 3: its target 'c'"));
  EXPECT_THAT(ScoringError("matthews", three, {"a", "a"}), HasSubstr("'a' is named twice"));
  EXPECT_THAT(ScoringError("pearson", three), HasSubstr("'a' is not a number"));
  EXPECT_THAT(ScoringError("record", three), HasSubstr("example 1 belongs to none"));
  EXPECT_THAT(ScoringError("squad", {{"a", {}, ""}}), HasSubstr("has no target"));
  EXPECT_THAT(ScoringError("bleu", {}), HasSubstr("no examples"));
}

}  // namespace
}  // namespace pentad::metrics
