#include <csignal>
#include <future>
#include <sstream>

#include "cli/program.h"
#include "serve/client.h"
#include "serve/http.h"
#include "support/plugin.h"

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

TEST_F(ServeCommand, RefusesAnEmptyKey) {
  EXPECT_THAT(ErrorOf(Words{"serve", "--port", "0", "--api-key", ""} + model_),
              ::testing::HasSubstr("--api-key is empty"));
}

}  // namespace
}  // namespace pentad::testing
