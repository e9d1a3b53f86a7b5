// What stops gpumend must always work, and what a person decides must rest on what they saw.

#include "engine/rig.h"

namespace gpumend {
namespace {

class Brakes : public Rig {
 protected:
  // An engine of its own, since booking so many one by one would be slow.
  void start_with_windows(Time until) {
    Snapshot snapshot{.nodes = {{.name = node_named("n1")}}};
    for (std::uint64_t id = 1; id <= 10'000; ++id)
      snapshot.suspensions.push_back({id, {SuspensionKind::maintenance, "node:n1", until - 1h, until, "bob"}});
    engine.emplace(catalog(), settings, std::move(snapshot));
  }
  const event::Suspend window{SuspensionKind::maintenance, "fleet", {}, 1h, alice};
};

TEST_F(Brakes, APauseAndAnExclusionAreNeverRefusedForLackOfRoom) {
  start_with_windows(now + 24h);
  EXPECT_FALSE(send(window));
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, {}, alice}));
  must(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, {}, {"alice", "debugging"}}));
}

TEST_F(Brakes, WindowsThatAreOverTakeNoRoom) {
  start_with_windows(now - 1h);
  must(send(window));
  EXPECT_EQ(engine->suspensions(now).size(), 1);
}

TEST_F(Brakes, APauseBookedForLaterDoesNotLiftTheOneInForce) {
  start();
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, {}, alice}));
  must(send(event::Suspend{SuspensionKind::pause, "fleet", now + 24h, 1h, alice}));
  log("n1", off_bus);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(Brakes, ARetiredNodeDoesNotKeepASignaturesBreakerFromOpening) {
  rack_up(4, 3);
  start();
  must(send(event::Retire{node_named("n12"), {"alice", "scrapped"}}));
  for (const char* node : {"n1", "n4", "n7", "n10", "n2"}) log(node, off_bus);
  EXPECT_EQ(breakers.at(1).scope, "signature:gpu-off-bus");
  EXPECT_THAT(calls("n10"), IsEmpty());
  EXPECT_THAT(calls("n2"), IsEmpty());
}

TEST_F(Brakes, ABreakerWhoseCanaryIsRetiredTriesAnother) {
  rack_up(2, 8);
  settings.policy.mode = Mode::approve;
  start();
  for (const char* node : {"n1", "n2", "n3"}) log(node, off_bus);
  pass(35min);
  const NodeName first = breakers.at(1).canary.value();
  must(send(event::Retire{first, {"alice", "scrapped"}}));
  pass(5min);
  EXPECT_NE(breakers.at(1).canary.value_or(first), first);
}

class SecondOperator : public Rig {
 protected:
  SecondOperator() {
    settings.policy.mode = Mode::approve;
    start();
    run_job("n1");
    log("n1", off_bus);
  }
  const event::Actor bob{"bob", ""};
};

TEST_F(SecondOperator, AnApprovalIsNotOverriddenByAnAnswerToTheOldQuestion) {
  must(send(event::Approve{1, bob}));
  EXPECT_FALSE(send(event::Reject{1, alice, Action::reboot}));
  EXPECT_FALSE(send(event::Approve{1, alice, Action::power_cycle, Action::reboot}));
  EXPECT_THAT(outcomes(), ElementsAre("reboot waiting"));
  must(send(event::Reject{1, alice}));
}

TEST_F(SecondOperator, AnOrderForANodeIsRefusedOnceSomeoneHasDecidedOtherwise) {
  const NodeName node = node_named("n1");
  const std::string seen = engine->why(node, now)->revision;
  pass(10min);
  EXPECT_EQ(engine->why(node, now)->revision, seen);
  must(send(event::Reject{1, bob}));
  EXPECT_FALSE(send(event::Release{node, true, alice, seen}));
  EXPECT_FALSE(send(event::ChooseRepair{node, Action::power_cycle, alice, false, {}, seen}));
  must(send(event::ChooseRepair{node, Action::power_cycle, alice, false, {}, engine->why(node, now)->revision}));
}

TEST_F(SecondOperator, APauseOrAMuteIsNeitherShortenedNorEndedUnseen) {
  const std::vector<Suspension> none;
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, {}, bob, none}));
  EXPECT_FALSE(send(event::Suspend{SuspensionKind::pause, "fleet", {}, 1h, alice, none}));
  const std::vector<Suspension> seen = engine->suspensions(now);
  pass(1min);
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, 4h, bob}));
  EXPECT_FALSE(send(event::Resume{SuspensionKind::pause, "fleet", alice, seen}));
  must(send(event::Resume{SuspensionKind::pause, "fleet", alice, engine->suspensions(now)}));

  must(send(event::MuteSignature{"gpu-off-bus", 2h, bob}));
  EXPECT_FALSE(send(event::MuteSignature{"gpu-off-bus", {}, alice, now + 1h}));
  must(send(event::MuteSignature{"gpu-off-bus", {}, alice, now + 2h}));
}

class Wiping : public Rig {
 protected:
  Wiping() { settings.executors = {{Action::reprovision, 1h}}; }
  const NodeName node = node_named("n1");
};

TEST_F(Wiping, AnOrderSaysWhatIsLostAndNeedsItsPhrase) {
  start();
  run_job("n1");
  for (const char* phrase : {"", "wipe n2"}) {
    const auto order = send(event::ChooseRepair{node, Action::reprovision, alice, false, {phrase}});
    ASSERT_FALSE(order);
    EXPECT_THAT(order.error().message, HasSubstr("everything on the local disks of n1"));
    EXPECT_EQ(order.error().confirm, "wipe n1");
  }
  EXPECT_THAT(calls(), IsEmpty());
  must(send(event::ChooseRepair{node, Action::reprovision, alice, false, {"wipe n1"}}));
  EXPECT_THAT(machines["n1"].told, HasSubstr("local disks will be erased"));
  EXPECT_TRUE(machines["n1"].asked_to_checkpoint);
}

TEST_F(Wiping, AnApprovalNamesTheCheckpointThatIsLost) {
  start();
  run_job("n1");
  machines["n1"].status.jobs[0].checkpointed = now;
  machines["n1"].status.jobs[0].checkpoint_local = true;
  must(send(event::ChooseRepair{node, Action::validate, alice}));
  const auto instead = send(event::Approve{1, alice, Action::reprovision, {}});
  ASSERT_FALSE(instead);
  EXPECT_THAT(instead.error().message, HasSubstr("the checkpoint of job 7 (bob)"));
}

TEST_F(Wiping, OwnersAreToldEvenIfTheirJobsAreNeverEvicted) {
  settings.policy.wait_for_idle.deadline.reset();
  settings.policy.ladder = {Action::reprovision, Action::ticket};
  start();
  run_job("n1");
  log("n1", off_bus);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("loses local data"));
  must(send(event::Approve{1, alice}));
  EXPECT_THAT(machines["n1"].told, HasSubstr("will be erased when its jobs have ended"));
}

}  // namespace
}  // namespace gpumend
