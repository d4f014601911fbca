#include "support/cluster.h"

#include "base/system.h"
#include "comm/ranks.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

class FourHosts : public ::testing::Test {
 protected:
  void SetUp() override {
    PENTAD_SKIP_WITHOUT_MPI();
    PENTAD_SKIP_WITHOUT_CLUSTER();
  }

  static void ExpectInOrder(const Finished& finished, int ranks_per_host) {
    std::string places;
    for (int rank = 0; rank < 4 * ranks_per_host; ++rank) {
      const int host = rank / ranks_per_host;
      places +=
          fmt::format("{} {} {} [0-9]+\n", host, rank % ranks_per_host, Cluster::kHosts[host]);
    }
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.out, MatchesRegex(places));
  }

  static Words PlainMpirun(const Cluster& cluster) {
    return cluster.On("host1") + Mpirun() +
           Words{"--mca", "plm_rsh_agent", cluster.remote_shell(), "--host",
                 "host1:3,host2:3,host10:3,host11:3"};
  }

  TempDir dir_;
};

TEST_F(FourHosts, OfEightRanksAreOrderedByNumber) {
  const Cluster cluster;
  const Words job = {"-n", "32", "--", PENTAD_WORKER, "collectives", "601"};
  ExpectInOrder(Program(dir_.path(), cluster.Launch(PENTAD_PROGRAM) + job).Wait(), 8);
  EXPECT_EQ(cluster.ProcessesLeft(2), "");
}

TEST_F(FourHosts, AreOrderedAlikeWhenMpirunDealsRanksRoundThem) {
  const Cluster cluster;
  const Words job = {"--map-by", "node", "-n", "12", PENTAD_WORKER, "collectives", "20001"};
  ExpectInOrder(Program(dir_.path(), PlainMpirun(cluster) + job).Wait(), 3);
}

TEST_F(FourHosts, GetWordsInputAndTheDirectoryUnchanged) {
  const Cluster cluster;
  const std::filesystem::path folder = dir_.Write("a $(b) 'c/file", "").parent_path();
  std::filesystem::create_symlink(PENTAD_WORKER, folder / "my worker");
  // From here, the leader is not on launch's own host.
  const Words job = {"-n", "4", "--", "./my worker", "echo", "; exit `id`", "*"};
  const Finished finished =
      Program(folder, cluster.Launch(PENTAD_PROGRAM, "host10") + job, "input").Wait();
  EXPECT_EQ(finished.out, "<; exit `id`><*>input") << finished.err;
}

TEST_F(FourHosts, AreNotAwaitedForEverAtTheStart) {
  const Cluster cluster;
  cluster.Cut("host10");
  const Words job = cluster.Launch(PENTAD_PROGRAM) + Words{"-n", "4", "--", PENTAD_WORKER, "steps"};
  const Finished finished =
      Program(dir_.path(), Directly({"env", "PENTAD_START_TIMEOUT=1", PENTAD_PROGRAM}) + job)
          .Wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(ErrorsIn(finished), ElementsAre(HasSubstr("did not start the ranks within 1 s")));
}

TEST_F(FourHosts, EndWithinTenSecondsOfACutLink) {
  const Cluster clusters[4], mended;
  const TempDir folders[4];
  const Words job = {"-n", "8", "--timeout", "3", "--", PENTAD_WORKER, "steps"};
  struct Case {
    Words arguments;
    const char *cut, *error;
  };
  const Case cases[] = {
      {clusters[0].Launch(PENTAD_PROGRAM) + job, "host10", "lost ranks 4-5 on host10: silent"},
      {clusters[1].Launch(PENTAD_PROGRAM, "host1") + job, "host2", "lost ranks 2-3 on host2: "},
      {clusters[2].Launch(PENTAD_PROGRAM) + job, "host1", "lost rank 0 on host1: silent"},
      {PlainMpirun(clusters[3]) +
           Words{"-n", "12", "-x", "PENTAD_TIMEOUT=3", PENTAD_WORKER, "steps"},
       "host11", "lost ranks 9-11 on host11: silent"}};
  std::vector<std::unique_ptr<Program>> jobs;
  for (int i = 0; i < 4; ++i) {
    jobs.push_back(std::make_unique<Program>(folders[i].path(), cases[i].arguments));
    RunningRanks(folders[i]);
  }
  Program restarted(dir_.path(), mended.Launch(PENTAD_PROGRAM) + Words{"--restarts", "1"} + job);
  const std::vector<pid_t> first_ranks = RunningRanks(dir_);
  mended.Cut("host2");
  for (int i = 0; i < 4; ++i) clusters[i].Cut(cases[i].cut);
  const double start = MonotonicSeconds();
  ASSERT_TRUE(AllEnd(first_ranks, 20));
  mended.Mend("host2");
  for (int i = 0; i < 4; ++i) ASSERT_EQ(clusters[i].ProcessesLeft(20), "") << i;
  EXPECT_LT(MonotonicSeconds() - start, 10);
  for (int i = 0; i < 4; ++i) {
    const Finished finished = jobs[i]->Wait();
    EXPECT_EQ(finished.status, i < 3 ? 1 : 137) << i;  // A plain mpirun has to be killed.
    EXPECT_THAT(ErrorsIn(finished), ElementsAre(HasSubstr(cases[i].error))) << finished.err;
  }
  const Finished finished = restarted.Wait();
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, "resumed\n");
}

}  // namespace
}  // namespace pentad::testing
