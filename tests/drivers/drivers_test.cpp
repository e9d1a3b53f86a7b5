#include "drivers/command/command.h"
#include "support/support.h"

namespace gpumend {
namespace {

TEST(CommandTemplate, KeepsAValueInsideItsArgument) {
  const auto command = must(CommandTemplate::parse({"x", "-r={reason}", "${HOME}{node}"}, {"node", "reason"}));
  EXPECT_THAT(command.expand({{"node", "n1"}, {"reason", "a b; {node}"}}),
              ElementsAre("x", "-r=a b; {node}", "${HOME}n1"));
  EXPECT_THAT(error_of(CommandTemplate::parse({"x", "{nod}"}, {"node"})), HasSubstr("did you mean 'node'"));
}

TEST(CommandStatus, TakesTimesAndIdsAsScriptsWriteThem) {
  const NodeStatus status = must(parse_status(
      R"({"cordoned":false,"jobs":[{"id":12,"gpus":8,"started":1773151331.5,"checkpointed":"2026-03-10T15:00:00+01:00"}]})"));
  EXPECT_EQ(status.jobs.at(0).id, "12");
  EXPECT_EQ(format_time(status.jobs.at(0).started), "2026-03-10T14:02:11.500Z");
  EXPECT_EQ(format_time(*status.jobs.at(0).checkpointed), "2026-03-10T14:00:00.000Z");
}

TEST(CommandStatus, IsAnErrorUnlessItSaysWhetherThereAreJobs) {
  for (const char* text : {"", "ok", "{}", "[]", R"({"cordoned":false})", R"({"cordoned":"no","jobs":[]})"}) {
    EXPECT_FALSE(parse_status(text)) << text;
  }
}

}  // namespace
}  // namespace gpumend
