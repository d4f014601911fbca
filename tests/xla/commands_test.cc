#include <cstdlib>

#include "cli/program.h"
#include "comm/ranks.h"
#include "support/checkpoints.h"
#include "support/families.h"
#include "support/plugin.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class XlaCommands : public CliTest {
 protected:
  void SetUp() override { PENTAD_SKIP_WITHOUT_PLUGIN(); }

  static Words Small(const char* command) {
    return {command,
            "--data",
            "pairs.tsv",
            "--batch-size",
            "16",
            "--vocab-size",
            "300",
            "--gin.TransformerModel.embed_size=32",
            "--gin.TransformerModel.dropout_rate=0.1",
            "--gin.TransformerModel.num_encoder_layers=1",
            "--gin.TransformerModel.num_decoder_layers=1"};
  }
  static Words Training(const std::string& folder) {
    return Small("train") + Words{"--model-dir",
                                  folder,
                                  "--steps",
                                  "50",
                                  "--log-every",
                                  "1",
                                  "--gin.PairData.validation_size=0"};
  }
  static Words OnXla() { return {"--backend", "xla", "--plugin", CpuPlugin()}; }
  static Words OnPlanted() { return {"--backend", "xla", "--plugin", PENTAD_PLANTED_PLUGIN}; }

  // Under this name it is asked for --devices.
  std::string PlantedAsCpu() const {
    std::filesystem::copy_file(PENTAD_PLANTED_PLUGIN, dir_.path() / "cpu.so");
    return "./cpu.so";
  }

  Finished Planting(const std::string& plant, const Words& arguments) const {
    const ScopedVariable planted("PENTAD_PLANT", plant);
    return Run(arguments);
  }

  const ScopedVariable cache_{"PENTAD_CACHE_DIR", dir_.path() / "cache"};
  const ScopedVariable real_{"PENTAD_REAL_PLUGIN", CpuPlugin()};
};

TEST_F(XlaCommands, TrainAsCpuDoesAndSwapCheckpointsWithIt) {
  Output(Training("cpu"));
  Output(Training("mixed") + OnXla() + Words{"--stop-after", "20", "--dump", "dumped"});
  Output(Training("mixed") + Words{"--stop-after", "30"});
  Output(Training("mixed") + OnXla());
  const auto expected = JsonLines(Read("cpu/metrics.jsonl")),
             actual = JsonLines(Read("mixed/metrics.jsonl"));
  ASSERT_EQ(actual.size(), 50);
  for (size_t i = 0; i < actual.size(); ++i)
    EXPECT_NEAR(actual[i]["loss"], expected[i]["loss"], 1e-3) << i;
  EXPECT_THAT(Read("dumped/program_000.mlir"), HasSubstr("loc(\"encoder/layers_0/mlp/wi/Dot#"));

  const std::string lines = "El gato ve una mesa.\n\nTengo tres libros rojos.\n";
  const Words infer = {"infer", "--model", "mixed", "--max-length", "12", "--batch-size", "2"};
  EXPECT_EQ(Output(infer + OnXla(), lines), Output(infer, lines));
}

TEST_F(XlaCommands, TuneAndRunEachFamilyOnAMeshAsCpuDoes) {
  const ScopedVariable quick("XLA_FLAGS", "--xla_backend_optimization_level=0");
  const std::string lines = "The red cat sees the bridge.\nZoe writes.\n";
  dir_.Write("two.tsv",
             "The red cat sees the bridge.\tDie rote Katze.\nZoe writes.\tSie schreibt heute.\n");
  const Words mesh = OnXla() + Words{"--devices", "2", "--model-parallel", "2"};
  for (const std::string family : {"bart", "marian", "nllb", "t5gemma"}) {
    CopyGoldenModel(family, dir_.path() / family);
    const Words train =
        Words{"train",   "--init", family,        "--data", "two.tsv",
              "--steps", "4",      "--log-every", "1",      "--gin.PairData.validation_size=0"} +
        LanguageFlagsOf(family);
    Output(train + Words{"--model-dir", family + "-cpu"});
    Output(train + Words{"--model-dir", family + "-xla"} + mesh);
    const auto expected = JsonLines(Read(family + "-cpu/metrics.jsonl")),
               actual = JsonLines(Read(family + "-xla/metrics.jsonl"));
    ASSERT_EQ(actual.size(), 4);
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_NEAR(actual[i]["loss"], expected[i]["loss"], 1e-4) << family;
    const Words infer =
        Words{"infer", "--model", family, "--batch-size", "2"} + LanguageFlagsOf(family);
    EXPECT_EQ(Output(infer + mesh, lines), Output(infer, lines)) << family;
  }
}

TEST_F(XlaCommands, GrowACacheInBf16AndCompileOnceForAllShards) {
  Output(Training("m") + Words{"--stop-after", "1"});
  std::string line;
  for (int i = 0; i < 400; ++i) line += "gato ";
  const Finished finished =
      Planting("counts", Words{"infer", "--model", "m", "--raw", "--input",
                               dir_.Write("long.txt", line + "\n" + line + "\n"), "--max-length",
                               "4", "--batch-size", "1", "--devices", "2", "--precision", "bf16",
                               "--plugin", PlantedAsCpu(), "--backend", "xla"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  const std::string first = finished.out.substr(0, finished.out.find('\n') + 1);
  EXPECT_EQ(finished.out, first + first);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("compiled a step"),
                                  Not(ContainsRegex("compiled a step.*compiled a step"))));
}

TEST_F(XlaCommands, NameBothVersionsOfAWrongPlugin) {
  for (const auto& [plant, version] :
       {std::pair{"old", "PJRT API 0.40"}, {"new", "PJRT API 1.2"}}) {
    const Finished finished = Planting(plant, Training("m") + OnPlanted());
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, AllOf(HasSubstr(version), HasSubstr("speaks 0.81")));
  }
  EXPECT_THAT(ErrorOf(Training("m") + Words{"--backend", "xla", "--plugin", "pairs.tsv"}),
              HasSubstr("cannot load the plugin"));
  EXPECT_THAT(ErrorOf(Training("m") + Words{"--plugin", "cuda"}),
              HasSubstr("--plugin needs --backend xla"));
}

TEST_F(XlaCommands, FindTheLayerOfAnErrorThatNamesNoOp) {
  const Words gelu = {"--gin.TransformerModel.activation='gelu'"};
  EXPECT_THAT(Planting("lacks stablehlo.tanh", Training("m") + OnPlanted() + gelu).err,
              AllOf(HasSubstr("at Tanh in encoder/layers_0/mlp"), HasSubstr("mlp=128]"),
                    HasSubstr("Socket closed")));
  EXPECT_THAT(
      Planting("lacks xf64>", Training("m") + OnPlanted() + Words{"--precision", "f64"}).err,
      AllOf(HasSubstr("at Dot in encoder/layers_0/attention/query"), HasSubstr("--precision f32")));
  EXPECT_THAT(Planting("lacks func", Training("m") + OnPlanted()).err, HasSubstr("at no one op"));
  EXPECT_THAT(Planting("no-memory", Training("m") + OnPlanted()).err,
              AllOf(HasSubstr("out of memory"), HasSubstr("--micro-batches")));
}

TEST_F(XlaCommands, CompareNamesTheFirstLayerThatDiffers) {
  const Words check =
      Small("check") + OnPlanted() + Words{"--compare", "--gin.TransformerModel.activation='gelu'"};
  const Finished finished = Planting("misreads", check);
  EXPECT_EQ(finished.status, 2) << finished.err;
  EXPECT_THAT(finished.out, AllOf(HasSubstr("Compiled: for cpu"),
                                  HasSubstr("first part at Activation in encoder/layers_0/mlp")));
  EXPECT_THAT(Output(Small("check") + OnXla() + Words{"--compare", "--precision", "bf16"}),
              HasSubstr("xla and cpu agree"));
}

TEST_F(XlaCommands, FindInstalledPluginsButLoadTheTpusOnlyByName) {
  const auto packages = dir_.path() / "env/lib/python3.12/site-packages";
  create_directories(packages / "libtpu");
  copy_file(PENTAD_PLANTED_PLUGIN, packages / "libtpu/libtpu.so");
  const ScopedVariable active("VIRTUAL_ENV", dir_.path() / "env"), path("PATH", ""),
      home("HOME", dir_.path());
  const ScopedVariable none("PYTHONPATH", ""), announces("PENTAD_PLANT", "announces");
  EXPECT_THAT(Output({"devices"}),
              AllOf(HasSubstr("only with --plugin tpu"), Not(HasSubstr("was loaded"))));
  EXPECT_THAT(ErrorOf({"pod-test", "--backend", "xla"}), HasSubstr("give --plugin tpu"));
  EXPECT_THAT(ErrorOf({"devices", "--plugin", "cuda"}), HasSubstr("pip install 'jax-cuda13"));
  remove(packages / "libtpu/libtpu.so");
  EXPECT_THAT(ErrorOf({"pod-test", "--backend", "xla"}), HasSubstr("pip install xla-cpu-pjrt"));
  const auto expect_found = [&] {
    EXPECT_THAT(Output({"devices", "--devices", "3"}),
                AllOf(HasSubstr("cpu: 3 device(s)"), HasSubstr("PJRT API 0.81")));
  };
  {
    const ScopedVariable named("PJRT_NAMES_AND_LIBRARY_PATHS", "cpu:" + CpuPlugin().string());
    expect_found();
  }
  const ScopedVariable other("VIRTUAL_ENV", SourceFile(".venv-xla"));
  expect_found();
}

TEST_F(XlaCommands, PointOutAnIdleGpu) {
  std::filesystem::copy_file(PENTAD_PLANTED_PLUGIN, dir_.path() / "libnvidia-ml.so.1");
  const ScopedVariable libraries("LD_LIBRARY_PATH", dir_.path());
  EXPECT_THAT(Planting("", Training("a")).err, HasSubstr("Planted GPU is idle"));
  EXPECT_THAT(Planting("busy", Training("b")).err, Not(HasSubstr("idle")));
}

TEST_F(XlaCommands, LetAPluginsProcessesMeetThroughTheKeyValueCallbacks) {
  std::filesystem::copy_file(PENTAD_PLANTED_PLUGIN, dir_.path() / "xla_cuda_plugin.so");
  const ScopedVariable meets("PENTAD_PLANT", "meets");
  const Words job = {"pod-test", "--backend", "xla", "--plugin", "xla_cuda_plugin.so"};
  const std::string address = "127.0.0.1:" + std::to_string(FreePort());
  std::vector<std::unique_ptr<Program>> processes;
  for (const char* index : {"2", "1", "0"}) {
    processes.push_back(std::make_unique<Program>(
        dir_.path(), job + Words{"--coordinator_address=" + address, "--process_count=3",
                                 "--process_index", index}));
  }
  std::string errors;
  for (const auto& process : processes) errors += process->Wait().err;
  EXPECT_THAT(errors, HasSubstr("met 3 and missed the absent key"));
  PENTAD_SKIP_WITHOUT_MPI();
  EXPECT_THAT(Run(Words{"launch", "-n", "2", "--"} + job).err,
              HasSubstr("met 2 and missed the absent key"));
}

TEST_F(XlaCommands, PassThePodTestOn32Devices) {
  const auto report =
      JsonLines(Output(Words{"pod-test", "--json", "--devices", "32"} + OnXla()))[0];
  EXPECT_EQ(report["ranks"], 32);
  EXPECT_EQ(report["ok"], true) << report["faults"];
}

TEST_F(XlaCommands, TraceAnOverflowToItsLayerOnBothBackEnds) {
  Output(Training("good") + Words{"--stop-after", "1"});
  checkpoint::Checkpoint damaged = checkpoint::ReadCheckpoint(dir_.path() / "good/checkpoint_1",
                                                              checkpoint::Contents::kNoOptimizer);
  for (float& weight : damaged.weights.at("decoder/layers_0/mlp/wo/kernel").elements<float>())
    weight = 3e38F;
  testing::SaveAs(dir_.path() / "damaged", damaged);
  const Words train = {"train",
                       "--data",
                       "pairs.tsv",
                       "--init",
                       "damaged",
                       "--model-dir",
                       "m",
                       "--steps",
                       "20",
                       "--batch-size",
                       "4",
                       "--gin.PairData.validation_size=0",
                       "--gin.TrainingRun.max_skipped_steps=0"};
  for (const Words& backend : {Words{}, OnXla()}) {
    EXPECT_THAT(ErrorOf(train + backend, 1),
                ContainsRegex("at step 1,.*comes from Dot in decoder/layers_0/mlp/wo"));
  }
}

}  // namespace
}  // namespace pentad::testing
