#include <csignal>

#include "base/process.h"
#include "base/system.h"
#include "comm/ranks.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

// The jobs mostly wait, so they run side by side.
TEST(Watchdog, EndsTheJobWithinTenSecondsAndNamesTheLostRank) {
  PENTAD_SKIP_WITHOUT_MPI();
  struct Case {
    Words arguments;
    int rank, signal;
  };
  const Words launch = Launched(3, {"steps"}, {"--timeout", "5"});
  const Words mpirun = Directly(Words{"env", "PENTAD_TIMEOUT=5"} + Mpirun() +
                                Words{"-n", "3", PENTAD_WORKER, "steps"});
  const Case cases[] = {{launch, 1, SIGKILL}, {launch, 0, SIGKILL}, {mpirun, 1, SIGKILL},
                        {launch, 1, SIGSTOP}, {launch, 0, SIGSTOP}, {mpirun, 2, SIGSTOP}};
  const TempDir folders[std::size(cases)];
  std::vector<std::unique_ptr<Program>> jobs;
  std::vector<std::vector<pid_t>> ranks;
  for (const Case& c : cases) {
    jobs.push_back(std::make_unique<Program>(folders[ranks.size()].path(), c.arguments));
    ranks.push_back(RunningRanks(folders[ranks.size()]));
  }
  const double start = MonotonicSeconds();
  for (size_t i = 0; i < jobs.size(); ++i) kill(ranks[i].at(cases[i].rank), cases[i].signal);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Finished finished = jobs[i]->Wait();
    const bool killed = cases[i].signal == SIGKILL;
    EXPECT_EQ(finished.status, killed ? 137 : 1) << i;
    EXPECT_THAT(ErrorsIn(finished),
                ElementsAre(StartsWith(fmt::format("lost rank {} on {}: {}", cases[i].rank,
                                                   HostName(), killed ? "killed" : "silent"))))
        << i;
    EXPECT_TRUE(AllEnd(ranks[i])) << i;
  }
  EXPECT_LT(MonotonicSeconds() - start, 10);
}

TEST(Watchdog, WaitsForABusyRankWithoutSpinning) {
  PENTAD_SKIP_WITHOUT_MPI();
  const TempDir dir;
  const Finished finished =
      Program(dir.path(), Launched(2, {"busy", "3"}, {"--timeout", "2"})).Wait();
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_LT(std::stod(finished.out), 0.5) << "seconds of processor time";
}

TEST(Watchdog, EndsAJobThatARankNeverJoins) {
  PENTAD_SKIP_WITHOUT_MPI();
  const TempDir dir;
  const Words command = Words{"env", "PENTAD_START_TIMEOUT=1"} + Mpirun() +
                        Words{"-n", "1", PENTAD_WORKER, "steps", ":", "-n", "1", "sleep", "100"};
  const Finished finished = Program(dir.path(), Directly(command)).Wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(ErrorsIn(finished), ElementsAre(::testing::HasSubstr("did not all join within 1 s")));
}

}  // namespace
}  // namespace pentad::testing
