#include "engine/rig.h"

namespace gpumend {
namespace {

class Submission : public Rig {
 protected:
  // The worst that a user could invent.
  void submit(bool singled_out = true, std::vector<Action> ladder = {Action::reprovision, Action::ticket}) {
    must(send(event::Submitted{node_named("n1"),
                               "77",
                               "job token",
                               {.signature = "gpu-off-bus",
                                .verdict = Verdict::faulty,
                                .ladder = std::move(ladder),
                                .job_lost = true,
                                .summary = "it broke"},
                               singled_out}));
    pass(10min);
  }
};

TEST_F(Submission, LeavesANodeThatPassesItsChecksInService) {
  start();
  machines["n1"].checks = {{"gpu-count", CheckOutcome::pass, ""}};
  submit();
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(story(), HasSubstr("The evidence of job 77 reads as faulty: it broke"));
  EXPECT_THAT(story(), HasSubstr("The live checks passed"));
}

TEST_F(Submission, EndsInATicketAndNoDisruptionEvenWhenTheChecksFail) {
  start();
  machines["n1"].checks = {{"gpu-count", CheckOutcome::fail, "7 of 8"}};
  submit();
  pass(2h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_EQ(state(), NodeState::awaiting_technician);
}

TEST_F(Submission, AsksAPersonWhenThereIsNoCheck) {
  start();
  submit();
  pass(2h);
  EXPECT_THAT(calls(), IsEmpty());
  EXPECT_THAT(outcomes(), ElementsAre("validate awaiting-approval"));
}

TEST_F(Submission, StartsOneCheckAnHourAtMost) {
  start();
  machines["n1"].checks = {{"gpu-count", CheckOutcome::pass, ""}};
  for (int i = 0; i < 8; ++i) submit();
  EXPECT_EQ(std::ranges::count(history, HistoryKind::validation, &HistoryEntry::kind), 2);
}

TEST_F(Submission, IsOnlyRecordedWhereACheckIsNotCalledForOrNotAllowed) {
  start();
  machines["n1"].checks = {{"gpu-count", CheckOutcome::fail, "7 of 8"}};
  submit(true, {});
  submit(false);
  must(send(event::Suspend{SuspensionKind::exclusion, "n1", {}, {}, {"alice", "looking"}}));
  submit();
  EXPECT_THAT(calls(), IsEmpty());
  for (const char* why : {"no reason to check", "too many nodes", "left alone"}) EXPECT_THAT(story(), HasSubstr(why));
}

TEST_F(Submission, DoesNotHideARealFault) {
  start();
  submit();
  log("n1", gsp_timeout);
  pass(1s);
  EXPECT_THAT(machines["n1"].status.reason, HasSubstr("gpu-gsp-timeout"));
}

using KernelFault = Rig;

TEST_F(KernelFault, OfAFlappingLinkIsValidatedAndOldFlapsDoNotCount) {
  start();
  const auto flap = [&](int hour) {
    log("n1", fmt::format("[{0}.000000] {2} down\n[{1}.000000] {2} up\n", hour * 3600, (hour * 3600) + 9,
                          "mlx5_core 0000:5e:00.0 eth2: Link"));
    pass(10min);
  };
  for (const int hour : {1, 2, 30, 31}) flap(hour);
  EXPECT_THAT(calls(), IsEmpty());
  flap(32);
  EXPECT_THAT(calls(), ElementsAre("cordon", "uncordon"));
  EXPECT_THAT(outcomes(), ElementsAre("validate succeeded"));
}

}  // namespace
}  // namespace gpumend
