#include "engine/rig.h"

namespace gpumend {
namespace {

// The mode is automatic, so only what an eviction would destroy can stand in a repair's way.
class EvictionLosses : public Rig {
 protected:
  void run_bare_pod(const std::string& name, const std::string& node = "n1") {
    machines[node].status.bystanders.push_back(name);
    machines[node].status.bystander_losses.push_back("the only " + name);
  }
  std::string pages() { return story(HistoryKind::page); }
};

TEST_F(EvictionLosses, AreNamedToAPersonAndNoDeadlineAnswersForThem) {
  settings.policy.approval = {10min, true};
  start();
  run_bare_pod("notebook");
  log("n1", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(pages(), HasSubstr("has no consent: evictions would destroy the only notebook"));
  must(send(event::Approve{1, alice}));
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
}

TEST_F(EvictionLosses, NeedNoPersonWhereTheFaultHasConsentToLoseData) {
  settings.policy.consent["gpu-off-bus"] = {true, true};
  start();
  run_bare_pod("notebook");
  log("n1", off_bus);
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
}

TEST_F(EvictionLosses, OfBystandersDoNotHoldAResetThatEvictsNone) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  run_bare_pod("notebook");
  log("n1", gsp_timeout);
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "gpu-reset"));
}

TEST_F(EvictionLosses, ThatAppearDuringTheWaitStopTheEvictionUntilTheyAreGone) {
  start();
  run_job("n1");
  log("n1", off_bus);
  pass(1s);
  ASSERT_EQ(state(), NodeState::draining);
  machines["n1"].status.eviction_losses = {"the job's files"};
  pass(3h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  machines["n1"].status.jobs.clear();
  machines["n1"].status.eviction_losses.clear();
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(EvictionLosses, AreCoveredByAnApprovalOnlyIfItsGiverWasShownThem) {
  start();
  run_bare_pod("notebook");
  log("n1", off_bus);
  pass(1min);
  run_bare_pod("database");
  must(send(event::Approve{1, alice}));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(pages(), HasSubstr("the only notebook, and the only database"));
  must(send(event::Approve{1, alice}));
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
}

TEST_F(EvictionLosses, OnANeighbourHoldTheEvictionForATicket) {
  for (const char* node : {"n1", "n2"}) placed(node).hypervisor = node_named("h1");
  settings.executors.clear();
  start();
  run_bare_pod("notebook", "n2");
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  EXPECT_THAT(pages(), HasSubstr("the only notebook"));
}

class GpuHolders : public Rig {
 protected:
  GpuHolders() { machines["n1"].status.gpu_holders = {"the device plugin"}; }
  void acting(const effect::Act&) override { held_at_the_action = machines["n1"].status.gpu_holders; }

  std::vector<std::string> held_at_the_action;
};

TEST_F(GpuHolders, AreStoppedAfterTheJobsAndBeforeTheReset) {
  settings.executors[Action::gpu_reset] = 5min;
  settings.policy.wait_for_idle.deadline.reset();
  start();
  run_job("n1");
  log("n1", gsp_timeout);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  machines["n1"].status.jobs.clear();
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "gpu-reset", "uncordon"));
  EXPECT_THAT(held_at_the_action, IsEmpty());
  EXPECT_THAT(story(HistoryKind::drain), HasSubstr("Evicting the device plugin"));
}

TEST_F(GpuHolders, AreLeftAloneForAReboot) {
  start();
  log("n1", off_bus);
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(held_at_the_action, ElementsAre("the device plugin"));
}

}  // namespace
}  // namespace gpumend
