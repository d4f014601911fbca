#include <csignal>
#include <future>
#include <list>
#include <sstream>

#include <cmath>
#include <set>
#include "base/files.h"
#include "cli/program.h"
#include "comm/control/socket.h"
#include "serve/client.h"
#include "serve/raw_client.h"
#include "support/plugin.h"
#include "support/waiting.h"

namespace pentad::testing {
namespace {

int UnusedPort() { return comm::Socket::Listen("127.0.0.1", 0).port(); }

class ServeCommand : public CliTest {
 protected:
  // Serves with these flags, and checks each reply against infer's with the same.
  void ExpectRepliesOfInfer(const Words& flags, int signal, int status) const {
    const Words inputs = {"uno dos", "", "tres tres uno", "dos", "<b>€</b> uno dos tres uno dos"};
    std::string lines;
    for (const std::string& input : inputs) lines += input + '\n';
    const auto expected = JsonLines(Output(Words{"infer", "--json"} + model_ + flags, lines));

    const Client client = {UnusedPort(), "key"};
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

  // Serves on `client_`'s port from a shell, which first runs `preparation`.
  std::unique_ptr<Program> ServeAfter(const std::string& preparation,
                                      const Words& flags = {}) const {
    auto server = std::make_unique<Program>(
        dir_.path(),
        Words{"launch", "-n", "1", "--", "bash", "-c", preparation + R"(; exec "$0" "$@")",
              PENTAD_PROGRAM, "serve", "--threads", "2", "--port", std::to_string(client_.port)} +
            model_ + flags);
    EXPECT_TRUE(Eventually([&] { return client_.Get("/health").status == 200; }));
    return server;
  }

  const Client client_ = {UnusedPort()};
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
  // Training an adapter marks its base, so that is a copy.
  ServeAdapters() {
    std::filesystem::copy(model_[1], dir_.path() / "base",
                          std::filesystem::copy_options::recursive);
  }

  // One adapter that writes braces, and one of another rank with a template. Each gives the same id
  // to a token of its own.
  void ExpectEachRequestGetsItsAdapter(const Words& backend) const {
    dir_.Write("swapped.tsv",
               "text\ttarget\nuno\ttwo\ndos\tone\nuno dos\ttwo one\ndos uno\tone two\n");
    dir_.Write("marked.tsv", "text\ttarget\nuno\t{\ndos\t{ {\nuno dos\t{ one\n");
    const Words train = {"train", "--init",          "base", "--steps",
                         "30",    "--learning-rate", "0.02", "--gin.PairData.validation_size=0"};
    Output(train + Words{"--model-dir", "first", "--lora", "4", "--data", "marked.tsv"});
    Output(train + Words{"--model-dir", "second", "--lora", "2", "--lora-targets", "key,wo",
                         "--template", "tres {text} ¶", "--data", "swapped.tsv"});

    const Client client = {UnusedPort()};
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

TEST_F(ServeAdapters, EachHasTheLabelsThatItWasTrainedWith) {
  dir_.Write("few.tsv", "uno\t0\ndos\t1\n");
  Output({"train", "--init", "base", "--data", "few.tsv", "--steps", "1", "--model-dir", "judge",
          "--lora", "2", "--labels", "no,si", "--gin.PairData.validation_size=0"});
  const Client client = {UnusedPort()};
  const Program server(dir_.path(), Words{"serve", "--port", std::to_string(client.port), "--name",
                                          "plain", "--adapter", "judge", "--model", model_[1]});
  ASSERT_TRUE(Eventually([&] { return client.Get("/health").status == 200; }));
  for (const auto& [name, has_labels] : {std::pair("judge", true), std::pair("plain", false)}) {
    const Reply reply =
        client.Post("/generate", {{"inputs", "uno"}, {"model", name}, {"max_tokens", 9}});
    EXPECT_EQ(reply.Json().at("results").at(0).contains("probabilities"), has_labels) << name;
  }
}

TEST_F(ServeAdapters, OnXla) {
  PENTAD_SKIP_WITHOUT_PLUGIN();
  ExpectEachRequestGetsItsAdapter({"--backend", "xla", "--plugin", CpuPlugin().string()});
}

TEST_F(ServeCommand, ServesAndStopsUnderAnyLimitsAmongSlowClients) {
  Words preparations = {"ulimit -s hard", "ulimit -n 48"};
  // The sanitizers need addresses and descriptors of their own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // Descriptors that the server does not know of.
  preparations.emplace_back(
      R"x(ulimit -n 128; for n in {10..99}; do eval "exec $n</dev/null"; done)x");
#ifdef __linux__
  preparations.emplace_back("ulimit -v 2000000");
#endif
#endif
  for (const std::string& preparation : preparations) {
    SCOPED_TRACE(preparation);
    const std::unique_ptr<Program> server = ServeAfter(preparation);
    std::list<RawClient> slow;
    for (int count = 0; count < 100; ++count)
      slow.emplace_back(client_.port, "GET / HTTP/1.1\r\na");
    EXPECT_EQ(client_.PostText('/' + std::string(4000, 'a'), "{}").status, 414);
    EXPECT_EQ(client_.Post("/generate", {{"inputs", "uno dos"}}).Json()["results"][0]["prediction"],
              "one two");
    server->Signal(SIGTERM);
    EXPECT_EQ(server->Wait().status, 0);
  }
}

TEST_F(ServeCommand, HidesItsKeyFromOtherUsers) {
#ifndef __GLIBC__
  GTEST_SKIP() << "it reads Linux's list of processes";
#endif
  for (const Words& key : {Words{"--api-key", "sesame"}, Words{"--api-key=sesame"}}) {
    const std::unique_ptr<Program> server = ServeAfter("echo -n $$ >pid", key);
    EXPECT_THAT(ReadFile("/proc/" + Read("pid") + "/cmdline"),
                ::testing::AllOf(::testing::HasSubstr("--api-key"),
                                 ::testing::Not(::testing::HasSubstr("sesame"))));
    EXPECT_EQ(Client({client_.port, "sesame"}).Get("/v1/models").status, 200);
  }
}

TEST_F(ServeCommand, LetsInTheOriginsThatItIsGiven) {
  const auto server = ServeAfter(
      "true", {"--allow-origin", "http://a.example", "--allow-origin", "http://b.example"});
  for (const auto& [name, status] : {std::pair("a", 200), {"b", 200}, {"c", 403}}) {
    const std::string request =
        fmt::format("GET /v1/models HTTP/1.1\r\nOrigin: http://{}.example\r\n\r\n", name);
    EXPECT_EQ(RawClient(client_.port, request).Status(), status) << name;
  }
}

TEST_F(ServeCommand, NeedsAKeyOffLoopbackBeforeItLoadsTheModel) {
  EXPECT_THAT(ErrorOf({"serve", "--host", "0.0.0.0", "--model", "./absent"}),
              ::testing::HasSubstr("Set PENTAD_API_KEY"));
}

TEST_F(ServeCommand, RefusesAnEmptyKey) {
  EXPECT_THAT(ErrorOf(Words{"serve", "--port", "0", "--api-key", ""} + model_),
              ::testing::HasSubstr("--api-key is empty"));
}

}  // namespace
}  // namespace pentad::testing
