#include "engine/rig.h"

namespace gpumend {
namespace {

using Looking = Rig;

TEST_F(Looking, AnOutageIsIdleOnlyOnceItsJobHasGoneEvenAcrossARestart) {
  settings.policy.mode = Mode::approve;
  start();
  run_job("n1");
  const Time fault = now;
  log("n1", off_bus);
  pass(1h);
  start();
  pass(1h);
  EXPECT_EQ(outages.at(1).began, fault);
  EXPECT_FALSE(outages.at(1).idle);
  const Time approved = now;
  must(send(event::Approve{1, alice}));
  pass(1h);
  const Outage& outage = outages.at(1);
  EXPECT_GT(outage.idle, approved);
  EXPECT_GT(outage.ended, outage.idle);
  EXPECT_EQ(std::tuple(outage.signature, outage.gpus, outage.returned), std::tuple("gpu-off-bus", 8U, true));
}

TEST_F(Looking, RetirementEndsAnOutageAndIsNoReturn) {
  start();
  log("n1", off_bus);
  must(send(event::Retire{node_named("n1"), {"alice", "scrap"}}));
  must(send(event::Retire{node_named("n2"), {"alice", "scrap"}}));
  ASSERT_EQ(outages.size(), 1U);
  EXPECT_EQ(outages.at(1).ended, now);
  EXPECT_FALSE(outages.at(1).returned);
  const Overview view = engine->overview(now);
  EXPECT_EQ(std::tuple(view.nodes, view.gpus, view.gpus_available), std::tuple(10U, 64U, 64U));
}

TEST_F(Looking, ANodeIsStuckOnlyIfNothingElseAsksForAPerson) {
  settings.policy.mode = Mode::approve;
  settings.policy.breaker.min_nodes = 10;
  settings.policy.limits.fleet.out_of_service = {2, false};
  start();
  for (const char* node : {"n1", "n2", "n3"}) log(node, off_bus);
  must(send(event::Reject{2, alice}));
  machines["n4"].up = false;
  pass(5min);
  const Overview view = engine->overview(now);
  std::vector<bool> stuck;
  std::ranges::transform(view.incidents, std::back_inserter(stuck), &OpenIncident::stuck);
  EXPECT_THAT(stuck, ElementsAre(false, true, true));
  EXPECT_THAT(view.stale, ElementsAre(node_named("n4")));
  EXPECT_EQ(view.gpus_available, 64U);
}

TEST_F(Looking, TheLayoutChangesWithThePlacesAndWithNothingElse) {
  start();
  const std::string before = engine->overview(now).layout;
  log("n1", off_bus);
  pass(1h);
  EXPECT_EQ(engine->overview(now).layout, before);
  must(send(event::Listed{as_listed({node_named("n11")})}));
  EXPECT_NE(engine->overview(now).layout, before);
  EXPECT_EQ(engine->places().at(2).node.str(), "n11");
  EXPECT_THAT(engine->overview(now).missing, ElementsAre(node_named("n11")));
}

TEST_F(Looking, AnApprovalComesWithItsJobsAndEveryChoiceThatWouldBeTaken) {
  settings.policy.mode = Mode::approve;
  settings.executors = {{Action::reboot, 20min}, {Action::reprovision, 1h}, {Action::migrate, 1h}};
  start();
  run_job("n1", 64);
  log("n1", off_bus);
  const Explanation asked = engine->approvals(0, 10, now).at(0);
  EXPECT_EQ(asked.jobs.at(0).gpus, 64U);
  EXPECT_THAT(asked.evidence.at(0).text, HasSubstr("79"));
  std::vector<std::string> choices;
  choices.reserve(asked.choices.size());
  for (const Choice& each : asked.choices) choices.push_back(fmt::format("{} {}", each.action, each.loses_data));
  EXPECT_THAT(choices, ElementsAre("validate false", "reboot false", "reprovision true", "ticket false"));
  must(send(event::Approve{1, alice}));
  EXPECT_THAT(engine->approvals(0, 10, now), IsEmpty());
}

TEST_F(Looking, ATicketKeepsHowItsValidationEnded) {
  settings.executors.clear();
  start();
  log("n1", off_bus);
  pass(5min);
  EXPECT_FALSE(tickets.at(1).validation);
  must(send(event::FinishTicket{1, alice}));
  pass(1min);
  EXPECT_EQ(std::pair(tickets.at(1).state, tickets.at(1).validation),
            std::pair(TicketState::open, std::optional(TestState::failed)));
  reboot("n1");
  must(send(event::FinishTicket{1, alice}));
  EXPECT_EQ(tickets.at(1).validation, TestState::running);
  log("n1", gsp_timeout);
  pass(5min);
  EXPECT_EQ(tickets.at(1).validation, TestState::cancelled);
  reboot("n1");
  must(send(event::FinishTicket{2, alice}));
  pass(10min);
  EXPECT_EQ(tickets.at(2).validation, TestState::passed);
}

}  // namespace
}  // namespace gpumend
