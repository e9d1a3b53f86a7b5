#include "probe/launch/pmi.h"

#include <random>

#include "support/support.h"

namespace gpumend::probe {
namespace {

TEST(Pmi, HoldsEveryRankAtABarrierUntilTheLastHasCome) {
  PmiServer server(2, 1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(server.take(1, "cmd=barrier_in").size(), 0U);
    EXPECT_EQ(server.take(0, "cmd=barrier_in").size(), 2U);
  }
}

TEST(Pmi, GivesOneRankWhatAnotherPutWhateverTheOrderOfTheFields) {
  PmiServer server(2, 1);
  std::ignore = server.take(0, "value=1f  monkey=x key=a cmd=put");
  EXPECT_THAT(server.take(1, "cmd=get kvsname=sweep key=a").at(0).line, HasSubstr("rc=0 msg=success value=1f\n"));
  EXPECT_THAT(server.take(1, "cmd=get kvsname=sweep key=x").at(0).line, HasSubstr("rc=-1"));
}

TEST(Pmi, AnswersAnyLineWithWholeLinesOrAnError) {
  const std::array<std::string, 12> pieces{"cmd=",  "put",     "get", "init", "barrier_in", " ",
                                           " key=", " value=", "=",   "x",    "\xff",       " pmi_version=1"};
  std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): it must repeat
  PmiServer server(2, 2);
  for (int i = 0; i < 3000; ++i) {
    std::string line = i % 2 == 0 ? "cmd=" : "";
    for (auto left = dice() % 8; left > 0; --left) line += pieces.at(dice() % pieces.size());
    try {
      for (const PmiServer::Reply& reply : server.take(dice() % 4, line))
        EXPECT_EQ(reply.line.find('\n'), reply.line.size() - 1);
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(), HasSubstr("rank "));
    }
  }
}

}  // namespace
}  // namespace gpumend::probe
