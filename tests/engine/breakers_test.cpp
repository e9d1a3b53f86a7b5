#include "engine/rig.h"

namespace gpumend {
namespace {

class Bursts : public Rig {
 protected:
  void fail_nodes(int first, int last, const std::string& lines = off_bus) {
    for (int i = first; i <= last; ++i) log(fmt::format("n{}", i), lines);
  }
  std::vector<std::string> open() {
    std::vector<std::string> scopes;
    for (const auto& [id, breaker] : breakers) {
      if (breaker.state == BreakerState::open) scopes.push_back(breaker.scope);
    }
    return scopes;
  }
  long count(const std::string& call) {
    return std::ranges::count_if(machines,
                                 [&](const auto& each) { return std::ranges::count(each.second.calls, call) > 0; });
  }
};

TEST_F(Bursts, InOneRackStopRepairsThereAndNowhereElseWithOnePage) {
  rack_up(2, 8);
  start();
  fail_nodes(1, 6);
  log("n9", off_bus);
  pass(20min);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A"));
  EXPECT_EQ(count("cordon"), 7);
  EXPECT_EQ(count("reboot"), 1);
  EXPECT_EQ(state("n9"), NodeState::in_service);
  EXPECT_EQ(std::ranges::count(history, HistoryKind::page, &HistoryEntry::kind), 1);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("suspect the rack's power"));
}

TEST_F(Bursts, NeedBothTheirNumberAndTheirShareWithinTheWindow) {
  rack_up(2, 16);
  settings.policy.mode = Mode::approve;
  start();
  fail_nodes(1, 3);
  EXPECT_THAT(open(), IsEmpty());
  pass(11min);
  fail_nodes(4, 6);
  EXPECT_THAT(open(), IsEmpty());
  start();
  fail_nodes(7, 7);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A")) << "a restart forgets no fault";
}

TEST_F(Bursts, AreNarrowedWhenALoneFaultCameFirst) {
  rack_up(3, 4);
  start();
  log("n12", off_bus);
  fail_nodes(1, 4);
  pass(20min);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A"));
  EXPECT_THAT(calls("n12"), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Bursts, AcrossManyRacksAreOneIncidentAtWhatTheyShare) {
  rack_up(6, 4);
  for (int i = 1; i <= 12; ++i) placed(fmt::format("n{}", i)).power_feed = "pdu-1";
  start();
  fail_nodes(1, 12);
  pass(5min);
  EXPECT_THAT(open(), ElementsAre("power-feed:pdu-1"));
  EXPECT_EQ(breakers.rbegin()->second.nodes.size(), 12U);
  EXPECT_EQ(std::ranges::count(history, HistoryKind::page, &HistoryEntry::kind), 1);
}

TEST_F(Bursts, FollowADriverVersionAcrossRacks) {
  rack_up(8, 2);
  for (const char* node : {"n1", "n3", "n5", "n7"}) placed(node).driver = "580.1";
  start();
  for (const char* node : {"n1", "n3", "n5"}) log(node, off_bus);
  EXPECT_THAT(open(), ElementsAre("driver:580.1"));
}

TEST_F(Bursts, FollowASwitchAcrossRacks) {
  rack_up(8, 2);
  for (const char* node : {"n1", "n3", "n5", "n7"}) placed(node).network_switch = "shared";
  start();
  for (const char* node : {"n1", "n3", "n5"}) log(node, off_bus);
  EXPECT_THAT(open(), ElementsAre("switch:shared"));
}

TEST_F(Bursts, FollowAHallAcrossRacks) {
  rack_up(8, 2);
  for (int i = 1; i <= 6; ++i) placed(fmt::format("n{}", i)).location.hall = "H2";
  start();
  for (const char* node : {"n1", "n3", "n5"}) log(node, off_bus);
  EXPECT_THAT(open(), ElementsAre("hall:H2"));
}

TEST_F(Bursts, OfFaultsThatShareNothingElseStopTheFleet) {
  start();
  log("n1", off_bus);
  log("n2", gsp_timeout);
  log("n3", xid(48));
  pass(20min);
  EXPECT_THAT(open(), ElementsAre("fleet"));
  EXPECT_EQ(count("reboot"), 0);
}

TEST_F(Bursts, OfABadRuleStopEvenTheCordonsWhileOtherFaultsAreRepaired) {
  fleet_size = 12;
  start();
  fail_nodes(1, 11);
  log("n12", gsp_timeout);
  pass(20min);
  EXPECT_THAT(open(), ElementsAre("signature:gpu-off-bus"));
  EXPECT_EQ(count("cordon"), 3);
  EXPECT_THAT(calls("n12"), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(Bursts, OfAProgramsFaultsOpenNothing) {
  start();
  fail_nodes(1, 10, xid(45));
  EXPECT_THAT(breakers, IsEmpty());
}

TEST_F(Bursts, LetValidatedNodesReturn) {
  rack_up(2, 8);
  start();
  log("n8", off_bus);
  pass(3min);
  fail_nodes(1, 6);
  reboot("n1");
  pass(10min);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A"));
  EXPECT_EQ(count("uncordon"), 2);
}

TEST_F(Bursts, EndAfterQuietAndOneCanary) {
  rack_up(2, 8);
  start();
  fail_nodes(1, 6);
  pass(20min);
  fail_nodes(7, 7);
  pass(29min);
  EXPECT_EQ(count("reboot"), 0);
  pass(3min);
  EXPECT_EQ(count("reboot"), 1);
  pass(30min);
  EXPECT_THAT(open(), IsEmpty());
  EXPECT_EQ(count("uncordon"), 7);
}

TEST_F(Bursts, StayOpenForAPersonAfterAFailedCanary) {
  rack_up(2, 8);
  start();
  machines["n1"].survives = off_bus;
  fail_nodes(1, 6);
  pass(3h);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
  EXPECT_EQ(count("reboot"), 1);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A"));
}

TEST_F(Bursts, ClosedByHandPlanFromThePresent) {
  start();
  fail_nodes(1, 6);
  for (const char* node : {"n1", "n4", "n5"}) reboot(node);
  must(send(event::CloseBreaker{"signature:gpu-off-bus", alice}));
  start();
  log("n10", off_bus);
  pass(20min);
  EXPECT_THAT(open(), IsEmpty());
  EXPECT_EQ(count("reboot"), 4);
  EXPECT_THAT(calls("n4"), ElementsAre("cordon", "uncordon")) << "it restarted, so it is only validated";
}

TEST_F(Bursts, HoldAManualRepairUnlessItIsAnAuditedOverride) {
  rack_up(2, 8);
  start();
  fail_nodes(1, 6);
  must(send(event::ChooseRepair{node_named("n1"), Action::reboot, alice}));
  EXPECT_THAT(error_of(send(event::ChooseRepair{node_named("n2"), Action::reboot, alice, true})),
              HasSubstr("needs a reason"));
  must(send(event::ChooseRepair{node_named("n2"), Action::reboot, {"alice", "testing the PDU"}, true}));
  pass(10min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(story(), HasSubstr("overriding budgets, breakers and delays: testing the PDU"));
}

TEST_F(Bursts, DuringMaintenanceAreCordonedButNeitherRepairedNorCounted) {
  rack_up(2, 8);
  start();
  must(send(event::Suspend{SuspensionKind::maintenance, "rack:H1/A", now + 10min, 1h, alice}));
  pass(11min);
  fail_nodes(1, 6);
  for (int i = 2; i <= 6; ++i) reboot(fmt::format("n{}", i));
  pass(58min);
  EXPECT_EQ(count("cordon"), 6);
  EXPECT_EQ(count("reboot"), 0);
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_EQ(count("reboot"), 1);
  EXPECT_THAT(breakers, IsEmpty());
}

TEST_F(Bursts, AndEverythingElseWaitOutAPause) {
  start();
  log("n1", off_bus);
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, {}, alice}));
  log("n2", gsp_timeout);
  pass(1h);
  EXPECT_EQ(count("cordon") + count("reboot"), 1);
  must(send(event::Resume{SuspensionKind::pause, "fleet", alice}));
  pass(10min);
  EXPECT_EQ(count("uncordon"), 2);
}

TEST_F(Bursts, TooSmallForABreakerStillMeetTheRacksBudget) {
  rack_up(2, 8);
  settings.policy.limits.per[ScopeKind::rack].out_of_service = {1, true};
  start();
  fail_nodes(1, 2);
  log("n9", gsp_timeout);
  EXPECT_EQ(count("cordon"), 2);
  EXPECT_THAT(waits_for("n2"), HasSubstr("allows 1 node in rack:H1/A"));
}

TEST_F(Bursts, CountNodesThatWereOutAlreadyForSomethingLess) {
  rack_up(2, 4);
  start();
  for (const char* node : {"n1", "n2"}) run_job(node);
  fail_nodes(1, 2, xid(63, "x", "1a"));
  pass(1h);
  fail_nodes(1, 4);
  pass(20min);
  EXPECT_THAT(open(), ElementsAre("rack:H1/A"));
  EXPECT_EQ(count("evict") + count("reboot"), 0);
}

TEST_F(Bursts, PickACanaryThatIsIdleAndNotExcluded) {
  rack_up(2, 8);
  start();
  run_job("n2");
  fail_nodes(1, 4);
  must(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, {}, {"alice", "looking"}}));
  pass(31min);
  EXPECT_THAT(story(HistoryKind::breaker), HasSubstr("Trying one repair, on n3"));
}

}  // namespace
}  // namespace gpumend
