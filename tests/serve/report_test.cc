#include <fmt/format.h>

#include "cli/program.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ReportCommand : public CliTest {
 protected:
  std::string Report(const Words& words) const {
    return Output(Words{"report", "--output", "-"} + words);
  }
};

TEST_F(ReportCommand, ShowsARunAndMakesSamples) {
  Output(Train("model", 20) + Words{"--log-every", "5", "--valid", "pairs.tsv"});
  const auto before = Snapshot("model");
  Output({"report", "model"});
  EXPECT_EQ(Snapshot("model"), before);
  const double loss = JsonLines(Read("model/metrics.jsonl")).back()["loss"];
  EXPECT_THAT(Read("report.html"),
              AllOf(HasSubstr(fmt::format("<td>20</td><td>{:.4g}</td>", loss)),
                    HasSubstr("Finished in"), HasSubstr("Validation bleu"), HasSubstr("Throughput"),
                    HasSubstr("checkpoint of step 20"), HasSubstr("<th>Output</th>"),
                    HasSubstr("TransformerModel.embed_size</th><td>32<"), Not(HasSubstr("://"))));
  EXPECT_THAT(Report({"model", "--samples", "0"}), Not(HasSubstr("Sample outputs")));
  std::filesystem::remove(dir_.path() / "pairs.tsv");
  EXPECT_THAT(Report({"model"}), AllOf(HasSubstr("none could be made"), HasSubstr("pairs.tsv")));
}

TEST_F(ReportCommand, ComparesRunsAndKeepsMarkupAsText) {
  dir_.Write("<i>/config.gin", "a.same = 1\na.rate = '<i>'\n");
  dir_.Write("<i>/metrics.jsonl", R"({"step":1,"loss":2,"valid_<i>":3})");
  dir_.Write("<i>/predictions/step_9.jsonl", R"({"inputs":"old","targets":"","prediction":""})");
  dir_.Write("<i>/predictions/step_10.jsonl",
             R"({"inputs":"<i>","targets":"<i>","prediction":"<i>"})");
  dir_.Write("t5x/config.gin", "a.same = 1\nSTEPS = 5\n");
  dir_.Write("t5x/inference_eval/task-000005.jsonl",
             R"({"input":{"inputs_pretokenized":"<i>"},"target":"<i>","prediction":"other"})");
  const std::string page = Report({"<i>", "t5x"});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<i>")), HasSubstr("Validation &#60;i&#62;"),
                          Not(HasSubstr(">old<")), HasSubstr(">other<")));
  EXPECT_EQ(page.find("<th>Input"), page.rfind("<th>Input"));
  EXPECT_THAT(page.substr(0, page.find("<details>")),
              AllOf(HasSubstr("a.rate"), HasSubstr("STEPS"), Not(HasSubstr("a.same"))));
}

TEST_F(ReportCommand, ThinsLongRunsAndSkipsBrokenLines) {
  std::string lines = "[]\n{\"step\":0,\"loss\":null}\n";
  for (int step = 1; step <= 20'000; ++step) {
    lines += fmt::format("{{\"step\":{},\"loss\":{},\"learning_rate\":0}}\n", step, 1.0 / step);
  }
  dir_.Write("long/metrics.jsonl", lines + "{\"step\":20001,\"lo");
  const std::string page = Report({"long"});
  EXPECT_LT(page.size(), 30'000);
  EXPECT_THAT(page, AllOf(HasSubstr("<td>20,000</td>"), HasSubstr("No checkpoint yet"),
                          Not(HasSubstr("nan")), Not(HasSubstr("inf,"))));
  dir_.Write("new/metrics.jsonl", "");
  EXPECT_THAT(Report({"new"}), HasSubstr("No step has been logged"));
  EXPECT_THAT(ErrorOf({"report", "long", "absent"}), HasSubstr("absent does not exist"));
}

}  // namespace
}  // namespace pentad::testing
