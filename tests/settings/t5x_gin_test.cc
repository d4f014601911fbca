#include <nlohmann/json.hpp>

#include "base/files.h"
#include "interchange/model_source.h"
#include "models/t5/architecture.h"
#include "settings/request.h"
#include "support/files.h"

namespace pentad::settings {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::HasSubstr;
using testing::MessageOf;

constexpr const char* kRunFile = "t5x/configs/runs/pretrain.gin";
constexpr const char* kRequiredMacros = R"(
DROPOUT_RATE = 0.1
MIXTURE_OR_TASK_NAME = 'wmt_t2t_ende_v003'
TASK_FEATURE_LENGTHS = {'targets': 3}
INITIAL_CHECKPOINT_PATH = 'c')";

plan::Settings ReadT5x(const plan::Texts& files, bool from_checkout,
                       const std::string& bindings = kRequiredMacros, Jobs job = kTraining) {
  Request request{.gin_files = files, .bindings = {{bindings, "the test"}}, .is_trial = true};
  if (from_checkout) request.gin_search_paths = {testing::SharedData("t5x-gin")};
  return ReadPlan(request, job).asked;
}

// Each setting of a job, by name.
json MeaningOf(const plan::Settings& settings) {
  json meaning;
  for (const Field& field : settings.ListFields())
    meaning[field.full_name()] = Spelled(field.get());
  meaning["precision"] = settings.machine.models_precision;
  meaning["partitions"] = settings.machine.models_parts;
  const plan::T5xJob& t5x = settings.t5x.value();
  std::string text = fmt::format("{} {} {}", Spelled(t5x.restore.paths), t5x.validation_search.beam,
                                 t5x.loggers.to_json);
  for (const auto& one : {t5x.of_loss, t5x.of_metrics})
    text += one ? fmt::format("; {} {} {} {}", one->split, one->batch_size,
                              one->lengths.has_value(), one->most.value_or(0))
                : "; none";
  meaning["evaluation"] = text;
  return meaning;
}

// The golden file has what T5X's own files were read as. Each job gives only what differs from the
// one before it.
void ExpectRecordedMeanings(bool from_checkout) {
  const json jobs = json::parse(ReadFile(testing::SourceFile("tests/golden/t5x_gin.json")));
  ASSERT_EQ(jobs.size(), 48);
  json expected = json::object();
  for (const json& job : jobs) {
    SCOPED_TRACE(job["files"].dump());
    expected.merge_patch(job["changes"]);
    const std::string command = job.value("command", "train");
    const plan::Settings settings = ReadT5x(job["files"].get<plan::Texts>(), from_checkout,
                                            job.value("bindings", kRequiredMacros),
                                            command == "eval"    ? kScoring
                                            : command == "infer" ? kInferring
                                                                 : kTraining);
    json meaning = MeaningOf(settings);
    meaning["parameters"] = models::CountElements(models::ParametersOf(*settings.Model(1).Make()));
    for (const auto& [name, value] : expected.items()) EXPECT_EQ(meaning[name], value) << name;
  }
}

TEST(T5xGin, OurModelsRunFilesAndExamplesMeanWhatTheStockOnesDo) { ExpectRecordedMeanings(false); }

TEST(T5xGin, TheStockFilesMeanWhatWasRecorded) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  ExpectRecordedMeanings(true);
}

TEST(T5xGin, Umt5BuildsFromItsPartsAndUpstreamsFaultsAreNamed) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const std::string folder = "t5x/examples/scalable_t5/umt5/";
  EXPECT_THAT(MessageOf([&] { ReadT5x({folder + "tydiqa_base.gin"}, true); }),
              HasSubstr("Add 'from t5x import partitioning'"));
  const plan::Settings settings =
      ReadT5x({"t5x/examples/scalable_t5/mt5/base.gin", kRunFile,
               folder + "architectures/encoder_decoder.gin",
               folder + "optimizer/adafactor_momentum_nofactor.gin", folder + "vocab.gin"},
              true);
  EXPECT_TRUE(models::ParametersOf(*settings.Model(1).Make())
                  .contains("encoder/layers_11/relpos_bias/rel_embedding"));
  EXPECT_THAT(MessageOf([&] { ReadT5x({folder + "pretrain_base.gin"}, true); }),
              ::testing::AllOf(HasSubstr("pretraining_common.gin:"),
                               HasSubstr("pretrain_deterministic.gin")));
}

TEST(T5xGin, AStockExampleUsesTheMacrosOfOurRunFile) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const std::string theirs =
      testing::SharedData("t5x-gin/t5x/examples/t5/t5_1_1/examples/base_wmt14enfr_finetune.gin");
  EXPECT_EQ(ReadT5x({theirs}, false).run.eval_every, 100);
}

TEST(T5xGin, AParameterIsHonouredOrRefused) {
  const auto with = [](const std::string& binding) {
    return ReadT5x({"t5x/examples/t5/t5_1_1/examples/base_wmt_from_scratch.gin"}, false, binding);
  };
  EXPECT_EQ(with("").machine.models_precision, "bf16");
  EXPECT_THAT(with("SaveCheckpointConfig.checkpoint_steps = [3, 9]").t5x.value().save_at,
              ::testing::ElementsAre(3, 9));
  const std::string best =
      "SaveCheckpointConfig.checkpointer_cls = @SaveBestCheckpointer\nSaveBestCheckpointer.metric_name_to_monitor = 'inference_eval/wmt/eval/bleu'\n";
  EXPECT_EQ(with(best).run.best_by, "wmt/bleu");
  EXPECT_THAT(MessageOf([&] { with(best + "SaveBestCheckpointer.metric_mode = 'min'"); }),
              HasSubstr("worst"));
  with(
      "DatasetConfig.trim_output_features = True\nRestoreCheckpointConfig.state_transformation_fns = ()");
  EXPECT_THAT(MessageOf([&] { with("DatasetConfig.trim_output_features = False"); }),
              HasSubstr("supports only True"));
}

TEST(T5xGin, PythonOfTheUsersOwnIsRefusedByNameWithWhatToWrite) {
  EXPECT_THAT(MessageOf([] { ReadT5x({}, false, "import my_project.tasks"); }),
              ::testing::AllOf(HasSubstr("my_project.tasks"), HasSubstr("pentad.Task")));
}

TEST(T5xGin, LearningRateFactors) {
  const auto rate = [](const char* factors, int64_t t) {
    return optim::FactorSchedule{
        optim::FactorSchedule::ParseFactors(factors), 2, 100, 0.5, 1000, 400}
        .RateAt(t + 1);
  };
  EXPECT_DOUBLE_EQ(rate("constant * rsqrt_decay", 0), 0.2);
  EXPECT_DOUBLE_EQ(rate("constant*linear_warmup*rsqrt_normalized_decay", 50), 1);
  EXPECT_DOUBLE_EQ(rate("rsqrt_normalized_decay", 400), 0.5);
  EXPECT_DOUBLE_EQ(rate("decay_every", 2999), 0.25);
  EXPECT_NEAR(rate("cosine_decay", 300), 0.5, 1e-12);
  EXPECT_DOUBLE_EQ(rate("linear_decay", 101), 1);
  EXPECT_DOUBLE_EQ(rate("linear_warmup", 0), 1e-8);
  EXPECT_THAT(MessageOf([&] { rate("constnat", 0); }), HasSubstr("'constant'?"));
}

TEST(T5xCheckpoint, TheRealTinyOneLoadsWithItsOptimiser) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const interchange::OpenedModel opened = interchange::OpenModel(
      {.location = testing::SharedData("t5x-testdata/test_t5_tiny.checkpoint_0"),
       .vocabulary = testing::SharedData("formats/sentencepiece/t5/spiece.model")},
      {.format = kFormat, .with_optimizer = true});
  EXPECT_EQ(opened.checkpoint.weights.Fetch("decoder/layers_1/self_attention/query/kernel").shape(),
            (Shape{8, 4, 3}));
  EXPECT_EQ(opened.checkpoint.optimizer.Fetch("v/token_embedder/embedding").shape(),
            (Shape{32128, 8}));
  EXPECT_THAT(kFormat.write(opened.settings), HasSubstr("mlp_activations = ['gelu', 'linear']"));
}

}  // namespace
}  // namespace pentad::settings
