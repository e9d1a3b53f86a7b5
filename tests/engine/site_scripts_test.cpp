// A site's script that runs only when it is asked to, as in validation.

#include "engine/rig.h"

namespace gpumend {
namespace {

class SiteScript : public Rig {
 protected:
  SiteScript() { settings.policy.idle_tests.every.reset(); }

  void script_gives(CheckOutcome given) { machines["n1"].checks = {{"scratch", given, "/scratch is not mounted"}}; }
  void submit_a_log() {
    const Diagnosis said{.signature = "gpu-off-bus", .verdict = Verdict::faulty, .ladder = {Action::reboot}};
    must(send(event::Submitted{.node = node_named("n1"), .diagnosis = said, .singled_out = true}));
  }
  void fail_after_a_reboot() {
    start();
    script_gives(CheckOutcome::fail);
    log("n1", off_bus);
    pass(1h);
  }
};

TEST_F(SiteScript, ThatFailsAfterARepairGetsAnAdministratorAndNoHeavierRepair) {
  fail_after_a_reboot();
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_TRUE(tickets.at(1).remote);
  EXPECT_THAT(tickets.at(1).instructions, HasSubstr("/scratch is not mounted"));
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
}

TEST_F(SiteScript, IsRunAgainUntilItPassesAlsoAfterARestartOfTheController) {
  fail_after_a_reboot();
  start();
  script_gives(CheckOutcome::unknown);
  pass(1h);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
  script_gives(CheckOutcome::pass);
  pass(15min);
  EXPECT_EQ(tickets.at(1).state, TicketState::cancelled);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  const std::size_t tasks = machines["n1"].tasks.size();
  pass(1h);
  EXPECT_EQ(machines["n1"].tasks.size(), tasks);
}

TEST_F(SiteScript, ThatTheSiteRemovesNoLongerKeepsTheNodeOut) {
  fail_after_a_reboot();
  machines["n1"].checks.clear();
  pass(15min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(SiteScript, ThatPassesWithdrawsTheQuestionThatWaitsForAPerson) {
  settings.policy.mode = Mode::approve;
  fail_after_a_reboot();
  must(send(event::Approve{1, alice}));
  pass(1h);
  EXPECT_EQ(state(), NodeState::cordoned);
  script_gives(CheckOutcome::pass);
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(SiteScript, ThatFailsBesideASubmittedLogSendsNobodyToTheRack) {
  start();
  script_gives(CheckOutcome::fail);
  submit_a_log();
  pass(1h);
  EXPECT_TRUE(tickets.at(1).remote);
  script_gives(CheckOutcome::pass);
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(SiteScript, ThatFailsBesideASubmittedLogIsNamedAndNeedsNoPersonOnceItPasses) {
  settings.policy.mode = Mode::approve;
  start();
  script_gives(CheckOutcome::fail);
  submit_a_log();
  pass(1h);
  EXPECT_THAT(machines["n1"].status.reason, HasSubstr("site-check-failed"));
  script_gives(CheckOutcome::pass);
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(SiteScript, WithASignatureIsNotClearedByHealthThatNeverListsIt) {
  machines["n1"].health = HealthReport();
  start();
  script_gives(CheckOutcome::fail);
  machines["n1"].checks.front().signals = {
      {.signature = "filesystem-full", .component = {.kind = ComponentKind::disk, .name = "/scratch"}}};
  log("n1", off_bus);
  pass(3h);
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_TRUE(tickets.at(1).remote);
  EXPECT_EQ(tickets.at(1).state, TicketState::open);
}

TEST_F(SiteScript, IsNotMistakenForATestThatFailsUnderTheSameSignature) {
  start();
  script_gives(CheckOutcome::fail);
  CheckResult& test = machines["n1"].checks.front();
  test.kind = CheckKind::test;
  test.signals = {{.signature = "site-check-failed", .component = {.name = "scratch"}}};
  log("n1", off_bus);
  pass(1h);
  EXPECT_FALSE(tickets.at(1).remote);
}

TEST_F(SiteScript, DoesNotExcuseARepairAfterWhichATestFailsToo) {
  machines["n1"].health = HealthReport{.has_tests = true};
  machines["n1"].tests = {{.name = "load", .outcome = CheckOutcome::fail, .kind = CheckKind::test}};
  fail_after_a_reboot();
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "power-cycle"));
}

}  // namespace
}  // namespace gpumend
