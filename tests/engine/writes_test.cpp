#include "engine/rig.h"

namespace gpumend {
namespace {

// The rig's scheduler answers at once. Under `delay`, a write waits instead, until `deliver` gives it its turn.
class WithLateWrites : public Rig {
 protected:
  WithLateWrites() { settings.policy.mode = Mode::approve; }

  Result<NodeStatus> status_of(const effect::ReadNodeStatus& look) {
    if (!scheduler_error.empty()) return fail("{}", scheduler_error);
    NodeStatus status = machines[look.node.str()].status;
    for (const NodeName& name : look.neighbours) {
      const NodeStatus& other = machines[name.str()].status;
      status.neighbours.push_back({name, other.cordoned, other.jobs});
    }
    return status;
  }

  template <class Write>
  Write delay(const Event& event) {
    std::optional<Write> write;
    for (std::deque<Event> events{event}; !events.empty(); events.pop_front()) {
      for (const Step step = engine->step(events.front(), now).value(); const Effect& effect : step.effects) {
        if (const auto* wanted = std::get_if<Write>(&effect)) write = *wanted;
        if (const auto* look = std::get_if<effect::ReadNodeStatus>(&effect))
          events.emplace_back(event::Status{look->node, look->call, status_of(*look)});
      }
    }
    return write.value();
  }

  // Returns why the write is dropped, or nothing if it may go out.
  std::optional<Objection::Kind> deliver(const Effect& write) {
    std::optional<Result<NodeStatus>> fresh;
    if (const auto look = read_before(write)) fresh = status_of(*look);
    auto objection = engine->objection_to(write, now);
    if (!objection) objection = objection_to(write, now - guard_of(write)->decided, fresh);
    if (!objection) return std::nullopt;
    must(send(answer_for_dropped(write, *objection)));
    return objection->kind;
  }

  effect::Cordon late_cordon(const std::string& node = "n1") {
    return delay<effect::Cordon>(
        event::Report{node_named(node), {.boot = "1", .batch = batch_of(node, off_bus), .caught_up = true}});
  }
  void await_approval() {
    start();
    log("n1", off_bus);
    pass(10min);
  }
  effect::Act late_act() {
    settings.evidence_timeout = {};
    await_approval();
    return delay<effect::Act>(event::Approve{1, alice});
  }
  effect::Evict late_eviction() {
    settings.policy.wait_for_idle = {.deadline = 0s, .grace = 0s};
    run_job("n1");
    await_approval();
    return delay<effect::Evict>(event::Approve{1, alice});
  }
  effect::Uncordon late_release() {
    await_approval();
    return delay<effect::Uncordon>(event::Release{node_named("n1"), true, {"alice", "a false alarm"}});
  }
  void order(SuspensionKind kind) {
    must(send(event::Suspend{.kind = kind,
                             .scope = kind == SuspensionKind::pause ? "fleet" : "node:n1",
                             .length = 1h,
                             .by = {"alice", "hands off"}}));
  }
  void drain_by_hand() {
    machines["n1"].status.cordoned = true;
    machines["n1"].status.reason = "new firmware";
  }
  void lift_cordon() {
    machines["n1"].status.cordoned = false;
    machines["n1"].status.reason.clear();
  }

  using enum Objection::Kind;
};

TEST_F(WithLateWrites, ACordonGoesOutIfNothingHasChanged) {
  start();
  const auto cordon = late_cordon();
  now += 10s;
  order(SuspensionKind::exclusion);
  EXPECT_EQ(deliver(cordon), std::nullopt);
}

TEST_F(WithLateWrites, ACordonIsDroppedUnderANewPauseAndMadeOnceThatEnds) {
  start();
  const auto cordon = late_cordon();
  order(SuspensionKind::pause);
  EXPECT_EQ(deliver(cordon), held);
  pass(50min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(waits_for(), HasSubstr("alice's pause"));
  EXPECT_EQ(story(HistoryKind::page), "");
  pass(15min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(WithLateWrites, ACordonThatFailedIsNotTriedAgainUnderAPause) {
  scheduler_error = "it is down";
  start();
  log("n1", off_bus);
  order(SuspensionKind::pause);
  scheduler_error.clear();
  pass(30min);
  EXPECT_THAT(calls(), IsEmpty());
}

TEST_F(WithLateWrites, ACordonIsDroppedOnceItsRuleHasOpenedABreaker) {
  start();
  const auto cordon = late_cordon();
  for (const char* node : {"n2", "n3", "n4", "n5", "n6"}) log(node, off_bus);
  EXPECT_EQ(deliver(cordon), held);
  pass(5min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(waits_for(), HasSubstr("breaker"));
}

TEST_F(WithLateWrites, ACordonIsDroppedOnceTheModeIsObserve) {
  start();
  const auto cordon = late_cordon();
  settings.policy.mode = Mode::observe;
  must(send(event::Configure{std::make_shared<Settings>(settings), alice}));
  EXPECT_EQ(deliver(cordon), held);
}

TEST_F(WithLateWrites, ACordonLeavesANewerDrainAlone) {
  start();
  const auto cordon = late_cordon();
  drain_by_hand();
  EXPECT_TRUE(overtaken(cordon, machines["n1"].status));
  EXPECT_FALSE(overtaken(cordon, {.cordoned = true, .reason = cordon.reason}));
  EXPECT_EQ(deliver(cordon), changed);
  pass(5min);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(), HasSubstr("Someone else has the node cordoned ('new firmware')"));
}

TEST_F(WithLateWrites, ACordonThatExpiresOrFollowsAFailedReadIsMadeAfresh) {
  start();
  const auto first = late_cordon();
  now += 2min;
  EXPECT_EQ(deliver(first), expired);
  const auto second = late_cordon("n2");
  scheduler_error = "it is down";
  EXPECT_EQ(deliver(second), unreadable);
  scheduler_error.clear();
  pass(1min);
  EXPECT_THAT(calls("n1"), ElementsAre("cordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
}

TEST_F(WithLateWrites, AnEvictionIsDroppedUnderANewWindow) {
  const auto eviction = late_eviction();
  EXPECT_EQ(deliver(eviction), std::nullopt);
  order(SuspensionKind::maintenance);
  EXPECT_EQ(deliver(eviction), held);
  pass(30min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(WithLateWrites, AnEvictionIsDroppedOnceItsRepairIsRejected) {
  const auto eviction = late_eviction();
  must(send(event::Reject{1, alice}));
  EXPECT_EQ(deliver(eviction), superseded);
}

TEST_F(WithLateWrites, AnEvictionSparesAJobThatItWasNotDecidedOn) {
  const auto eviction = late_eviction();
  machines["n1"].status.jobs.front().id = "8";
  EXPECT_EQ(deliver(eviction), changed);
}

TEST_F(WithLateWrites, AnActionIsDroppedUnderANewExclusionAndItsLadderDoesNotClimb) {
  const auto act = late_act();
  EXPECT_EQ(deliver(act), std::nullopt);
  order(SuspensionKind::exclusion);
  EXPECT_EQ(deliver(act), held);
  pass(70min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot cancelled", "reboot awaiting-approval"));
}

TEST_F(WithLateWrites, AnActionIsDroppedOnceTheNodeHasRestarted) {
  const auto act = late_act();
  reboot("n1");
  EXPECT_EQ(deliver(act), superseded);
}

TEST_F(WithLateWrites, AnActionIsDroppedOnceTheNodeTakesJobsAgain) {
  const auto act = late_act();
  lift_cordon();
  EXPECT_EQ(deliver(act), changed);
}

TEST_F(WithLateWrites, AReleaseLeavesANewerDrainAlone) {
  const auto release = late_release();
  drain_by_hand();
  EXPECT_EQ(deliver(release), changed);
  pass(5min);
  EXPECT_EQ(machines["n1"].status.reason, "new firmware");
  EXPECT_THAT(engine->find(node_named("n1"))->releases_in_doubt, IsEmpty());
}

TEST_F(WithLateWrites, AReleaseIsDroppedAtANewFault) {
  const auto release = late_release();
  log("n1", off_bus);
  EXPECT_EQ(deliver(release), superseded);
}

class AfterAnUnansweredRelease : public WithLateWrites {
 protected:
  void SetUp() override {
    settings.policy.settle = settings.policy.cooldown = settings.evidence_timeout = {};
    const auto release = late_release();
    must(send(event::Written{release.node, release.call, fail("it timed out")}));
    start();
    pass(1s);
    log("n1", off_bus);
    ASSERT_THAT(calls(), ElementsAre("cordon", "uncordon", "cordon"));
  }
};

TEST_F(AfterAnUnansweredRelease, ACordonThatGoesIsMadeAgainButOnlyOnce) {
  lift_cordon();
  pass(1min);
  EXPECT_TRUE(machines["n1"].status.cordoned);
  EXPECT_THAT(story(), Not(HasSubstr("stands as an override")));
  lift_cordon();
  pass(1min);
  EXPECT_THAT(story(), HasSubstr("stands as an override"));
}

TEST_F(AfterAnUnansweredRelease, ASecondLossOverrulesNoFaultThatCameAfterTheFirst) {
  lift_cordon();
  pass(1min);
  must(send(event::Release{node_named("n1"), false, alice}));
  log("n1", gsp_timeout);
  pass(1min);
  lift_cordon();
  pass(1min);
  EXPECT_TRUE(machines["n1"].status.cordoned);
  EXPECT_THAT(story(), Not(HasSubstr("stands as an override")));
}

TEST_F(AfterAnUnansweredRelease, ASecondLossOverrulesNoFaultThatCameBackAfterTheFirst) {
  log("n1", off_bus);
  lift_cordon();
  pass(1min);
  must(send(event::Release{node_named("n1"), false, alice}));
  log("n1", off_bus);
  pass(1min);
  lift_cordon();
  pass(1min);
  EXPECT_TRUE(machines["n1"].status.cordoned);
  EXPECT_THAT(story(), Not(HasSubstr("stands as an override")));
}

TEST_F(AfterAnUnansweredRelease, ACordonThatGoesMuchLaterIsAnOverride) {
  pass(11min);
  lift_cordon();
  pass(1min);
  EXPECT_THAT(story(), HasSubstr("stands as an override"));
}

TEST_F(AfterAnUnansweredRelease, AnActionWaitsForItToRunOut) {
  must(send(event::Approve{2, alice}));
  pass(20s);
  EXPECT_THAT(waits_for(), HasSubstr("never answered"));
  pass(20s);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon", "cordon", "reboot"));
}

}  // namespace
}  // namespace gpumend
