#include "engine/rig.h"

namespace gpumend {
namespace {

class Requests : public Rig {
 protected:
  void begin(DetectorTrust trust) {
    settings.detectors["watch"] = trust;
    start();
  }
  void ask(const std::string& what, RequestChannel channel = RequestChannel::call, const std::string& node = "n1") {
    must(send(event::Requested{node_named(node), {"watch", what, channel, what, "it says so"}}));
  }
  void withdraw(const std::string& what) { must(send(event::RequestWithdrawn{node_named("n1"), {"watch", what}})); }
  RequestState result() { return engine->find(node_named("n1"))->requests.back().state; }
};

TEST_F(Requests, OneThatIsFullyTrustedIsServedOnceHoweverOftenItComes) {
  begin(DetectorTrust::full);
  for (int i = 0; i < 4; ++i) {
    ask("reboot");
    pass(10min);
    start();
  }
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_EQ(result(), RequestState::succeeded);
}

TEST_F(Requests, ASecondOneForATestIsTestedAgain) {
  begin(DetectorTrust::full);
  for (const char* key : {"first", "second"}) {
    must(send(event::Requested{node_named("n1"), {"watch", key, RequestChannel::call, "validate", "it says so"}}));
    pass(1h);
    EXPECT_EQ(result(), RequestState::succeeded);
  }
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon", "cordon", "uncordon"));
}

TEST_F(Requests, OneThatIsObservedOrMutedTouchesNothing) {
  begin(DetectorTrust::observe);
  ask("reboot");
  settings.detectors["watch"] = DetectorTrust::full;
  start();
  must(send(event::MuteSignature{"gpu-off-bus", 1h, alice}));
  ask("gpu-off-bus", RequestChannel::alert);
  pass(2h);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_EQ(result(), RequestState::ignored);
  ask("gpu-off-bus", RequestChannel::alert);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Requests, OneThatIsTrustedToCheckLeadsToTheNodesOwnChecks) {
  machines["n1"].checks = {{.name = "site", .outcome = CheckOutcome::pass}};
  begin(DetectorTrust::check);
  ask("reprovision");
  pass(10min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_EQ(result(), RequestState::unconfirmed);
}

TEST_F(Requests, LesserTrustNeedsAPersonUnlessTheNodesOwnLogSaysAsMuch) {
  begin(DetectorTrust::approve);
  ask("reboot");
  pass(10min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval"));
  log("n1", off_bus);
  pass(10min);
  EXPECT_THAT(calls(), testing::Contains("reboot"));
}

TEST_F(Requests, LesserTrustCannotMakeTheNodesOwnRepairHeavier) {
  begin(DetectorTrust::approve);
  log("n1", off_bus);
  ask("power-cycle");
  pass(1h);
  EXPECT_THAT(calls(), testing::Not(testing::Contains("power-cycle")));
  EXPECT_EQ(result(), RequestState::accepted);
}

TEST_F(Requests, ABurstOfThemOpensABreaker) {
  settings.policy.limits.fleet.out_of_service.reset();
  begin(DetectorTrust::full);
  for (const char* node : {"n1", "n2", "n3", "n4"}) ask("reboot", RequestChannel::call, node);
  pass(20min);
  EXPECT_FALSE(breakers.empty());
  EXPECT_THAT(calls(), testing::Not(testing::Contains("reboot")));
}

TEST_F(Requests, AnAlertThatOutlastsEveryRepairEndsInATicket) {
  begin(DetectorTrust::full);
  ask("reboot", RequestChannel::alert);
  pass(3h);
  EXPECT_THAT(outcomes(), ElementsAre("reboot failed", "power-cycle failed"));
  withdraw("reboot");
  must(send(event::FinishTicket{1, alice}));
  reboot("n1");
  pass(10min);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Requests, OneThatIsWithdrawnInTimeCostsNoRepair) {
  begin(DetectorTrust::full);
  ask("reboot", RequestChannel::alert);
  withdraw("reboot");
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
}

TEST_F(Requests, AFaultyGpuIsRepairedThoughItsAlertResolves) {
  begin(DetectorTrust::full);
  ask("gpu-off-bus", RequestChannel::alert);
  withdraw("gpu-off-bus");
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Requests, APersonsReleaseOutranksAnAlertThatGoesOnFiring) {
  begin(DetectorTrust::approve);
  ask("reboot", RequestChannel::alert);
  must(send(event::Release{node_named("n1"), false, alice}));
  pass(10min);
  ask("reboot", RequestChannel::alert);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
  EXPECT_EQ(result(), RequestState::dismissed);
}

TEST_F(Requests, ARestartByAnotherHandDoesNotAnswerOneForMore) {
  begin(DetectorTrust::full);
  ask("power-cycle");
  reboot("n1");
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "power-cycle", "uncordon"));
}

}  // namespace
}  // namespace gpumend
