#include "base/process.h"
#include "base/system.h"
#include "comm/ranks.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class WorldOfRanks : public ::testing::TestWithParam<int> {};

TEST_P(WorldOfRanks, GetsEveryElementOfEveryCollectiveRight) {
  const int ranks = GetParam();
  if (ranks > 1) PENTAD_SKIP_WITHOUT_MPI();
  // With few ranks, a part is longer than the longest message.
  const Words scenario = {"collectives", ranks <= 3 ? "150001" : "601"};
  const TempDir dir;
  const Finished finished = Program(dir.path(), Launched(ranks, scenario)).Wait();
  std::string places;
  for (int rank = 0; rank < ranks; ++rank) {
    places += fmt::format("0 {} {} {}\n", rank, HostName(), std::max(1, AvailableCores() / ranks));
  }
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, places);
  EXPECT_EQ(finished.err, "");
}

INSTANTIATE_TEST_SUITE_P(Sizes, WorldOfRanks, ::testing::Values(1, 2, 3, 11, 12, 32),
                         ::testing::PrintToStringParamName());

class MpiWorld : public ::testing::Test {
 protected:
  void SetUp() override { PENTAD_SKIP_WITHOUT_MPI(); }
  Finished Run(const Words& arguments) const { return Program(dir_.path(), arguments).Wait(); }

  TempDir dir_;
};

TEST_F(MpiWorld, HasAKeyValueStore) {
  for (const int ranks : {1, 3}) {
    const Finished finished = Run(Launched(ranks, {"store"}));
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.out, HasSubstr("may hold 67108864 bytes"));
  }
}

TEST_F(MpiWorld, SendsMoreThanTwoGibibytesAtOnce) {
  if (AvailableMemoryBytes() < int64_t{10} << 30) GTEST_SKIP() << "needs 10 GiB of free memory";
  const Finished finished = Run(Launched(2, {"huge"}));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_GT(std::stoll(finished.out), int64_t{1} << 31);
}

TEST_F(MpiWorld, EndsWithTheErrorOfOneRank) {
  Program input(dir_.path(), Launched(3, {"fail", "2", "input"}, {"--restarts", "1"}));
  Program other(dir_.path(), Launched(3, {"fail", "0", "other"}));
  Program out_of_step(dir_.path(), Launched(2, {"out-of-step"}));
  Finished finished = input.Wait();
  EXPECT_EQ(finished.status, 2);
  EXPECT_EQ(finished.err, fmt::format("error: rank 2 on {}: a bad file\n", HostName()));
  finished = other.Wait();
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(ErrorsIn(finished), ElementsAre("rank 0 on " + HostName() + ": a broken disk"));
  EXPECT_THAT(ErrorsIn(out_of_step.Wait()), ElementsAre(HasSubstr("out of step")));
}

TEST_F(MpiWorld, RefusesRanksThatDiffer) {
  const Finished finished = Run(Launched(4, {"differ"}));
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(ErrorsIn(finished),
              ElementsAre("the ranks differ in their configuration, first at line 2. Unlike the "
                          "leader: ranks 1, 3 on " +
                          HostName() + "."));
  EXPECT_THAT(finished.err, HasSubstr("rank 0: b = 2\n  rank 1: b = 3\n"));
}

TEST_F(MpiWorld, ProvesThatADirectoryIsShared) {
  dir_.Write("other/file", "");
  Program apart(dir_.path(), Launched(3, {"directory", "first", "other"}));
  EXPECT_EQ(Run(Launched(3, {"directory", "model", "./model"})).status, 0);
  EXPECT_TRUE(std::filesystem::is_empty(dir_.path() / "model"));
  const Finished finished = apart.Wait();
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(ErrorsIn(finished), ElementsAre(HasSubstr("first is not shared: rank 2 on ")));
}

TEST(World, IsNotMisledByABatchScriptOrAForeignLauncher) {
  const TempDir dir;
  const auto run = [&](const Words& variables) {
    const Words worker = {PENTAD_WORKER, "collectives", "1"};
    return Program(dir.path(), Directly(Words{"env"} + variables + worker)).Wait();
  };
  // MPI could not start with this.
  const std::string broken = "OMPI_MCA_pml=none";
  EXPECT_EQ(run({broken, "SLURM_NTASKS=4", "SLURM_PROCID=0"}).status, 0);
  EXPECT_EQ(run({broken, "OMPI_COMM_WORLD_SIZE=1", "OMPI_COMM_WORLD_RANK=0"}).status, 0);
  const Finished foreign =
      run({"PMI_SIZE=4", "PMI_RANK=0", "OMPI_MCA_btl=self", "OMPI_MCA_pml=ob1"});
  EXPECT_EQ(foreign.status, 2);
  EXPECT_THAT(ErrorsIn(foreign), ElementsAre(HasSubstr("4 ranks, but")));
}

}  // namespace
}  // namespace pentad::testing
