#include "engine/rig.h"

namespace gpumend {
namespace {

class Flooding : public Rig {
 protected:
  void SetUp() override {
    settings.policy.mode = Mode::approve;
    start();
    history.clear();
  }

  const NodeName n1 = node_named("n1");
};

TEST_F(Flooding, MadeUpSignalsFillLittleAndHideNoFault) {
  for (unsigned report = 0; report < 30; ++report) {
    Batch batch{{"1", ++machines["n1"].position}};
    for (unsigned i = 0; i < 100; ++i) {
      batch.signals.push_back(
          {.signature = "gpu-notice", .xid = report * 100 + i, .last_line = batch.through.position, .text = "made up"});
    }
    heartbeat("n1", batch);
  }
  EXPECT_LT(history.size(), 1300U);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("reports far more than a node should"));
  log("n1", off_bus);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(story(HistoryKind::diagnosis), HasSubstr("gpu-off-bus"));
  log("n2", xid(13, "of another node"));
  EXPECT_THAT(story(HistoryKind::signal), HasSubstr("of another node"));
}

TEST_F(Flooding, NeitherDoMadeUpBootsRefusalsOrEnrolments) {
  settings.diskless = {"n*"};
  start();
  for (int i = 0; i < 3000; ++i) {
    must(send(event::Report{n1, {.boot = fmt::format("made up {}", i), .job_refused = true}}));
    must(send(event::Enrol{n1, {fmt::format("enrolled {}", i), 0}}));
  }
  EXPECT_LT(history.size(), 1500U);
}

TEST_F(Flooding, AFaultThatComesAndGoesIsPutOffAndNotLost) {
  must(send(event::Suspend{SuspensionKind::pause, "fleet", {}, {}, alice}));
  const auto say = [&](bool fails) {
    CheckResult check{.name = "gpus", .outcome = fails ? CheckOutcome::fail : CheckOutcome::pass};
    if (fails) check.signals = batch_of("n1", off_bus).signals;
    return send(event::Report{n1, {.boot = "1", .health = HealthReport{.checks = {check}}, .run = 1}}).has_value();
  };
  int taken = 0;
  for (int i = 0; i < 2000; ++i) taken += say(i % 2 == 0) ? 1 : 0;
  EXPECT_LT(taken, 200);
  EXPECT_LE(faults.size(), 100U);
  pass(3min);
  EXPECT_TRUE(say(true));
  EXPECT_EQ(engine->summary(n1, now)->signature, "gpu-off-bus");
}

TEST_F(Flooding, SubmissionsFillLittleAndStillStartChecks) {
  for (int i = 0; i < 5000; ++i) {
    const Diagnosis harmless{.signature = fmt::format("kind {}", i), .ladder = {Action::none}};
    must(send(event::Submitted{node_named(fmt::format("n{}", 1 + i % 10)), "7", "job token", harmless}));
  }
  EXPECT_LT(history.size(), 2100U);
  must(send(event::Submitted{n1, "8", "job token", {.signature = "gpu-off-bus", .ladder = {Action::reboot}}}));
  EXPECT_THAT(story(), HasSubstr("Asking the agent to check the node"));
}

using Checkpoints = Rig;

TEST_F(Checkpoints, CountOnlyOnTheWordOfTheJobsOwner) {
  start();
  run_job("n1");
  log("n1", gsp_timeout);
  pass(2min);
  must(send(event::JobCheckpointed{"7", false, "mallory"}));
  pass(1min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  must(send(event::JobCheckpointed{"7", false, "bob"}));
  must(send(event::JobCheckpointed{"7", true, "mallory"}));
  pass(1min);
  EXPECT_THAT(story(), HasSubstr("The work has just been saved"));
}

}  // namespace
}  // namespace gpumend
