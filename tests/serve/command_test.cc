#include <csignal>
#include <future>
#include <sstream>

#include <cmath>
#include <set>
#include "cli/program.h"
#include "serve/client.h"
#include "serve/http.h"
#include "support/plugin.h"
#include "support/waiting.h"

namespace pentad::testing {
namespace {

class ServeCommand : public CliTest {
 protected:
  // Serves with these flags, and checks each reply against infer's with the same.
  void ExpectRepliesOfInfer(const Words& flags, int signal, int status) const {
    const Words inputs = {"uno dos", "", "tres tres uno", "dos", "<b>€</b> uno dos tres uno dos"};
    std::string lines;
    for (const std::string& input : inputs) lines += input + '\n';
    const auto expected = JsonLines(Output(Words{"infer", "--json"} + model_ + flags, lines));

    const Client client = {serve::HttpServer({"127.0.0.1", 0, 1, 1}, {}).port(), "key"};
    const std::string port = std::to_string(client.port);
    Program server(dir_.path(),
                   Words{"serve", "--port", port, "--api-key", "key"} + model_ + flags);
    ASSERT_TRUE(Eventually([&] { return client.Get("/health").status == 200; }));
    EXPECT_EQ(Client{client.port}.Get("/v1/models").status, 401);
    const nlohmann::json results = client.Post("/generate", {{"inputs", inputs}}).Json()["results"];
    ASSERT_EQ(results.size(), inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const char* key : {"prediction", "input_tokens_cut", "hit_length_limit"}) {
        EXPECT_EQ(results[i][key], expected[i][key]) << inputs[i];
      }
      EXPECT_NEAR(results[i]["score"].get<double>(), expected[i]["score"].get<double>(), 1e-4);
    }
    const nlohmann::json greedy = {{"inputs", "uno dos"}, {"temperature", 0}};
    EXPECT_EQ(client.Post("/generate", greedy).status, 200);
    server.Signal(signal);
    const Finished finished = server.Wait();
    EXPECT_EQ(finished.status, status) << finished.err;
    EXPECT_EQ(finished.out, "http://127.0.0.1:" + port + '\n');
  }

  const Words model_ = {"--model",
                        SourceFile("tests/golden/model_format_1").string(),
                        "--max-source-length",
                        "8",
                        "--max-length",
                        "12"};
};

TEST_F(ServeCommand, RepliesAsInferDoes) { ExpectRepliesOfInfer({}, SIGTERM, 0); }

TEST_F(ServeCommand, TakesInfersFlags) {
  ExpectRepliesOfInfer({"--template", "dos {text}", "--temperature", "3", "--seed", "5"}, SIGINT,
                       130);
  ExpectRepliesOfInfer({"--quantize", "int8", "--beam", "2"}, SIGTERM, 0);
}

TEST_F(ServeCommand, RunsOnXla) {
  PENTAD_SKIP_WITHOUT_PLUGIN();
  const Words xla = {"--backend", "xla", "--plugin", CpuPlugin().string()};
  ExpectRepliesOfInfer(xla, SIGTERM, 0);
  EXPECT_THAT(ErrorOf(Words{"serve", "--port", "0", "--devices", "2"} + model_ + xla),
              ::testing::HasSubstr("one copy of the model"));
}

class ServeAdapters : public ServeCommand {
 protected:
  // One adapter that swaps the words for 1 and 2, and one of another rank with a template.
  void ExpectEachRequestGetsItsAdapter(const Words& backend) const {
    dir_.Write("swapped.tsv",
               "text\ttarget\nuno\ttwo\ndos\tone\nuno dos\ttwo one\ndos uno\tone two\n");
    const Words train = {
        "train",   "--init", model_[1],         "--data", "swapped.tsv",
        "--steps", "30",     "--learning-rate", "0.02",   "--gin.PairData.validation_size=0"};
    Output(train + Words{"--model-dir", "first", "--lora", "4"});
    Output(train + Words{"--model-dir", "second", "--lora", "2", "--lora-targets", "key,wo",
                         "--template", "tres {text}"});

    const Client client = {serve::HttpServer({"127.0.0.1", 0, 1, 1}, {}).port()};
    const Program server(dir_.path(),
                         Words{"serve", "--port", std::to_string(client.port), "--name", "plain",
                               "--adapter", "first", "--adapter", "other=second"} +
                             model_ + backend);
    ASSERT_TRUE(Eventually([&] { return client.Get("/health").status == 200; }));
    EXPECT_EQ(client.Get("/v1/models").Json()["data"][2]["id"], "other");
    EXPECT_EQ(client.Post("/generate", {{"inputs", "uno"}, {"model", "second"}}).status, 404);
    EXPECT_EQ(
        client.Post("/v1/completions", {{"prompt", "uno"}, {"model", "other"}}).Json()["model"],
        "other");

    const std::map<std::string, Words> merged = {
        {"plain", {}}, {"first", {"--adapter", "first"}}, {"other", {"--adapter", "second"}}};
    std::map<std::string, std::future<Reply>> replies;
    for (const auto& [name, flags] : merged) {
      replies[name] = std::async([&client, name = name] {
        return client.Post("/generate", {{"inputs", Words(40, "uno dos")}, {"model", name}});
      });
    }
    std::set<double> scores;
    for (const auto& [name, flags] : merged) {
      const auto expected =
          JsonLines(Output(Words{"infer", "--json"} + model_ + flags, "uno dos\n")).at(0);
      const nlohmann::json results = replies[name].get().Json()["results"];
      ASSERT_EQ(results.size(), 40);
      for (const nlohmann::json& result : results) {
        EXPECT_EQ(result["prediction"], expected["prediction"]) << name;
        EXPECT_NEAR(result["score"].get<double>(), expected["score"].get<double>(), 1e-3) << name;
      }
      scores.insert(std::round(expected["score"].get<double>() * 100));
    }
    EXPECT_EQ(scores.size(), merged.size());
  }
};

TEST_F(ServeAdapters, OnCpu) {
  ExpectEachRequestGetsItsAdapter({});
  EXPECT_THAT(
      ErrorOf(Words{"serve", "--port", "0", "--adapter", "first", "--adapter", "first=second"} +
              model_),
      ::testing::HasSubstr("two models are called 'first'"));
}

TEST_F(ServeAdapters, EachHasTheLimitsThatItWasTrainedWith) {
  dir_.Write("few.tsv", "uno\tone\ndos\ttwo\n");
  Output({"train", "--init", model_[1], "--data", "few.tsv", "--steps", "1", "--model-dir", "long",
          "--lora", "2", "--gin.PairData.validation_size=0", "--gin.PairData.max_source_length=600",
          "--gin.PairData.max_target_length=700"});
  const Client client = {serve::HttpServer({"127.0.0.1", 0, 1, 1}, {}).port()};
  const Program server(dir_.path(), Words{"serve", "--port", std::to_string(client.port), "--name",
                                          "plain", "--adapter", "long", "--model", model_[1]});
  ASSERT_TRUE(Eventually([&] { return client.Get("/health").status == 200; }));
  std::string prompt;
  for (int word = 0; word < 550; ++word) prompt += "uno ";
  for (const auto& [name, status] : {std::pair("long", 200), std::pair("plain", 400)}) {
    const auto post = [&, name = name](const std::string& text, int most) {
      return client.Post("/v1/completions",
                         {{"prompt", text}, {"model", name}, {"max_tokens", most}});
    };
    EXPECT_EQ(post(prompt, 2).status, status) << name;
    EXPECT_EQ(post("uno", 700).status, status) << name;
  }
}

TEST_F(ServeAdapters, OnXla) {
  PENTAD_SKIP_WITHOUT_PLUGIN();
  ExpectEachRequestGetsItsAdapter({"--backend", "xla", "--plugin", CpuPlugin().string()});
}

TEST_F(ServeCommand, RefusesAnEmptyKey) {
  EXPECT_THAT(ErrorOf(Words{"serve", "--port", "0", "--api-key", ""} + model_),
              ::testing::HasSubstr("--api-key is empty"));
}

}  // namespace
}  // namespace pentad::testing
