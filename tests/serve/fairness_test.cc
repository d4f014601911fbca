#include <future>

#include "serve/fair_shares.h"
#include "serve/serving.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

std::vector<size_t> Starts(const std::vector<serve::Claim>& claims, int64_t slots) {
  return serve::InputsToStart(claims, slots);
}

TEST(FairShares, RequestsFillTheBatchInTurn) {
  EXPECT_THAT(Starts({{.waiting = 100}, {.waiting = 1}, {.waiting = 100}}, 6),
              ElementsAre(0, 1, 2, 0, 2, 0));
  EXPECT_THAT(Starts({{.waiting = 100}, {.waiting = 1}}, 6), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(Starts({{.waiting = 100, .started = 3}, {.waiting = 1}}, 4), ElementsAre(1));
}

TEST(FairShares, ALargeRequestLeavesRoomForNewOnes) {
  EXPECT_THAT(Starts({{.waiting = 1000}}, 64), SizeIs(60));
  EXPECT_THAT(Starts({{.waiting = 940, .started = 60}, {.waiting = 9}}, 64), ElementsAre(1));
  EXPECT_THAT(Starts({{.waiting = 940, .started = 49}}, 64), IsEmpty());
  EXPECT_THAT(Starts({{.waiting = 940, .started = 48}}, 64), SizeIs(12));
  EXPECT_THAT(Starts(std::vector<serve::Claim>(100, {.waiting = 1}), 64), SizeIs(64));
}

// The engine takes only the steps that a test allows, so the order of replies is certain.
class ServeFairness : public ServingTest {
 protected:
  ServeFairness() {
    served_.decoding.before_each_step = [this] {
      while (steps_allowed_ <= 0) SleepSeconds(0.001);
      --steps_allowed_;
    };
  }
  ~ServeFairness() override {
    steps_allowed_ = kAllSteps;
    Stop();
  }

  std::future<Reply> Ask(nlohmann::json body, size_t lines) const {
    body["inputs"] = std::vector<std::string>(lines, "uno dos");
    return std::async(std::launch::async, [this, body] { return client_.Post("/generate", body); });
  }

  static constexpr int kAllSteps = 1 << 30;
  std::atomic<int> steps_allowed_ = 3;
};

TEST_F(ServeFairness, SmallRequestsPassOneThatFillsTheQueue) {
  Start({.max_queue = 1000});
  std::future<Reply> large = Ask({}, 1000);
  ASSERT_TRUE(AwaitMetric("steps_total", 2));
  std::vector<std::future<Reply>> small;
  small.push_back(Ask({}, 1));
  small.push_back(Ask({{"temperature", 0}}, 1));
  small.push_back(Ask({{"top_k", 1}}, 1));
  EXPECT_TRUE(AwaitMetric("open_requests", 4));
  steps_allowed_ = 100;
  for (std::future<Reply>& reply : small) {
    EXPECT_THAT(reply.get().body, ::testing::HasSubstr(R"("prediction":"one two")"));
  }
  EXPECT_GT(client_.Metric("queued_inputs"), 500);
  steps_allowed_ = kAllSteps;
  const nlohmann::json results = large.get().Json()["results"];
  EXPECT_THAT(results, ::testing::AllOf(SizeIs(1000), ::testing::Each(results[0])));
  EXPECT_EQ(results[0]["prediction"], "one two");
}

}  // namespace
}  // namespace pentad::testing
