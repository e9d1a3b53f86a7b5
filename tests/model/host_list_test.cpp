#include "model/host_list.h"

#include <random>

#include "support/support.h"

namespace gpumend {
namespace {

TEST(HostListLimits, AreCheckedWithoutExpanding) {
  const std::pair<std::string, const char*> cases[] = {
      {"gpu[" + std::string(7000, '0') + "1-199999]", "a name is longer than 253"},
      {std::string(240, 'g') + "[1-199999]", "its names come to more than 16 MiB"},
      {"g[0-4294967295]", "more than 200000"},
      {"g[1-65536][1-65536][1-65536][1-65536]", "more than 200000"},
      {"a[1-150000],b[1-150000]", "more than 200000"},
      {"a[1-150000,1-150000]", "more than 200000"},
  };
  for (const auto& [list, message] : cases) {
    EXPECT_THAT(error_of(measure_hosts(list)), HasSubstr(message));
    EXPECT_THAT(error_of(expand_hosts(list)), HasSubstr(message));
  }
  EXPECT_EQ(must(measure_hosts("gpu[000001-200000]")).hosts, 200'000U);
  EXPECT_THAT(error_of(expand_at_most("g[1-3],h", 3)), HasSubstr("more than 3 nodes"));
}

TEST(HostListLimits, TheMeasureHoldsForWhatIsExpanded) {
  const std::vector<std::string> scraps{"g", "-", ",", "[", "]", "[1-3]", "[08-11,2]", "[9-10]", "0", " "};
  std::mt19937 random(1);
  int expanded = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string list = "g";
    for (auto count = random() % 6; count > 0; --count) list += scraps[random() % scraps.size()];
    const auto nodes = expand_hosts(list);
    if (!nodes) continue;
    ++expanded;
    std::size_t bytes = 0;
    for (const NodeName& node : *nodes) bytes += node.str().size();
    ASSERT_EQ(must(measure_hosts(list)).hosts, nodes->size()) << list;
    ASSERT_GE(must(measure_hosts(list)).bytes, bytes) << list;
  }
  EXPECT_GT(expanded, 500);
}

}  // namespace
}  // namespace gpumend
