#include "codec/slurm/output.h"
#include "drivers/command/command.h"
#include "drivers/slurm/slurm.h"
#include "support/support.h"

namespace gpumend {
namespace {

Result<NodeStatus> slurm_node(std::string_view state, std::string_view rest = "") {
  return parse_slurm_node(fmt::format("NodeName=n1 Arch=x86_64\n   State={} ThreadsPerCore=1\n{}", state, rest),
                          node_named("n1"));
}

TEST(SlurmNode, KeepsItsReasonThroughAReboot) {
  const NodeStatus status = must(
      slurm_node("DOWN+DRAIN+REBOOT_ISSUED", "   Reason=x [y] : reboot issued : reboot timed out [root@1766654824]\n"));
  EXPECT_TRUE(status.cordoned);
  EXPECT_FALSE(status.reachable);
  EXPECT_EQ(status.reason, "x [y]");
}

TEST(SlurmNode, IsCordonedOnlyWhenDrainedDownOrFailing) {
  EXPECT_FALSE(must(slurm_node("MIXED+COMPLETING")).cordoned);
  for (const char* state : {"IDLE+DRAIN", "DOWN*", "MIXED+FAIL"})
    EXPECT_TRUE(must(slurm_node(state)).cordoned) << state;
}

TEST(SlurmNode, TellsSlurmsOwnDownFromAPersons) {
  const NodeStatus lost = must(slurm_node("DOWN+NOT_RESPONDING", "   Reason=Not responding [slurm@1766654824]\n"));
  EXPECT_TRUE(lost.automatic);
  EXPECT_FALSE(lost.responding);
  EXPECT_FALSE(must(slurm_node("DOWN", "   Reason=bad fan [root@1766654824]\n")).automatic);
  EXPECT_TRUE(must(slurm_node("IDLE+POWERED_DOWN+NOT_RESPONDING")).responding);
}

TEST(SlurmNode, IsNeverGuessedFromAnEmptyOrForeignAnswer) {
  for (const char* text : {"", "Node n1 not found", "NodeName=n1\n", "NodeName=n10 x\n   State=IDLE x\n"}) {
    EXPECT_FALSE(parse_slurm_node(text, node_named("n1"))) << text;
  }
  EXPECT_THAT(error_of(Slurm({}).status({node_named("All")}, {})), HasSubstr("cannot have a node named"));
}

TEST(SlurmJobs, CountTheGpusOfTheWholeJob) {
  const auto jobs =
      must(parse_slurm_jobs("1|RUNNING|1766654824|bob|4|cpu=2,node=4|gres:gpu:h100:8|N/A|\n"
                            "2_7|COMPLETING|N/A|eve|2|cpu=2,gres/gpu=16,gres/gpumem=99|N/A|N/A|\n"));
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].job.gpus, 32U);
  EXPECT_EQ(jobs[1].job.gpus, 16U);
  EXPECT_TRUE(jobs[1].leaving);
  EXPECT_FALSE(parse_slurm_jobs("slurm_load_jobs error\n"));
}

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
