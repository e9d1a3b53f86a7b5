// Only Slurm 22.05 can be installed for the tests. What later releases print is given here in the form that their
// source prints it (src/api/node_info.c, config_info.c and src/slurmctld/node_mgr.c).

#include "drivers/slurm/slurm.h"

#include <random>

#include "drivers/slurm/doctor.h"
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

NodeStatus with_reason(std::string_view state, std::string_view reason) {
  return must(slurm_node(state, fmt::format("   Reason={} [slurm@1766654824]\n", reason)));
}

TEST(SlurmNode, KnowsTheReasonsThatSlurmWritesOverAnothers) {
  for (const char* reason :
       {"gres/gpu count reported lower than configured (7 < 8)", "gres/gpu:h100 count too low (7 < 8)",
        "gres/gpu count too low (0 < 8), Low RealMemory (reported:900 < 100.00% of configured:1000)",
        "Low socket*core*thread count, Low CPUs", "Kill task failed", "Kill task failed (JobId=12 StepId=0)",
        "Kill task failed : reboot issued", "ResumeTimeout reached"})
    EXPECT_EQ(with_reason("IDLE+DRAIN+INVALID_REG", reason).reason_edit, ReasonEdit::replaced) << reason;
  for (const char* reason : {"Kill task failed, bob is on it", "Low CPUs? see ticket 9", "bad fan", ","})
    EXPECT_EQ(with_reason("IDLE+DRAIN", reason).reason_edit, ReasonEdit::none) << reason;
}

TEST(SlurmNode, IsUnfitWhileItsRegistrationIsInvalid) {
  EXPECT_THAT(with_reason("IDLE+DRAIN+INVALID_REG", "x").unfit, HasSubstr("INVALID_REG"));
  EXPECT_EQ(with_reason("IDLE+DRAIN", "x").unfit, "");
}

TEST(SlurmNode, HasAStaleNoteOnceWhatTheNoteSaysIsOver) {
  EXPECT_EQ(with_reason("DOWN+DRAIN+REBOOT_ISSUED", "x : reboot issued").reason_edit, ReasonEdit::none);
  EXPECT_EQ(with_reason("DOWN+DRAIN+NOT_RESPONDING", "x : Not responding").reason_edit, ReasonEdit::none);
  EXPECT_EQ(with_reason("DOWN+DRAIN+INVALID_REG+REBOOT_ISSUED", "x : reboot issued").reason_edit,
            ReasonEdit::stale_note);
  EXPECT_EQ(with_reason("DOWN+CLOUD+DRAIN", "Node unexpectedly rebooted").reason_edit, ReasonEdit::replaced);
  EXPECT_EQ(with_reason("IDLE+DRAIN", "Not responding").reason_edit, ReasonEdit::none);
  EXPECT_EQ(with_reason("IDLE+DRAIN", "x : reboot issued").reason_edit, ReasonEdit::stale_note);
  EXPECT_EQ(with_reason("DOWN+POWERED_DOWN", "x : ResumeTimeout reached").reason_edit, ReasonEdit::stale_note);
}

TEST(SlurmNode, TellsPowerSavingFromAPersonsResume) {
  EXPECT_EQ(must(slurm_node("IDLE")).lifts_cordons, "");
  EXPECT_NE(with_reason("IDLE", "x").lifts_cordons, "");
  for (const char* state : {"IDLE+POWERING_DOWN", "IDLE+CLOUD+POWERED_DOWN"}) {
    const NodeStatus status = must(slurm_node(state));
    EXPECT_FALSE(status.cordoned) << state;
    EXPECT_NE(status.lifts_cordons, "") << state;
    EXPECT_EQ(status.membership, Membership::powered_down) << state;
  }
  EXPECT_EQ(must(slurm_node("IDLE+POWER_DOWN")).membership, Membership::present);
  EXPECT_NE(why_reboot_is_skipped("NodeName=n1\n   State=IDLE+DRAIN+POWER_DOWN x\n"), "");
  EXPECT_EQ(why_reboot_is_skipped("NodeName=n1\n   State=IDLE+DRAIN x\n"), "");
}

TEST(SlurmNode, GivesItsStartOnlyWhereSlurmMakesTheMachines) {
  const std::string times = "   BootTime=1766654824 SlurmdStartTime=1766654830\n";
  EXPECT_EQ(must(slurm_node("IDLE+CLOUD", times)).instance_started, Time(1766654824s));
  EXPECT_EQ(must(slurm_node("IDLE", times)).instance_started, std::nullopt);
}

TEST(SlurmNodes, HaveAllTheirPartitionsAndTheirGpus) {
  const SlurmNodes nodes = must(parse_slurm_nodes(
      "n[1-2]|train|mixed|gpu:h100:6(S:0,1),gpu:a100:2(S:1),nic:4|\nn1|debug|mixed|gpu:h100:6,gpu:a100:2|\n"
      "c1|train|idle+cloud+powered_down|(null)|\n|empty|n/a|(null)|\n"));
  ASSERT_EQ(nodes.listed.size(), 3U);
  EXPECT_EQ(nodes.listed[0].membership, Membership::powered_down);
  EXPECT_THAT(nodes.listed[1].partitions, testing::ElementsAre("debug", "train"));
  EXPECT_EQ(nodes.gpus.at(node_named("n2")), 8U);
  EXPECT_EQ(nodes.gpus.at(node_named("c1")), 0U);
  EXPECT_FALSE(parse_slurm_nodes("slurm_load_partitions: error\n"));
}

const std::string queue =
    "1|RUNNING|1766654824|bob|4|cpu=2,node=4|gres:gpu:h100:8|N/A|n[1-4]|1|4|N/A|N/A|OK|\n"
    "2_7|COMPLETING|N/A|eve|2|cpu=2,gres/gpu=16,gres/gpu:h100=16,gres/gpumem=99|N/A|N/A|n[5-6]|9|2|N/A|N/A|NO|\n"
    "3|RUNNING|1|bob|2|cpu=2|N/A|N/A|n[7-8]|3|6|cpu=4,gres/gpu=2|N/A|OK|\n"
    "4|RUNNING|1|bob|1|cpu=2|gres/gpu:1|N/A|n9|4|1|N/A|N/A|NO|\n"
    "5+0|RUNNING|7|bob|1|cpu=2|gres/gpu:2|N/A|m1|5|1|N/A|N/A|OK|\n"
    "5+1|RUNNING|6|bob|2|cpu=2|gres/gpu:8|N/A|m[2-3]|6|1|N/A|N/A|OK|\n";

TEST(SlurmJobs, CountTheGpusOfTheWholeJob) {
  std::vector<std::string> shown;
  for (const SlurmJob& each : join_components(must(parse_slurm_jobs(queue)))) {
    shown.push_back(fmt::format("{} is record {} on {} with {}{}{}", each.job.id, each.record, each.nodes,
                                each.job.gpus, each.gpus_are_known ? "" : " or more", each.leaving ? ", leaving" : ""));
  }
  EXPECT_THAT(shown,
              testing::ElementsAre("1 is record 1 on n[1-4] with 32", "2_7 is record 9 on n[5-6] with 16, leaving",
                                   "3 is record 3 on n[7-8] with 12", "4 is record 4 on n9 with 1 or more",
                                   "5 is record 5 on m1,m[2-3] with 18"));
  EXPECT_FALSE(parse_slurm_jobs("slurm_load_jobs error\n"));
}

TEST(SlurmJobs, KeepTheirGpusAndGiveOnlyPlainIdsHoweverTheTextIsDamaged) {
  constexpr std::string_view marks = "|+_,:=(\n -9";
  const auto gpus_of = [](const std::vector<SlurmJob>& jobs) {
    std::uint64_t sum = 0;
    for (const SlurmJob& each : jobs) sum += each.job.gpus;
    return sum;
  };
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 dice(seed);
    std::string text = queue;
    for (int i = 0; i < 2; ++i) text[dice() % text.size()] = marks[dice() % marks.size()];
    const auto lines = parse_slurm_jobs(text);
    if (!lines) continue;
    const std::vector<SlurmJob> jobs = join_components(*lines);
    EXPECT_EQ(gpus_of(jobs), gpus_of(*lines)) << text;
    for (const SlurmJob& each : jobs)
      EXPECT_EQ(each.job.id.find_first_not_of("0123456789_"), std::string::npos) << text;
  }
}

std::string findings(const std::string& config, const std::string& state = "idle", const std::string& partitions = "") {
  const SlurmNodes nodes =
      must(parse_slurm_nodes("g[1-2]|gpu|" + state + "|gpu:8|\nd1|dev|idle|gpu:1|\nc1|cpu|idle|(null)|\n"));
  std::string text;
  for (const DoctorCheck& each : check_slurm_settings(config, partitions, nodes, false)) {
    if (!each.found) text += "failed: " + each.found.error().message;
    if (each.found && each.warning) text += "warning: " + *each.found;
  }
  return text;
}

TEST(SlurmDoctor, GivesTheWholeLineToChange) {
  const std::string saves_power = "SuspendProgram          = /bin/off\nSuspendTime             = 600 sec\n";
  EXPECT_THAT(findings(saves_power + "SuspendExcStates        = DOWN\n"),
              testing::AllOf(HasSubstr("failed: "), HasSubstr("'SuspendExcStates=DOWN,DRAIN'")));
  EXPECT_THAT(findings(saves_power), HasSubstr("from Slurm 23.02 on"));
  EXPECT_THAT(findings(saves_power + "SuspendExcParts = gpu\n"), HasSubstr("'SuspendExcParts=gpu,dev'"));
  EXPECT_EQ(findings(saves_power + "SuspendExcParts = gpu,dev\n"), "");
  EXPECT_EQ(findings(saves_power + "SuspendExcParts = dev\nSuspendExcNodes = g[1-2]\n"), "");
  EXPECT_THAT(findings(saves_power + "SuspendExcNodes = g[1-2]:1\n"), HasSubstr("'SuspendExcParts=dev,gpu'"));
  EXPECT_THAT(findings(saves_power + "PrivateData = none\n", "idle+cloud"), HasSubstr("'PrivateData=cloud'"));
  EXPECT_THAT(findings(saves_power + "PrivateData = jobs\n", "idle+cloud"), HasSubstr("'PrivateData=jobs,cloud'"));
  EXPECT_THAT(findings(saves_power + "PrivateData = cloud\n", "idle+cloud"), testing::Not(HasSubstr("PrivateData")));
  EXPECT_EQ(findings(saves_power + "SuspendExcStates = DRAIN\n", "idle+cloud"), "");
  EXPECT_EQ(findings(saves_power + "SuspendExcStates        = down,drain\n"), "");
  EXPECT_THAT(findings("Prolog[0]               = /etc/prolog\nSchedulerParameters     = (null)\n"),
              HasSubstr("'SchedulerParameters=nohold_on_prolog_fail'"));
  EXPECT_EQ(findings("Prolog = (null)\nPrologFlags = Alloc\nJobRequeue = 1\nSuspendProgram = (null)\n"), "");
  EXPECT_THAT(findings("JobRequeue              = 0\n"), HasSubstr("'JobRequeue=1'"));
}

TEST(SlurmDoctor, GoesByAPartitionsOwnSuspendTime) {
  const auto found = [](std::string_view global, std::string_view gpu, std::string_view dev) {
    return findings(fmt::format("SuspendProgram = /bin/off\nSuspendTime = {}\n", global), "idle",
                    fmt::format("PartitionName=gpu Nodes=g[1-2] SuspendTimeout=30 SuspendTime={}\n"
                                "PartitionName=dev Nodes=d1 SuspendTimeout=INFINITE SuspendTime={}\n"
                                "PartitionName=cpu Nodes=c1 SuspendTimeout=GLOBAL SuspendTime=60\n",
                                gpu, dev));
  };
  EXPECT_EQ(found("600 sec", "INFINITE", "INFINITE"), "");
  EXPECT_EQ(found("INFINITE", "GLOBAL", "GLOBAL"), "");
  EXPECT_EQ(found("INFINITE\nSLURM_VERSION = 25.11.2", "GLOBAL", "GLOBAL"), "");
  EXPECT_THAT(found("INFINITE\nSLURM_VERSION = 26.05.3", "GLOBAL", "GLOBAL"), HasSubstr("warning: a SuspendTime on"));
  EXPECT_THAT(found("600 sec", "INFINITE", "GLOBAL"), HasSubstr("'SuspendExcParts=dev'"));
  EXPECT_THAT(found("INFINITE", "300", "GLOBAL"),
              testing::AllOf(HasSubstr("failed: "), HasSubstr("'SuspendExcParts=gpu'")));
}

TEST(SlurmDoctor, AcceptsAnAdministratorWithAWarningAboutNotices) {
  const std::string config = "SlurmUser               = slurm(64030)\n";
  const std::string users =
      "\nUser Records\n\nUserName=mend(900) DefAccount=ops DefWckey=(null) AdminLevel=Administrator\n"
      "UserName=op(901) DefAccount=ops DefWckey=(null) AdminLevel=Operator\n";
  const DoctorCheck admin = check_slurm_permission(config, users, 900);
  EXPECT_TRUE(admin.warning);
  EXPECT_THAT(must(admin.found), HasSubstr("requeued without warning"));
  EXPECT_FALSE(check_slurm_permission(config, users, 901).found);
  EXPECT_FALSE(check_slurm_permission(config, users, 64030).warning);
}

}  // namespace
}  // namespace gpumend
