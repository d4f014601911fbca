#include "decode/steering.h"

#include <gmock/gmock.h>

#include <cmath>

namespace pentad::decode {
namespace {

using ::testing::ElementsAre;

// The ids are padding, the end, the unknown token and three words, of which 3 is the likeliest.
std::vector<Hypothesis> SteeredOutputs(const SearchOptions& options,
                                       const std::vector<int32_t>& prefix = {}) {
  const std::vector<float> chances = {0.001F, 0.1F, 0.25F, 0.3F, 0.2F, 0.149F};
  const auto search = MakeSearch(options, 6, 0, {}, std::ssize(prefix));
  const Steerer steerer(options, {}, prefix, 6);
  Steerer::Room room;
  while (!search->done()) {
    std::vector<float> scores;
    for (size_t row = 0; row < search->live().size(); ++row) {
      for (const float chance : chances) scores.push_back(std::log(chance));
    }
    const std::vector<float> sums(search->live().size());
    search->Advance(steerer.Steer({6, {}, scores, sums}, search->live(), room));
  }
  return search->results();
}

std::vector<int32_t> Steered(const Steering& steering, const std::vector<int32_t>& prefix = {}) {
  return SteeredOutputs({.steering = steering}, prefix).at(0).tokens;
}

TEST(Steering, EachRuleHolds) {
  EXPECT_THAT(Steered({}), ElementsAre(3, 3, 3, 3, 3, 3));
  EXPECT_THAT(Steered({}, {5, 4}), ElementsAre(5, 4, 3, 3, 3, 3));
  EXPECT_THAT(Steered({.forces_end = true}), ElementsAre(3, 3, 3, 3, 3));
  EXPECT_THAT(Steered({.min_length = 3, .other_ends = {3}}), ElementsAre(2, 2));
  EXPECT_THAT(Steered({.no_repeat_ngram = 1}), ElementsAre(3, 2, 4, 5));
  EXPECT_THAT(Steered({.no_repeat_ngram = 2}), ElementsAre(3, 3, 2, 3, 4, 3));
  EXPECT_THAT(Steered({.repetition_penalty = 1.4}), ElementsAre(3, 2, 4, 3, 3, 3));
  EXPECT_THAT(Steered({.banned = {{2}, {3, 3}}}), ElementsAre(3, 4, 3, 4, 3, 4));
  EXPECT_THAT(Steered({.banned = {{2}}, .vocabulary_size = 3}), ElementsAre());
  EXPECT_THAT(
      Steered({.no_repeat_ngram = 1, .min_length = 3, .banned = {{2}}, .vocabulary_size = 4}),
      ElementsAre(3));
}

TEST(Steering, ABeamOfLabelsScoresEachExactly) {
  const auto outputs =
      SteeredOutputs({.beam = 3, .length_penalty = 0, .steering = {.labels = {{5}, {3, 4}, {3}}}});
  ASSERT_EQ(outputs.size(), 3);
  EXPECT_THAT(outputs[2].tokens, ElementsAre(3, 4));
  EXPECT_NEAR(std::exp(outputs[0].score), 0.3 * 0.1, 1e-6);
  EXPECT_NEAR(std::exp(outputs[1].score), 0.149 * 0.1, 1e-6);
  EXPECT_NEAR(std::exp(outputs[2].score), 0.3 * 0.2 * 0.1, 1e-6);
}

TEST(Steering, SamplesKeepToTheRules) {
  for (const Hypothesis& sample : SteeredOutputs({.beam = 200,
                                  .method = SearchOptions::Method::kSample,
                                  .steering = {.min_length = 4, .banned = {{2}}}})) {
    EXPECT_GE(sample.tokens.size(), 3);
    EXPECT_THAT(sample.tokens, ::testing::Not(::testing::Contains(2)));
  }
}

}  // namespace
}  // namespace pentad::decode
