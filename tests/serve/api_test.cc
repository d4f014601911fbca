#include <future>
#include <map>
#include <set>

#include <sstream>
#include "serve/serving.h"
#include "serve/settled_text.h"
#include "text/unicode.h"
#include "text/vocabularies.h"

namespace pentad::testing {
namespace {

using nlohmann::json;
using ServeApi = ServingTest;

std::vector<std::string> TextsOf(const json& completion) {
  std::vector<std::string> texts;
  for (const json& choice : completion["choices"]) texts.push_back(choice["text"]);
  return texts;
}

TEST_F(ServeApi, CompletesInOpenAisShape) {
  Start();
  const json reply = Complete({{"model", "numbers"}, {"prompt", "uno dos"}});
  EXPECT_EQ(reply["object"], "text_completion");
  EXPECT_EQ(reply["choices"][0]["text"], "one two");
  EXPECT_EQ(reply["choices"][0]["finish_reason"], "stop");
  EXPECT_EQ(reply["usage"]["prompt_tokens"], loaded_.vocabulary->Encode("uno dos").size() + 1);
  EXPECT_EQ(reply["usage"]["completion_tokens"], loaded_.vocabulary->Encode("one two").size() + 1);
  EXPECT_EQ(client_.Metric("generated_tokens_total"), reply["usage"]["completion_tokens"]);
  EXPECT_EQ(client_.Metric("request_seconds_count"), 1);
  EXPECT_EQ(client_.Get("/v1/models").Json()["data"][0]["id"], "numbers");
  EXPECT_EQ(client_.Get("/v1/models/numbers").status, 200);
  EXPECT_EQ(client_.Get("/v1/models/other").status, 404);
}

TEST_F(ServeApi, HonoursEachField) {
  Start();
  EXPECT_EQ(TextsOf(Complete({{"prompt", "uno dos"}, {"echo", true}}))[0], "uno dosone two");
  EXPECT_EQ(TextsOf(Complete({{"prompt", "uno dos"}, {"stop", "e t"}}))[0], "on");
  EXPECT_EQ(TextsOf(Complete({{"prompt", "uno dos"}, {"temperature", 0}}))[0], "one two");
  EXPECT_THAT(TextsOf(Complete({{"prompt", "uno dos"}, {"prefix", "two"}}))[0],
              ::testing::StartsWith("two"));
  EXPECT_GE(Complete({{"prompt", "uno"}, {"min_length", 20}})["usage"]["completion_tokens"], 20);
  const json cut = Complete({{"prompt", "uno dos"}, {"max_tokens", 1}, {"temperature", 0}});
  EXPECT_EQ(cut["choices"][0]["finish_reason"], "length");
  EXPECT_EQ(cut["usage"]["completion_tokens"], 1);
  const auto best = TextsOf(Complete({{"prompt", {"uno dos", "tres uno"}}, {"n", 2}}));
  ASSERT_EQ(best.size(), 4);
  EXPECT_EQ(best[0], "one two");
  EXPECT_NE(best[1], "one two");
  EXPECT_EQ(best[2], "three one");
}

TEST_F(ServeApi, APromptOfSeveralSentencesIsSplitStreamedAndStopped) {
  served_.decoding.text = {.raw = false, .by_sentence = true};
  Start({.max_queue = 8});
  const std::string prompt = " uno dos\n<p>tres uno</p>", whole = " one two\n<p>three one</p>";
  const auto best = TextsOf(Complete({{"prompt", prompt}, {"n", 3}}));
  EXPECT_EQ(best.at(0), whole);
  EXPECT_EQ(std::set(best.begin(), best.end()).size(), 3);
  EXPECT_EQ(TextsOf(Complete({{"prompt", prompt}, {"stop", "ree"}}))[0], " one two\n<p>th");
  EXPECT_EQ(TextsOf(Complete({{"prompt", "{7}"}}))[0], "{7}");
  const int64_t first = Complete({{"prompt", "uno dos"}})["usage"]["completion_tokens"];
  const json cut = Complete({{"prompt", prompt}, {"max_tokens", first}});
  EXPECT_EQ(cut["choices"][0]["text"], " one two");
  EXPECT_EQ(cut["choices"][0]["finish_reason"], "length");

  std::istringstream events(
      client_.Post("/v1/completions", {{"prompt", prompt}, {"stream", true}}).body);
  std::string streamed;
  for (std::string line; std::getline(events, line);) {
    if (line.starts_with("data: {")) streamed += TextsOf(json::parse(line.substr(6)))[0];
  }
  EXPECT_EQ(streamed, whole);
  EXPECT_THAT(
      client_.Post("/generate", {{"inputs", "uno\ndos\ntres\nuno\ndos\ntres\nuno\ndos\ntres"}})
          .body,
      ::testing::HasSubstr("--max-queue"));
}

TEST_F(ServeApi, GivesLabelsWithProbabilities) {
  served_.decoding.text = {.raw = false, .labels = {"three", "one two", "one"}};
  Start();
  const json result = client_.Post("/generate", {{"inputs", "uno dos"}}).Json()["results"][0];
  EXPECT_EQ(result["prediction"], "one two");
  EXPECT_GT(result["probabilities"]["one two"], 0.9);
  EXPECT_THAT(TextsOf(Complete({{"prompt", "dos"}, {"temperature", 50}, {"n", 20}})),
              ::testing::Each(::testing::AnyOf("three", "one two", "one")));
  EXPECT_EQ(client_.Post("/generate", {{"inputs", "uno"}, {"prefix", "two"}}).status, 400);
}

TEST_F(ServeApi, SamplesDependOnTheSeedAlone) {
  Start();
  json body = {{"prompt", "uno dos"}, {"temperature", 5}, {"n", 6}};
  EXPECT_NE(TextsOf(Complete(body)), TextsOf(Complete(body)));
  body["seed"] = 7;
  const std::vector<std::string> samples = TextsOf(Complete(body));
  EXPECT_EQ(std::set(samples.begin(), samples.end()).size(), 6);
  EXPECT_EQ(TextsOf(Complete(body)), samples);
  body["top_k"] = 1;
  EXPECT_THAT(TextsOf(Complete(body)), ::testing::Each("one two"));
  body.update({{"top_k", nullptr}, {"top_p", 1e-6}});
  EXPECT_THAT(TextsOf(Complete(body)), ::testing::Each("one two"));
}

TEST(SettledText, ACharacterOfSeveralTokensComesWhole) {
  // With more characters than room, a vocabulary spells the rest in bytes.
  std::vector<std::string> characters(1000);
  for (size_t i = 0; i < characters.size(); ++i) text::AppendUtf8(0x4e00 + i, characters[i]);
  const std::vector<std::string_view> sentences(characters.begin(), characters.end());
  const auto vocabulary =
      text::LoadSentencePiece(text::TrainSentencePiece(sentences, {.size = 300}), "bytes");
  const std::vector<int32_t> tokens = vocabulary->Encode("é€😀");
  ASSERT_GE(tokens.size(), 9);
  std::set<std::string> shown;
  for (size_t count = 0; count <= tokens.size(); ++count) {
    shown.emplace(serve::SettledPart(vocabulary->Decode(std::span(tokens).first(count)), {}));
  }
  EXPECT_THAT(shown, ::testing::ElementsAre("", "é", "é€", "é€😀"));
}

TEST_F(ServeApi, AStreamJoinsUpToTheWholeReply) {
  Start();
  const json wild = {{"temperature", 50}, {"n", 40}, {"seed", 1}};
  json with_stops = wild;
  with_stops["stop"] = {"e", " t", "os"};
  for (json body :
       {json::object(), json{{"n", 3}, {"echo", true}}, json{{"stop", "tw"}}, wild, with_stops}) {
    body["prompt"] = json::array({"uno dos", "", "tres tres"});
    const json whole = Complete(body);
    body.update({{"stream", true}, {"stream_options", {{"include_usage", true}}}});
    const std::vector<json> events = client_.Post("/v1/completions", body).Events();
    std::map<int, json> joined;
    for (const json& event : events) {
      for (json piece : event["choices"]) {
        json& choice = joined[piece["index"].get<int>()];
        if (!choice.is_null()) {
          EXPECT_TRUE(choice["finish_reason"].is_null());
          piece["text"] = choice["text"].get<std::string>() + piece["text"].get<std::string>();
        }
        choice = piece;
      }
    }
    for (const json& choice : whole["choices"])
      EXPECT_EQ(joined[choice["index"].get<int>()], choice);
    EXPECT_EQ(joined.size(), whole["choices"].size());
    EXPECT_EQ(events.back()["usage"], whole["usage"]);
  }
}

TEST(SettledText, StopsAreHeldBackAndFoundWhateverFollows) {
  const std::vector<std::string> stops = {"abc", "b", "éé"};
  EXPECT_EQ(serve::SettledPart("xa", stops), "x");
  EXPECT_EQ(serve::SettledPart("xé", stops), "x");
  EXPECT_EQ(serve::SettledPart("xay", stops), "xay");
  EXPECT_EQ(serve::FindStop("xab", stops), 2);
  EXPECT_EQ(serve::FindStop("xabc", stops), 2);
  EXPECT_EQ(serve::FindStop("xa", stops), std::nullopt);
}

TEST_F(ServeApi, BlankInputsGiveEmptyOutputs) {
  Start();
  const json inputs = {"uno dos", "", "  ", "dos uno"};
  const std::vector<std::string> expected = {"one two", "", "", "two one"};
  EXPECT_EQ(TextsOf(Complete({{"prompt", inputs}})), expected);
  const json results = client_.Post("/generate", {{"inputs", inputs}}).Json()["results"];
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(results[i]["prediction"], expected[i]);
  EXPECT_EQ(client_.Post("/generate", {{"inputs", json::array()}}).body, R"({"results":[]})");
}

TEST_F(ServeApi, LongInputsAreRefusedOrReportedCut) {
  Start();
  std::string text;
  for (int i = 0; i < 30; ++i) text += "uno ";
  const size_t cut = loaded_.vocabulary->Encode(text).size() + 1 - 16;
  const Reply refused = client_.Post("/v1/completions", {{"prompt", text}});
  EXPECT_EQ(refused.status, 400);
  EXPECT_EQ(refused.Json()["error"]["code"], "context_length_exceeded");
  EXPECT_EQ(Complete({{"prompt", text}, {"truncate", true}})["choices"][0]["input_tokens_cut"],
            cut);
  EXPECT_EQ(client_.Post("/generate", {{"inputs", text}}).Json()["results"][0]["input_tokens_cut"],
            cut);
}

TEST_F(ServeApi, RefusesWhatItCannotHonour) {
  Start();
  const json bad_fields = json::parse(R"({
    "prompt": [1, -2], "max_tokens": 41, "temperature": -1, "top_p": "high", "top_k": 0, "n": 5,
    "stop": [""], "seed": 18446744073709551615, "echo": 1, "stream": "yes", "stream_options": 3,
    "logprobs": 21, "best_of": 2, "suffix": "x", "frequency_penalty": 2.5, "presence_penalty": -3,
    "logit_bias": {"5": 1}, "temprature": 1})");
  for (auto field = bad_fields.begin(); field != bad_fields.end(); ++field) {
    json body = {{"prompt", "uno dos"}};
    body[field.key()] = *field;
    const Reply reply = client_.Post("/v1/completions", body);
    ASSERT_EQ(reply.status, 400) << field.key();
    EXPECT_EQ(reply.Json()["error"]["param"], field.key());
  }
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  for (const std::string& body : std::vector<std::string>{
           "", "{", "[]", "{}", "{\"prompt\": \"\xff\"}", R"({"prompt": "a", "n": 1e999})", deep,
           "{\"prompt\": " + deep + "}", R"({"prompt": "a", "logit_bias": )" + deep + "}"}) {
    const Reply reply = client_.PostText("/v1/completions", body);
    ASSERT_EQ(reply.status, 400) << body.substr(0, 50);
    EXPECT_EQ(reply.Json()["error"]["type"], "invalid_request_error");
  }
  EXPECT_EQ(client_.Post("/v1/completions", {{"prompt", "a"}, {"model", "gpt"}}).status, 404);
  EXPECT_EQ(client_.Post("/v1/embeddings", json::object()).status, 404);
  EXPECT_EQ(client_.Get("/generate").status, 405);
  Complete(json::parse(R"({"prompt": "uno", "logprobs": null, "best_of": 1, "suffix": null,
    "frequency_penalty": 0.0, "presence_penalty": 0, "logit_bias": {}, "user": "me"})"));
}

TEST_F(ServeApi, RequestsAtOnceGetWhatEachWouldAlone) {
  Listen();
  std::vector<json> bodies;
  std::vector<std::future<json>> replies;
  for (int i = 0; i < 24; ++i) {
    json body = {{"prompt", i % 2 == 0 ? "uno tres" : "dos uno uno"}, {"seed", i}};
    if (i % 3 > 0) body["temperature"] = 3 * (i % 3 - 1);
    if (i % 4 == 1) body["top_k"] = 1 + i;
    if (i % 5 == 1) body["repetition_penalty"] = 1.5;
    if (i % 7 == 1) body["logprobs"] = 2;
    bodies.push_back(body);
    replies.push_back(std::async(std::launch::async, [this, body] { return Complete(body); }));
  }
  EXPECT_TRUE(AwaitMetric("open_requests", 24));
  Decode();
  for (const std::future<json>& reply : replies) reply.wait();
  const double steps_together = client_.Metric("steps_total");
  for (size_t i = 0; i < bodies.size(); ++i) {
    EXPECT_EQ(replies[i].get()["choices"], Complete(bodies[i])["choices"]);
  }
  EXPECT_LT(3 * steps_together, client_.Metric("steps_total") - steps_together);
}

}  // namespace
}  // namespace pentad::testing
