#include "cli/program.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;

class AbsentTpus : public CliTest {
 protected:
  static Words Check(const char* target) {
    return {"check",    "--json",       "--target",     target,
            "--preset", "t5-1.1-small", "--batch-size", "64"};
  }
};

TEST_F(AbsentTpus, ReduceTheirGradientsOnceAStep) {
  const nlohmann::json found =
      JsonLines(Output(Check("tpu") + Words{"--devices", "4", "--micro-batches", "4", "--dump",
                                            "programs", "--gin.T5Model.num_encoder_layers=2",
                                            "--gin.T5Model.num_decoder_layers=2",
                                            "--gin.PairData.validation_size=0"}))
          .at(0);
  std::vector<std::pair<int, bool>> runs_and_reduces;
  for (const nlohmann::json& program : found["programs"]) {
    const std::string text = Read(program["file"]);
    // The loss is a scalar, and is always reduced.
    runs_and_reduces.emplace_back(
        program["runs_per_step"],
        ::testing::Value(text,
                         ::testing::ContainsRegex("all_reduce[^\n]*-> \\(tensor<512x1024xbf16>")));
  }
  EXPECT_THAT(runs_and_reduces, ElementsAre(std::pair(1, false), std::pair(2, false),
                                            std::pair(1, true), std::pair(1, false)));
}

TEST_F(AbsentTpus, DifferInMemoryAndSpeed) {
  const nlohmann::json small = JsonLines(Output(Check("tpu-v5e"))).at(0),
                       large = JsonLines(Output(Check("tpu-v5p"))).at(0);
  EXPECT_EQ(small["memory"]["device_bytes"], int64_t{16} << 30);
  EXPECT_EQ(large["memory"]["device_bytes"], int64_t{95} << 30);
  EXPECT_NEAR(small["step_seconds"].get<double>() / large["step_seconds"].get<double>(),
              459.0 / 197, 1e-6);
}

TEST_F(AbsentTpus, AreToldOfAFasterMesh) {
  const Words check = Check("tpu") + Words{"--devices", "2", "--gin.T5Model.num_encoder_layers=2",
                                           "--gin.T5Model.num_decoder_layers=2"};
  EXPECT_EQ(JsonLines(Output(check + Words{"--model-parallel", "2"}))
                .at(0)["faster_mesh"]["model_parallel"],
            1);
  EXPECT_FALSE(JsonLines(Output(check)).at(0).contains("faster_mesh"));
}

}  // namespace
}  // namespace pentad::testing
