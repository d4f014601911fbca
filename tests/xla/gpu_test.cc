// These need an NVIDIA GPU, and the CUDA plugin in the active Python environment.
#include "backends/catalogue.h"
#include "backends/reference/reference_backend.h"
#include "backends/xla/xla_devices.h"
#include "base/files.h"
#include "cli/program.h"
#include "comm/ranks.h"
#include "runtime/mesh_backend.h"
#include "support/families.h"
#include "support/tensors.h"

namespace pentad::testing {
namespace {

class OnAGpu : public CliTest {
 protected:
  void SetUp() override {
    if (!IsPresent("/dev/nvidiactl")) GTEST_SKIP() << "this machine has no NVIDIA GPU";
    if (std::ranges::count(xla::InstalledPlugins(), "cuda", &xla::PluginFile::platform) == 0)
      GTEST_SKIP() << "the CUDA plugin is absent: " << xla::InstallCommand("cuda");
  }

  static std::shared_ptr<xla::XlaDevices> OpenGpu(xla::Precision precision) {
    return xla::XlaDevices::Open(
        {.plugin = xla::ChoosePlugin("cuda"), .devices = 1, .precision = precision});
  }
  static Words OnGpu(const char* precision) {
    return {"--backend", "xla", "--plugin", "cuda", "--devices", "1", "--precision", precision};
  }

  void ExpectSameLosses(const std::string& actual_run, const std::string& expected_run,
                        double share) const {
    const auto expected = JsonLines(Read(expected_run + "/metrics.jsonl")),
               actual = JsonLines(Read(actual_run + "/metrics.jsonl"));
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      const double loss = expected[i]["loss"];
      EXPECT_NEAR(actual[i]["loss"], loss, share * loss) << actual_run << ", step " << i + 1;
    }
  }

  // The test and the programs that it starts share the GPU.
  const ScopedVariable memory_{"XLA_PYTHON_CLIENT_PREALLOCATE", "false"};
  const ScopedVariable cache_{"PENTAD_CACHE_DIR", dir_.path() / "cache"};
};

TEST_F(OnAGpu, EveryOpGivesTheReferencesResults) {
  const auto backend = MakeMeshBackend(OpenGpu(xla::Precision::kF32), {});
  for (const OpCase& op_case : Catalogue()) {
    CaseBuilder b(DType::kF32);
    BuildCase(op_case, b);
    const TensorMap actual = RunOnce(*backend, b);
    for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b))
      EXPECT_TRUE(Agrees(actual.at(name), tensor, 3e-5)) << op_case.name << ": " << name;
  }
}

TEST_F(OnAGpu, TheFusedKernelsGiveTheReferencesResults) {
  const auto devices = OpenGpu(xla::Precision::kBf16);
  ASSERT_TRUE(devices->fuses_attention());
  const auto backend = MakeMeshBackend(devices, {});
  for (const OpCase& op_case : Catalogue()) {
    if (op_case.name.find("Attention") == std::string::npos && op_case.name != "RoutedDot")
      continue;
    CaseBuilder b(DType::kF32);
    BuildCase(op_case, b);
    const TensorMap actual = RunOnce(*backend, b);
    for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b)) {
      // The objective is a sum of terms that cancel, so its own size is no scale for its error.
      if (name == "objective") continue;
      EXPECT_LT(Distance(actual.at(name), tensor), 0.02 * NormOf(tensor))
          << op_case.name << ": " << name;
    }
  }
}

class AFamilyOnAGpu : public OnAGpu, public ::testing::WithParamInterface<std::string> {};

TEST_P(AFamilyOnAGpu, IsTunedAndDecodedAsOnTheCpu) {
  const std::string& family = GetParam();
  CopyGoldenModel(family, dir_.path() / family);
  dir_.Write("two.tsv",
             "The red cat sees the bridge.\tDie rote Katze.\nZoe writes.\tSie schreibt heute.\n");
  const Words train =
      Words{"train",   "--init", family,        "--data", "two.tsv",
            "--steps", "4",      "--log-every", "1",      "--gin.PairData.validation_size=0"} +
      LanguageFlagsOf(family);
  Output(train + Words{"--model-dir", "cpu"});
  Output(train + Words{"--model-dir", "f32"} + OnGpu("f32"));
  Output(train + Words{"--model-dir", "bf16"} + OnGpu("bf16"));
  ExpectSameLosses("f32", "cpu", 1e-4);
  ExpectSameLosses("bf16", "cpu", 0.02);

  const std::string lines = "The red cat sees the bridge.\nZoe writes.\n";
  const Words infer =
      Words{"infer", "--model", "f32", "--batch-size", "2"} + LanguageFlagsOf(family);
  EXPECT_EQ(Output(infer + OnGpu("f32"), lines), Output(infer, lines));
}

INSTANTIATE_TEST_SUITE_P(Each, AFamilyOnAGpu,
                         ::testing::Values("bart", "marian", "nllb", "madlad", "t5gemma"));

}  // namespace
}  // namespace pentad::testing
