// Pentad's own client on several processes, through planted/pod_plugin.cc.
#include <numeric>

#include "cli/program.h"
#include "comm/ranks.h"
#include "support/plugin.h"

namespace pentad::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class XlaProcesses : public CliTest {
 protected:
  void SetUp() override { PENTAD_SKIP_WITHOUT_PLUGIN(); }

  // By rank. The plugin numbers the two the other way round, and each has a cache of its own.
  std::vector<Finished> OnTwo(int devices, const Words& job) const {
    const std::string address = "127.0.0.1:" + std::to_string(FreePort());
    std::vector<std::unique_ptr<Program>> processes;
    for (const int rank : {0, 1}) {
      const ScopedVariable pod("PENTAD_POD", fmt::format("{} 2 {}", devices, 1 - rank));
      const ScopedVariable cache("PENTAD_CACHE_DIR", dir_.path() / fmt::format("cache{}", rank));
      processes.push_back(std::make_unique<Program>(
          dir_.path(), job + Words{"--backend", "xla", "--plugin", PENTAD_POD_PLUGIN,
                                   "--coordinator_address=" + address, "--process_count=2",
                                   "--process_index", std::to_string(rank)}));
    }
    std::vector<Finished> ends;
    for (const auto& process : processes) {
      ends.push_back(process->Wait());
      EXPECT_EQ(ends.back().status, 0) << ends.back().err;
    }
    return ends;
  }

  const ScopedVariable real_{"PENTAD_REAL_PLUGIN", CpuPlugin()};
  const ScopedVariable quick_{"XLA_FLAGS", "--xla_backend_optimization_level=0"};
};

TEST_F(XlaProcesses, GetAnAllToAllOverTwelveDevicesInOrder) {
  const std::vector<Finished> ends = OnTwo(12, {"pod-test", "--json"});
  const nlohmann::json report = JsonLines(ends[0].out).at(0);
  std::vector<int> senders(12);
  std::iota(senders.begin(), senders.end(), 0);
  EXPECT_EQ(report["ok"], true) << report["faults"];
  EXPECT_EQ(report["all_to_all"], nlohmann::json(std::vector(12, senders)));
  // The plugin's first process compiles for both.
  EXPECT_THAT(ends[1].err, HasSubstr("compiled for several processes"));
  EXPECT_THAT(ends[0].err, Not(HasSubstr("compiled for several processes")));
}

TEST_F(XlaProcesses, TrainAndTranslateAsOneProcessDoes) {
  const Words common = {"train",
                        "--data",
                        "pairs.tsv",
                        "--batch-size",
                        "16",
                        "--vocab-size",
                        "300",
                        "--steps",
                        "6",
                        "--log-every",
                        "1",
                        "--gin.PairData.validation_size=4",
                        "--gin.TransformerModel.embed_size=32",
                        "--gin.TransformerModel.num_heads=4",
                        "--gin.TransformerModel.dropout_rate=0.1",
                        "--gin.TransformerModel.num_encoder_layers=1",
                        "--gin.TransformerModel.num_decoder_layers=1"};
  Output(common + Words{"--model-dir", "one"});
  OnTwo(4, common + Words{"--model-dir", "two", "--model-parallel", "2", "--zero", "3"});
  const auto expected = JsonLines(Read("one/metrics.jsonl")),
             actual = JsonLines(Read("two/metrics.jsonl"));
  ASSERT_EQ(actual.size(), expected.size());
  int compared = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!expected[i].contains("loss")) continue;
    EXPECT_NEAR(actual[i]["loss"], expected[i]["loss"], 1e-4) << i;
    ++compared;
  }
  EXPECT_GE(compared, 6);

  // Here every layer spans both processes.
  dir_.Write("in.txt", "El gato ve una mesa.\nTengo tres libros rojos.\n");
  const Words infer = {"infer",        "--model", "two",          "--input", "in.txt",
                       "--max-length", "9",       "--batch-size", "2"};
  EXPECT_EQ(OnTwo(4, infer + Words{"--model-parallel", "4"})[0].out, Output(infer));
}

}  // namespace
}  // namespace pentad::testing
