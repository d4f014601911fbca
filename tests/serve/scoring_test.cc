#include "serve/serving.h"

namespace pentad::testing {
namespace {

using nlohmann::json;
using ServeScores = ServingTest;

TEST_F(ServeScores, TokenIdsGiveWhatTheirTextDoes) {
  Start();
  std::vector<int32_t> ids = loaded_.vocabulary->Encode("uno dos");
  const json expected = Complete({{"prompt", "uno dos"}, {"logprobs", 1}})["choices"];
  EXPECT_EQ(Complete({{"prompt", ids}, {"logprobs", 1}})["choices"], expected);
  ids.push_back(loaded_.vocabulary->special().end);
  EXPECT_EQ(Complete({{"prompt", json::array({ids})}, {"logprobs", 1}})["choices"], expected);
  ids.insert(ids.begin(), 16, ids[0]);
  EXPECT_EQ(client_.Post("/v1/completions", {{"prompt", ids}}).Json()["error"]["code"],
            "context_length_exceeded");
}

// As lm-evaluation-harness asks for it.
TEST_F(ServeScores, AnEchoScoresTheTokensAfterTheEndToken) {
  Start();
  std::vector<int32_t> input = loaded_.vocabulary->Encode("uno dos");
  json body = {
      {"prompt", input}, {"echo", true}, {"logprobs", 1}, {"max_tokens", 1}, {"temperature", 0}};
  EXPECT_THAT(client_.Post("/v1/completions", body).body,
              ::testing::HasSubstr("the end token (1)"));
  input.push_back(loaded_.vocabulary->special().end);
  const json written = Complete(
      {{"prompt", "uno dos"}, {"logprobs", 1}})["choices"][0]["logprobs"]["token_logprobs"];
  const auto scores_of = [&](const std::string& output) {
    std::vector<int32_t> ids = loaded_.vocabulary->Encode(output);
    ids.insert(ids.begin(), input.begin(), input.end());
    body["prompt"] = ids;
    const json all = Complete(body)["choices"][0]["logprobs"]["token_logprobs"];
    EXPECT_EQ(all.size(), ids.size() + 1);
    EXPECT_TRUE(all[input.size() - 1].is_null());
    return json(all.begin() + std::ssize(input), all.end());
  };
  EXPECT_EQ(scores_of("one two"), written);
  EXPECT_LT(scores_of("three two")[0].get<double>() + scores_of("three two")[1].get<double>(), -2);
}

TEST_F(ServeScores, EveryGivenTokenIsScoredOrTheRequestIsRefused) {
  served_.decoding.search.steering.forces_end = true;
  Start();
  json body = {{"echo", true}, {"logprobs", 0}, {"max_tokens", 0}};
  const auto reply_to = [&](const std::vector<int>& ids) {
    body["prompt"] = ids;
    return client_.Post("/v1/completions", body);
  };
  const json padded = reply_to({5, 6, 1, 7, 0, 8}).Json();
  EXPECT_EQ(padded["choices"][0]["logprobs"]["tokens"].size(), 6);
  EXPECT_NE(padded["choices"][0]["logprobs"]["tokens"].back(), "</s>");
  EXPECT_EQ(padded["choices"][0]["flags"], json::array());
  EXPECT_EQ(padded["usage"]["prompt_tokens"], 6);
  EXPECT_EQ(padded["usage"]["completion_tokens"], 0);
  EXPECT_EQ(reply_to({5, 6, 1, 7, 1}).status, 200);
  EXPECT_EQ(reply_to({5, 6, 1, 7, 1, 8}).status, 400);
  body["stop"] = "u";
  EXPECT_EQ(reply_to({5, 6, 1, 7}).status, 400);
}

TEST_F(ServeScores, APromptWithNothingToScoreIsAnsweredAsIfItWereAlone) {
  served_.decoding.search.steering.forces_end = true;
  Start();
  const auto last_choice_of = [&](const json& prompts) {
    json choice =
        Complete(
            {{"echo", true}, {"logprobs", 0}, {"max_tokens", 1}, {"prompt", prompts}})["choices"]
            .back();
    choice.erase("index");
    return choice;
  };
  const json plain = {5, 6, 1}, scored = {5, 6, 1, 7, 8};
  EXPECT_EQ(last_choice_of(json::array({scored, plain})), last_choice_of(json::array({plain})));
}

TEST_F(ServeScores, EachOutputOfABeamHasItsOwnLogprobs) {
  served_.decoding.search.length_penalty = 0;
  Start();
  for (const int most : {2, 30}) {
    const json scores =
        client_.Post("/generate", {{"inputs", "uno dos"}, {"n", 4}, {"max_tokens", most}})
            .Json()["results"][0]["scores"];
    const json choices = Complete(
        {{"prompt", "uno dos"}, {"n", 4}, {"max_tokens", most}, {"logprobs", 0}})["choices"];
    ASSERT_EQ(choices.size(), scores.size());
    for (size_t rank = 0; rank < choices.size(); ++rank) {
      double total = 0;
      for (const double one : choices[rank]["logprobs"]["token_logprobs"]) total += one;
      EXPECT_NEAR(total, scores[rank].get<double>(), 1e-5);
    }
  }
}

TEST_F(ServeScores, PenaltiesLowerTheLogitsOfWhatWasWritten) {
  Start();
  const json plain = {{"inputs", "uno uno uno"}, {"temperature", 0}, {"min_length", 24}};
  const auto result = [&](const json& more) {
    json body = plain;
    body.update(more);
    return client_.Post("/generate", body).Json()["results"][0];
  };
  const std::vector<int32_t> tokens =
      loaded_.vocabulary->Encode(result(json::object())["prediction"].get<std::string>());
  double repeats = 0, earlier_uses = 0;
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    const auto uses = static_cast<double>(std::count(tokens.begin(), token, *token));
    repeats += std::min(uses, 1.0);
    earlier_uses += uses;
  }
  ASSERT_GT(earlier_uses, repeats);
  const double divisor = decode::SearchOptions().LengthPenalty(std::ssize(tokens) + 1);
  const auto loss = [&](const char* penalty) {
    return (result(json::object())["score"].get<double>() -
            result({{penalty, 0.001}})["score"].get<double>()) *
           divisor;
  };
  EXPECT_NEAR(loss("presence_penalty"), 0.001 * repeats, 5e-5);
  EXPECT_NEAR(loss("frequency_penalty"), 0.001 * earlier_uses, 5e-5);
}

TEST_F(ServeScores, AChatWithWhatTheModelCannotReadIsRefused) {
  Start();
  for (const json& messages : json::parse(R"([[], "uno", [3], [{"role": "king", "content": "uno"}],
      [{"role": "user"}], [{"role": "assistant", "content": "uno"}],
      [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]])")) {
    EXPECT_EQ(
        client_.Post("/v1/chat/completions", {{"messages", messages}}).Json()["error"]["param"],
        "messages")
        << messages;
  }
}

}  // namespace
}  // namespace pentad::testing
