#include "engine/reports.h"
#include "engine/rig.h"

namespace gpumend {
namespace {

// n1's agents are driven by hand here. The rig's own stays silent.
class Clones : public Rig {
 protected:
  struct Agent {
    std::string boot;
    std::uint64_t run = 0;
    std::string machine;
    std::optional<Time> booted;
    std::optional<Batch> unsent;
    std::vector<LogMark> acknowledged;
  };

  void SetUp() override {
    settings.policy.mode = Mode::approve;
    machines["n1"].obeys = false;
    start();
    machines["n1"].up = false;
  }

  Reception speak(Agent& agent) {
    AgentReport report{.boot = agent.boot, .batch = agent.unsent, .caught_up = true};
    report.run = agent.run;
    report.machine = agent.machine;
    report.acknowledged = agent.acknowledged;
    if (agent.booted) report.uptime = now - *agent.booted;
    if (const auto task = engine->orders(n1).task) report.checks = CheckRun{task->id};
    must(send(event::Report{n1, report}));
    const Reception reception = reception_of(*engine->find(n1), report.boot, report.acknowledged);
    if (reception == Reception::taken) agent.unsent.reset();
    return reception;
  }

  // They take turns, each once in `every`.
  void run(const std::vector<Agent*>& agents, Duration time, Duration every = 1s) {
    for (const Time end = now + time; now < end;) {
      for (Agent* agent : agents) speak(*agent);
      now += every;
      must(send(event::Tick{}));
    }
  }

  void fall_off_the_bus() {
    real.unsent = batch_of("n1", off_bus);
    run({&real}, 2min);
    ASSERT_EQ(state(), NodeState::cordoned);
  }

  void issue_reboot() {
    must(send(event::Approve{1, alice}));
    run({&real}, 5s);
    ASSERT_THAT(calls(), ElementsAre("cordon", "reboot"));
  }

  std::string boot() { return engine->find(n1)->log.boot; }
  std::string pages() { return story(HistoryKind::page); }

  const NodeName n1 = node_named("n1");
  Agent real{"1", 1};
  Agent copy{"copy", 2};
  Agent restarted{"2", 3};
};

TEST_F(Clones, ACopyIsNeverTakenForTheRestartAndAPersonIsPaged) {
  fall_off_the_bus();
  EXPECT_EQ(speak(copy), Reception::not_believed);
  run({&real, &copy}, 10s);
  EXPECT_THAT(pages(), HasSubstr("Two machines report as this node"));
  EXPECT_EQ(speak(real), Reception::not_believed);
  run({&real, &copy}, 1h, 5s);
  EXPECT_EQ(boot(), "1");
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(waits_for(), HasSubstr("second machine"));

  run({&real}, 1min);
  EXPECT_EQ(speak(real), Reception::taken);
  EXPECT_EQ(repairs.rbegin()->second.state, RepairState::awaiting_approval);
}

TEST_F(Clones, AnApprovedRepairWaitsUntilItIsOver) {
  fall_off_the_bus();
  run_job("n1");
  must(send(event::Approve{1, alice}));
  run({&real, &copy}, 10s);
  machines["n1"].status.jobs.clear();
  run({&real, &copy}, 10min, 5s);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  run({&real}, 2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot"));
}

TEST_F(Clones, ARealRestartIsBelievedOnceTheOldBootHasMissedAReport) {
  fall_off_the_bus();
  issue_reboot();
  EXPECT_EQ(speak(restarted), Reception::not_believed);
  speak(real);  // one message that was held up on its way
  run({&restarted}, 10s);
  EXPECT_EQ(state(), NodeState::validating);
  run({&restarted}, 30min, 5s);
  EXPECT_EQ(state(), NodeState::in_service);
  EXPECT_THAT(pages(), Not(HasSubstr("machines")));
}

TEST_F(Clones, ACopyThatOutlastsTheNodeIsStillNotItsRestart) {
  fall_off_the_bus();
  issue_reboot();
  run({&real, &copy}, 10s);
  start();
  run({&copy}, 1h, 5s);
  EXPECT_EQ(boot(), "1");
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot")) << "nor does the ladder climb";
  run({&copy, &restarted}, 2min);
  EXPECT_EQ(boot(), "1");
  run({&restarted}, 30min, 5s);
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded"));
}

TEST_F(Clones, ABootThatBeganWhileTheNodeWasRunningIsACopyFromItsFirstReport) {
  real.booted = now - 100h;
  run({&real}, 1min, 15s);
  copy.booted = now - 1min;
  EXPECT_EQ(speak(copy), Reception::not_believed);
  EXPECT_THAT(pages(), HasSubstr("Two machines"));
}

TEST_F(Clones, AReportThatWasHeldUpDoesNotMakeARestartLookLikeACopy) {
  real.booted = now - 100h;
  run({&real}, 1min, 15s);
  restarted.booted = now + 30s;
  now += 90s;
  *real.booted += 90s;
  speak(real);
  EXPECT_EQ(speak(restarted), Reception::taken);
}

TEST_F(Clones, AnotherMachineThatBootsDuringTheRestartNeedsAPersonsWord) {
  real.machine = "board-a";
  copy.machine = "board-b";
  fall_off_the_bus();
  issue_reboot();
  pass(1min);
  run({&copy}, 30min, 5s);
  EXPECT_EQ(state(), NodeState::repairing);
  EXPECT_THAT(pages(), HasSubstr("on another machine"));

  must(send(event::AllowEnrolment{n1, alice}));
  run({&copy}, 30min, 5s);
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Clones, ABootThatIsOlderThanTheActionDoesNotConfirmIt) {
  fall_off_the_bus();
  copy.booted = now + 1min;
  pass(3min);
  must(send(event::Approve{1, alice}));
  pass(1min);
  run({&copy}, 1min);
  EXPECT_EQ(state(), NodeState::repairing);
  EXPECT_THAT(pages(), HasSubstr("before the repair was issued"));
}

TEST_F(Clones, ATechnicianMaySwapTheBoard) {
  real.machine = "board-a";
  restarted.machine = "board-b";
  fall_off_the_bus();
  must(send(event::ChooseRepair{n1, Action::ticket, alice}));
  pass(1min);
  EXPECT_EQ(speak(restarted), Reception::taken);
}

TEST_F(Clones, TheRealRestartStopsTheValidationOfACopyThatNothingToldApart) {
  fall_off_the_bus();
  issue_reboot();
  run({&copy}, 20s);
  ASSERT_EQ(state(), NodeState::validating);
  run({&copy, &restarted}, 1h, 5s);
  EXPECT_EQ(state(), NodeState::validating);
  run({&restarted}, 30min, 5s);
  EXPECT_EQ(boot(), "2");
  EXPECT_EQ(state(), NodeState::in_service);
}

TEST_F(Clones, ANodeThatTurnsOutNeverToHaveRestartedKeepsItsFault) {
  fall_off_the_bus();
  issue_reboot();
  run({&copy}, 20s);
  run({&real}, 30min, 5s);
  EXPECT_EQ(boot(), "1");
  EXPECT_EQ(repairs.at(1).state, RepairState::failed);
  EXPECT_THAT(calls(), Not(testing::Contains("uncordon")));
}

TEST_F(Clones, AFaultThatIsLoggedMeanwhileIsTakenAfterwards) {
  run({&copy, &real}, 10s);
  real.unsent = batch_of("n1", off_bus);
  run({&copy, &real}, 1min);
  EXPECT_THAT(calls(), IsEmpty());
  run({&real}, 1min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
}

TEST_F(Clones, AMachineThatWasRefusedCannotUseTheEnrolmentOfALaterRepair) {
  speak(real);
  must(send(event::EnrolmentRefused{n1, "copy"}));
  fall_off_the_bus();
  issue_reboot();
  EXPECT_FALSE(send(event::Enrol{n1, {"copy", 0}}));
  must(send(event::AllowEnrolment{n1, alice}));
  must(send(event::Enrol{n1, {"copy", 0}}));
}

TEST_F(Clones, NothingIsTakenFromAnAgentWhoseAcknowledgedBatchesAreForgotten) {
  const Batch fault = batch_of("n1", off_bus);
  real.acknowledged = {fault.through};
  real.unsent = batch_of("n1", xid(13));
  EXPECT_EQ(speak(real), Reception::forgotten);
  EXPECT_EQ(engine->find(n1)->log.position, 0U);

  real.acknowledged.clear();
  real.unsent = fault;
  EXPECT_EQ(speak(real), Reception::taken);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_FALSE(engine->orders(n1).settled);
}

}  // namespace
}  // namespace gpumend
