#include <random>

#include "engine/rig.h"

namespace gpumend {
namespace {

// n1 and n2 are virtual machines on h1. Only a power cycle can be carried out.
class OnOneHost : public Rig {
 protected:
  OnOneHost() {
    for (const char* node : {"n1", "n2"}) placed(node).hypervisor = node_named("h1");
    placed("h1").bmc = "h1-bmc";
    placed("h1").gpus = 0;
    settings.executors = {{Action::power_cycle, 20min}};
    settings.executor_kinds = {{Action::power_cycle, ExecutorKind::bmc}};
    settings.bmc_address = "";
    settings.policy.limits.fleet.out_of_service.reset();
  }

  std::optional<Event> answer(const Effect& effect) override {
    if (const auto* read = std::get_if<effect::ReadBmcLog>(&effect); read != nullptr && bmc_answers)
      return event::Collected{read->node, read->repair, "bmc-log", "an event", true};
    if (const auto* test = std::get_if<effect::RunTestJob>(&effect)) {
      EXPECT_THAT(machines[test->node.str()].status.jobs, IsEmpty());
      return event::Tested{test->node, test->call, CheckOutcome::pass};
    }
    const auto* check = std::get_if<effect::PowerOn>(&effect);
    if (check == nullptr) return std::nullopt;
    ++power_checks;
    return event::PowerChecked{check->act.node, check->act.repair, fail("no answer from {}", check->act.host.bmc)};
  }

  bool bmc_answers = true;
  int power_checks = 0;
};

TEST_F(OnOneHost, TheOthersJobIsWaitedForAndItIsValidatedAfterwards) {
  start();
  run_job("n2");
  log("n1", off_bus);
  pass(119min);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon"));
  pass(2min);
  reboot("n2");
  pass(10min);
  EXPECT_THAT(calls(), ElementsAre("cordon", "evict", "power-cycle", "uncordon"));
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "evict", "uncordon"));
  EXPECT_EQ(power_checks, 0);
}

TEST_F(OnOneHost, TwoFaultsCostOnePowerCycle) {
  start();
  log("n1", off_bus);
  log("n2", off_bus);
  pass(65s);
  reboot("n2");
  pass(20min);
  EXPECT_THAT(outcomes(), ElementsAre("power-cycle succeeded"));
  EXPECT_EQ(state("n2"), NodeState::in_service);
}

TEST_F(OnOneHost, AnExcludedOrReleasedNeighbourHoldsTheRepair) {
  start();
  must(send(event::Suspend{SuspensionKind::exclusion, "n2", {}, 1h, {"alice", "debugging"}}));
  log("n1", off_bus);
  pass(30min);
  EXPECT_THAT(waits_for(), HasSubstr("n2, which shares its host"));
  machines["n2"].status.cordoned = false;
  pass(2h);
  EXPECT_THAT(calls(), ElementsAre("cordon"));
  EXPECT_EQ(state("n2"), NodeState::in_service);
}

TEST_F(OnOneHost, TheNeighbourReturnsIfTheRepairIsDropped) {
  start();
  log("n1", off_bus);
  must(send(event::Reject{1, alice}));
  pass(10min);
  EXPECT_THAT(calls("n2"), ElementsAre("cordon", "uncordon"));
}

TEST_F(OnOneHost, ABmcThatSaysNothingDelaysTheRepairAndAHostThatMayBeOffIsPaged) {
  bmc_answers = false;
  machines["n1"].obeys = false;
  outcome = ActionOutcome::failed;
  start();
  log("n1", off_bus);
  pass(2min);
  EXPECT_THAT(waits_for(), HasSubstr("its evidence"));
  pass(30min);
  EXPECT_GT(power_checks, 1);
  EXPECT_THAT(story(HistoryKind::page), HasSubstr("may have been left off: no answer from h1-bmc"));
}

TEST_F(OnOneHost, ANodeWithNoBmcSkipsTheRung) {
  start();
  log("n3", off_bus);
  EXPECT_EQ(state("n3"), NodeState::awaiting_technician);
  EXPECT_THAT(send(event::ChooseRepair{node_named("n3"), Action::power_cycle, alice}).error().message,
              HasSubstr("no BMC"));
}

class OnOneHostAtRandom : public OnOneHost, public testing::WithParamInterface<unsigned> {
 protected:
  // The power cycle takes the other node with it.
  void acting(const effect::Act& act) override {
    if (act.action != Action::power_cycle) return;
    for (const std::string node : {"n1", "n2"}) {
      EXPECT_TRUE(machines[node].status.cordoned && machines[node].status.jobs.empty()) << story();
      if (node == act.node.str()) continue;
      ++machines[node].boot;
      machines[node].position = 0;
    }
  }

  void trouble(std::mt19937& dice, std::uint64_t turn) {
    const std::string node = dice() % 2 == 0 ? "n1" : "n2";
    const NodeName name = node_named(node);
    const auto pick = [&](const auto& all) { return all.at(dice() % all.size()); };
    const std::string detector(pick(names_of(DetectorTrust{})));
    const std::string asks(pick(words("validate", "gpu-reset", "reboot", "power-cycle", "ticket", "gpu-off-bus")));
    const auto id = repairs.size() - std::min<std::size_t>(repairs.size(), dice() % 2);
    switch (dice() % 12) {
      case 0: return log(node, off_bus);
      case 1: return reboot(node);
      case 2: return start();
      case 3: return machines[node].status.cordoned ? void() : run_job(node);
      case 4: std::ignore = send(event::Release{name, dice() % 2 == 0, alice}); return;
      case 5: std::ignore = send(event::Approve{id, alice}); return;
      case 6: std::ignore = send(event::Reject{id, alice}); return;
      case 7: return must(send(event::RequestsSeen{name, {}}));
      case 8: return must(send(event::RequestsSeen{name, {{detector, asks, RequestChannel::condition, asks}}}));
      case 9: std::ignore = send(event::ChooseRepair{name, Action::power_cycle, alice}); return;
      default: return must(send(event::Requested{name, {detector, std::to_string(turn), RequestChannel::call, asks}}));
    }
  }
};

TEST_P(OnOneHostAtRandom, NoHostGoesDownUnderAJobAndEveryRequestEnds) {
  fleet_size = 2;
  settings.executors[Action::reboot] = 20min;
  settings.test_job = 20min;
  for (const auto trust : {DetectorTrust::observe, DetectorTrust::check, DetectorTrust::approve, DetectorTrust::full})
    settings.detectors[std::string(name_of(trust))] = trust;
  start();
  std::mt19937 dice(GetParam());
  for (std::uint64_t turn = 0; turn < 60; ++turn) {
    trouble(dice, turn);
    pass(std::chrono::seconds(dice() % 4 == 0 ? dice() % 900 : dice() % 40));
  }
  // People answer whatever is asked, and the alerts end.
  for (int round = 0; round < 12; ++round) {
    for (const std::string node : {"n1", "n2"}) {
      must(send(event::RequestsSeen{node_named(node), {}}));
      machines[node].status.jobs.clear();
      if (contains(waits_for(node), "'gpumend release'")) must(send(event::Release{node_named(node), false, alice}));
      if (contains(waits_for(node), "shares its host"))
        std::ignore = send(event::Release{node_named(node), false, alice});
      if (state(node) == NodeState::awaiting_technician) reboot(node);
    }
    for (const auto& [id, repair] : std::map(repairs)) std::ignore = send(event::Approve{id, alice});
    for (const auto& [id, ticket] : std::map(tickets)) std::ignore = send(event::FinishTicket{id, alice});
    pass(15min);
  }
  for (const char* node : {"n1", "n2"}) {
    EXPECT_FALSE(machines[node].status.cordoned) << node << " waits for " << waits_for(node);
    EXPECT_EQ(
        std::ranges::count(engine->find(node_named(node))->requests, RequestState::accepted, &RepairRequest::state), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, OnOneHostAtRandom, testing::Range(1U, 41U));

}  // namespace
}  // namespace gpumend
