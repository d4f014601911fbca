// The real CUDA compiler takes every kind of program, for GPUs that are not here.
#include "cli/program.h"
#include "comm/ranks.h"
#include "support/families.h"
#include "support/plugin.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class AnAbsentH100 : public CliTest {
 protected:
  void SetUp() override {
    if (CudaPlugin().empty())
      GTEST_SKIP() << "XLA's CUDA plugin is absent; ./run test installs it on Linux";
  }

  static Words Tiny(const std::string& architecture, const std::string& model) {
    Words words = {"--gin.TrainingRun.architecture='" + architecture + "'", "--vocab-size", "512"};
    for (const char* setting : {"embed_size=64", "num_heads=2", "mlp_size=128",
                                "num_encoder_layers=1", "num_decoder_layers=1"})
      words.push_back(fmt::format("--gin.{}.{}", model, setting));
    return words;
  }
  static Words NoValidation() { return {"--gin.PairData.validation_size=0"}; }

  // The plugin is found as a user's would be.
  nlohmann::json Checked(const Words& flags) const {
    const ScopedVariable packages("VIRTUAL_ENV", SourceFile(".venv-xla"));
    nlohmann::json found =
        JsonLines(
            Output(Words{"check", "--target", "gpu", "--json", "--dump", "programs", "--batch-size",
                         "16", "--max-source-length", "32", "--max-target-length", "16"} +
                   flags))
            .at(0);
    EXPECT_EQ(found["ok"], true) << found["faults"];
    EXPECT_EQ(found["precision"], "bf16");
    EXPECT_GT(found["compiled"]["kernels"], 20);
    // A step at least reads its weights, and holds them.
    EXPECT_GT(found["compiled"]["bytes_moved"], found["memory"]["weight_bytes"]);
    EXPECT_GT(found["compiled"]["memory_bytes"], found["memory"]["weight_bytes"]);
    return found;
  }

  static Words NamesOfPrograms(const nlohmann::json& found) {
    Words names;
    for (const nlohmann::json& program : found["programs"]) names.push_back(program["name"]);
    return names;
  }
};

TEST_F(AnAbsentH100, CompilesT5WithDropoutAndItsValidation) {
  const nlohmann::json found =
      Checked(Tiny("t5", "T5Model") + Words{"--gin.T5Model.dropout_rate=0.1", "--steps", "1000"});
  EXPECT_THAT(NamesOfPrograms(found),
              ElementsAre("gradients", "update", "scoring", "encoding", "decoding"));
  EXPECT_DOUBLE_EQ(found["run_seconds"], 1000 * found["step_seconds"].get<double>());
  EXPECT_THAT(Read(found["programs"][0]["file"]), HasSubstr("attention_key_gradient"));
  // A step reads each cache once, and copies none.
  const nlohmann::json& decoding = found["programs"][4];
  EXPECT_THAT(Read(decoding["file"]), HasSubstr("cached_attention"));
  EXPECT_LT(decoding["temporary_bytes"], decoding["variable_bytes"]);
}

TEST_F(AnAbsentH100, CompilesExpertsOnTwoHostsWithModelParallelismAndZeroThree) {
  const nlohmann::json found =
      Checked(Tiny("transformer", "TransformerModel") + NoValidation() +
              Words{"--gin.TransformerModel.dropout_rate=0", "--gin.TransformerModel.num_experts=4",
                    "--gin.TransformerModel.expert_period=1", "--devices", "8",
                    "--devices-per-host", "4", "--model-parallel", "2", "--zero", "3"});
  EXPECT_EQ(found["mesh"], nlohmann::json({{"data", 4}, {"model_parallel", 2}, {"zero", 3}}));
  EXPECT_THAT(Read(found["programs"][0]["file"]),
              AllOf(HasSubstr("grouped_dot"), HasSubstr("grouped_outer"), HasSubstr("all_gather")));
}

TEST_F(AnAbsentH100, CompilesBartWithLoraAndItsValidation) {
  CopyGoldenModel("bart", dir_.path() / "bart");
  EXPECT_EQ(NamesOfPrograms(Checked({"--init", "bart", "--lora", "4"})).back(), "decoding");
}

TEST_F(AnAbsentH100, CompilesT5GemmaAndItsValidation) {
  CopyGoldenModel("t5gemma", dir_.path() / "t5gemma");
  EXPECT_EQ(NamesOfPrograms(Checked({"--init", "t5gemma"})).back(), "decoding");
}

}  // namespace
}  // namespace pentad::testing
