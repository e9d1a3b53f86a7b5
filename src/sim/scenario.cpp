#include "sim/scenario.h"

namespace gpumend::sim {
namespace {

Signal on_gpu(std::string signature, unsigned xid, std::uint8_t bus) {
  return {.signature = std::move(signature),
          .component = {.kind = ComponentKind::gpu, .pci = PciAddress{0, bus}, .serial = std::to_string(bus)},
          .xid = xid,
          .text = fmt::format("Xid {}", xid)};
}

// Its times are minutes where a site's are hours, so that a short run meets every deadline.
Policy make_policy(Dice& dice) {
  constexpr std::array modes{Mode::approve, Mode::earned, Mode::automatic, Mode::automatic};
  Policy policy{.mode = dice.one_of(modes),
                .blast_radius = dice.percent(50) ? 30.0 : 1000.0,
                .settle = dice.between(0s, 90s),
                .cooldown = dice.between(0s, 10min)};
  if (dice.percent(40)) policy.consent["gpu-off-bus"] = {true, dice.percent(50)};
  if (dice.percent(20)) policy.consent["gpu-gsp-timeout"] = {false, false};
  policy.wait_for_idle = {dice.between(3min, 15min), dice.between(0s, 2min)};
  if (dice.percent(15)) policy.wait_for_idle.deadline.reset();
  policy.validation = {dice.between(30s, 3min), 10min, {"health"}};
  policy.approval = {dice.between(5min, 20min), dice.percent(30)};
  policy.limits.fleet = {Budget{static_cast<double>(1 + dice.below(3))},
                         Budget{static_cast<double>(2 + dice.below(7))}};
  if (dice.percent(30)) policy.limits.per[ScopeKind::rack] = {Budget{1}, Budget{3}};
  policy.breaker = {.window = 5min, .share = dice.percent(50) ? 25.0 : 50.0, .quiet = dice.between(5min, 15min)};
  policy.idle_tests = {dice.between(10min, 40min), "quick", 2};
  policy.earned.threshold = 25;
  if (dice.percent(15)) policy.ladder = {Action::reboot, Action::reboot, Action::reprovision, Action::ticket};
  return policy;
}

}  // namespace

Scenario make_scenario(Dice& dice) {
  Scenario scenario{
      {.policy = make_policy(dice), .fastest_poll = 20s, .slowest_poll = 2min, .heartbeat = 1min, .silence = 4min}};
  for (const Action action :
       {Action::gpu_reset, Action::reboot, Action::power_cycle, Action::reprovision, Action::migrate}) {
    if (dice.percent(75)) scenario.settings.executors[action] = 5min;
  }
  Inventory inventory;
  const auto add = [&](const std::string& name, const std::string& rack) {
    const NodeName node = NodeName::parse(name).value();
    inventory[node] = {.node = node, .location = {"", rack, name}, .spare = rack == "S"};
    if (rack != "S") scenario.nodes.push_back(node);
  };
  for (int slot = 1; slot <= 4; ++slot) {
    add(fmt::format("a{}", slot), "A");
    add(fmt::format("b{}", slot), "B");
  }
  add("spare", "S");
  scenario.sound = scenario.nodes.back();
  scenario.settings.inventory = std::make_shared<const Inventory>(std::move(inventory));
  return scenario;
}

const std::vector<Ailment>& ailments() {
  static const std::vector<Ailment> all{{on_gpu("gpu-off-bus", 79, 0x1a), true, true},
                                        {on_gpu("gpu-ecc-uncorrectable", 48, 0x3c), true, true},
                                        {on_gpu("gpu-gsp-timeout", 119, 0x5d), true, false},
                                        {on_gpu("gpu-row-remap-pending", 63, 0x9b), false, false}};
  return all;
}

const std::vector<Signal>& noise() {
  static const std::vector<Signal> all{on_gpu("gpu-application-fault", 13, 0x1a),
                                       on_gpu("gpu-process-stopped", 45, 0x3c), on_gpu("xid-unknown", 999, 0x5d)};
  return all;
}

}  // namespace gpumend::sim
