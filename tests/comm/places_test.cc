#include "comm/places.h"

#include "comm/launch/hosts.h"
#include "support/files.h"

namespace pentad::comm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::MessageOf;

TEST(Places, OrderHostsByFirstAppearanceAndNotByName) {
  const std::vector<std::string> names = {"host2", "host10", "a", "host2", "host10", "a"};
  const std::vector<int> hosts = NumberByFirstAppearance(names);
  EXPECT_THAT(hosts, ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(OrderByHost(hosts), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(DescribeRanks({1, 3, 4}, names), "rank 3 on host2 and ranks 1, 4 on host10");
  EXPECT_EQ(DescribeNumbers({0, 1, 2, 9, 10, 12}), "0-2, 9-10, 12");
}

TEST(Places, ShareCoresBetweenTheRanksThatMayUseThem) {
  const std::vector<int> all = {0, 1, 2, 3, 4, 5}, first = {0, 1, 2}, second = {3, 4, 5};
  EXPECT_EQ(ShareOfCores(all, {all}), 6);
  EXPECT_EQ(ShareOfCores(all, {all, all, all}), 2);
  EXPECT_EQ(ShareOfCores(first, {first, second}), 3);
  EXPECT_EQ(ShareOfCores(first, {first, first, first, first, second}), 1);
}

TEST(Hosts, GetRanksEvenlyOrByTheirSlots) {
  EXPECT_THAT(DealRanks(5, ParseHosts({"b", "a"})), ElementsAre(Host{"b", 3}, Host{"a", 2}));
  EXPECT_THAT(DealRanks(5, ParseHosts({"b", "a:4"})), ElementsAre(Host{"b", 1}, Host{"a", 4}));
  EXPECT_THAT(DealRanks(3, ParseHosts({"a:4", "b:4"})), ElementsAre(Host{"a", 3}));
  EXPECT_THAT(ParseHosts({"a", "b", "a"}), ElementsAre(Host{"a", 2}, Host{"b", 0}));
  EXPECT_THAT(MessageOf([] { DealRanks(9, ParseHosts({"a:4", "b:4"})); }), HasSubstr("8 slots"));
}

TEST(Hosts, MustBePlainNames) {
  for (const char* entry : {"", "-oProxyCommand=x", "a;b", "$(a)", "a b", "a:", "a:0", "a:1x"}) {
    EXPECT_THAT(MessageOf([&] { ParseHosts({entry}); }), HasSubstr("--hosts: ")) << entry;
  }
}

TEST(Hosts, ComeFromAFile) {
  const testing::TempDir dir;
  EXPECT_THAT(ReadHostfile(dir.Write("good", "# pod\r\nhost2 slots=8 # big\r\n\r\nhost10\r\n")),
              ElementsAre(Host{"host2", 8}, Host{"host10", 0}));
  EXPECT_THAT(MessageOf([&] { ReadHostfile(dir.Write("bad", "a\nb cores=2\n")); }),
              HasSubstr("bad:2: cannot read 'cores=2'"));
  EXPECT_THAT(MessageOf([&] { ReadHostfile(dir.Write("empty", "# none\n")); }),
              HasSubstr("names no host"));
}

}  // namespace
}  // namespace pentad::comm
