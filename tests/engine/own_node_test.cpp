#include "engine/rig.h"

namespace gpumend {
namespace {

// The mode is automatic, so only the controller's presence can stand in a repair's way.
class ControllersNode : public Rig {
 protected:
  void put_controller_on(const std::string& node) { machines[node].status.has_only_controller = true; }
  std::string pages() { return story(HistoryKind::page); }
};

TEST_F(ControllersNode, IsRestartedOnlyOnAPersonsWordWhateverThePolicy) {
  settings.policy.consent["gpu-off-bus"] = {true, true};
  settings.policy.approval = {10min, true};
  start();
  put_controller_on("n1");
  run_job("n1");
  log("n1", off_bus);
  log("n2", off_bus);
  pass(1h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(pages(), HasSubstr("needs approval, because gpumend's only controller runs on n1"));
  must(send(event::Approve{1, alice}));
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "reboot", "uncordon"));
}

TEST_F(ControllersNode, HasItsGpuResetUnattended) {
  settings.executors[Action::gpu_reset] = 5min;
  start();
  put_controller_on("n1");
  log("n1", gsp_timeout);
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "gpu-reset"));
}

TEST_F(ControllersNode, IsKnownByTheHostsName) {
  settings.only_controller.name = "n1.example.com";
  start();
  log("n1", off_bus);
  log("n10", off_bus);
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot succeeded"));
}

TEST_F(ControllersNode, IsKnownByItsBootId) {
  machines["n1"].boot = 77;
  settings.only_controller = {.name = "a-container", .boot = "77"};
  start();
  log("n1", off_bus);
  log("n2", off_bus);
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot succeeded"));
}

TEST_F(ControllersNode, IsAskedAboutEvenIfAPersonChoseTheRestart) {
  settings.only_controller.name = "n1";
  start();
  must(send(event::ChooseRepair{node_named("n1"), Action::power_cycle, {"alice", "firmware"}, true}));
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(pages(), HasSubstr("you may have to turn the machine on yourself"));
  must(send(event::Approve{1, alice}));
  pass(2min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "power-cycle"));
}

TEST_F(ControllersNode, IsAskedAboutAgainIfTheControllerCameAfterTheQuestionOrTheAnswer) {
  settings.policy.mode = Mode::approve;
  start();
  for (const char* node : {"n1", "n2"}) {
    run_job(node);
    log(node, off_bus);
  }
  must(send(event::Approve{1, alice}));
  put_controller_on("n1");
  put_controller_on("n2");
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("reboot awaiting-approval", "reboot awaiting-approval"));
  EXPECT_THAT(pages(), HasSubstr("only controller runs on n1"));
  EXPECT_THAT(pages(), HasSubstr("only controller runs on n2"));
}

TEST_F(ControllersNode, NeedsNobodyOnceTheControllerHasMoved) {
  start();
  put_controller_on("n1");
  log("n1", off_bus);
  pass(5min);
  machines["n1"].status.has_only_controller = false;
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
}

TEST_F(ControllersNode, IsRestartedOnceThoughTheControllerDiesWithIt) {
  start();
  put_controller_on("n1");
  log("n1", off_bus);
  outcome.reset();
  must(send(event::Approve{1, alice}));
  machines["n1"].up = false;
  pass(2min);
  now += 1h;  // longer than the action may take
  start();
  pass(10s);
  machines["n1"].up = true;
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "reboot", "uncordon"));
  EXPECT_THAT(outcomes(), ElementsAre("reboot succeeded"));
}

TEST_F(ControllersNode, CountsWhenItSharesTheHostThatIsPowerCycled) {
  for (const char* node : {"n1", "n2"}) placed(node).hypervisor = node_named("h1");
  placed("h1").bmc = "h1-bmc";
  settings.executors = {{Action::power_cycle, 20min}};
  settings.executor_kinds = {{Action::power_cycle, ExecutorKind::bmc}};
  settings.bmc_address = "";
  start();
  put_controller_on("n2");
  log("n1", off_bus);
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("power-cycle awaiting-approval"));
  EXPECT_THAT(pages(), HasSubstr("only controller runs on n2"));
}

TEST_F(ControllersNode, IsNotWipedWithoutAWarningAboutTheStore) {
  settings.executors = {{Action::reprovision, 1h}};
  settings.policy.consent["gpu-off-bus"] = {true, true};
  start();
  put_controller_on("n1");
  log("n1", off_bus);
  pass(20min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(pages(), HasSubstr("the store is lost"));
}

}  // namespace
}  // namespace gpumend
