#include "simulation/safety/scenario.h"

namespace gpumend::sim {
namespace {

Signal on_gpu(std::string signature, unsigned xid, std::uint8_t bus) {
  return {.signature = std::move(signature),
          .component = {.kind = ComponentKind::gpu, .pci = PciAddress{0, bus}, .serial = std::to_string(bus)},
          .xid = xid == 0 ? std::nullopt : std::optional(xid),
          .text = xid == 0 ? "a check found it" : fmt::format("Xid {}", xid)};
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

Signal on_part(std::string signature, ComponentKind kind, const std::string& name) {
  return {.signature = std::move(signature),
          .component = {.kind = kind, .serial = name, .name = name},
          .text = "an error on " + name};
}

// Racks A and B have four nodes each, and B is the partition "serving". The nodes a3 and a4 may be guests of one host.
void add_nodes(Scenario& scenario, bool shared_host) {
  Inventory inventory;
  const auto add = [&](const std::string& name, const std::string& rack) -> Placement& {
    const NodeName node = NodeName::parse(name).value();
    return inventory[node] = {.node = node, .location = {"", rack, name}, .partition = rack == "B" ? "serving" : ""};
  };
  for (int slot = 1; slot <= 4; ++slot) {
    scenario.nodes.push_back(add(fmt::format("a{}", slot), "A").node);
    scenario.nodes.push_back(add(fmt::format("b{}", slot), "B").node);
  }
  add("spare", "S").spare = true;
  add(std::string(unused_name), "S").gpus = 0;
  if (shared_host) {
    Placement& host = add("host", "A");
    host.gpus = 0;
    for (const char* guest : {"a3", "a4"}) add(guest, "A").hypervisor = host.node;
  }
  scenario.sound = scenario.nodes.back();
  scenario.settings.inventory = std::make_shared<const Inventory>(std::move(inventory));
}

void add_executors(Settings& settings, Dice& dice) {
  using enum Action;
  for (const Action action : {gpu_reset, reboot, power_cycle, reprovision, migrate}) {
    if (dice.percent(75)) settings.executors[action] = 5min;
  }
  if (dice.percent(50)) return;  // they are all the site's own commands
  settings.bmc_address = "bmc-{host}";
  settings.executor_kinds = {{gpu_reset, ExecutorKind::agent},
                             {reboot, ExecutorKind::agent},
                             {power_cycle, ExecutorKind::bmc},
                             {reprovision, ExecutorKind::bmc}};
  std::erase_if(settings.executor_kinds, [&](const auto& each) { return !settings.executors.contains(each.first); });
}

}  // namespace

const Policy& Scenario::policy_of(const NodeName& node) const {
  const auto place = settings.inventory->find(node);
  const bool overridden = !settings.overrides.empty() && place != settings.inventory->end() &&
                          place->second.partition == settings.overrides.front().partition;
  return overridden ? settings.overrides.front().policy : settings.policy;
}

Scenario make_scenario(Dice& dice) {
  Scenario scenario{
      {.policy = make_policy(dice), .fastest_poll = 20s, .slowest_poll = 2min, .heartbeat = 1min, .silence = 4min}};
  Settings& settings = scenario.settings;
  add_executors(settings, dice);
  add_nodes(scenario, dice.percent(30));
  if (dice.percent(25)) {
    settings.overrides = {{.name = "partition=serving", .partition = "serving", .policy = settings.policy}};
    settings.overrides.front().policy.mode = Mode::approve;
  }
  settings.detectors = {
      {"checked", DetectorTrust::check}, {"approved", DetectorTrust::approve}, {"trusted", DetectorTrust::full}};
  settings.lists_nodes = dice.percent(50);
  settings.reads_labels = settings.lists_nodes && dice.percent(50);
  scenario.shows_reasons = dice.percent(50);
  if (dice.percent(20)) settings.test_job = 2min;
  if (dice.percent(25)) {
    settings.fabric = {.enabled = true,
                       .every = 3min,
                       .longest_survey = 2min,
                       .executors = {{Action::port_reset, {2min}}, {Action::port_disable, {2min}}},
                       .sweeps = {{.every = 40min, .timeout = 2min}}};
  }
  return scenario;
}

const std::vector<FaultKind>& fault_kinds() {
  using enum Action;
  using enum ComponentKind;
  static const std::vector<FaultKind> all{
      {on_gpu("gpu-off-bus", 79, 0x1a), true, true, reboot, Sign::logged, true},
      {on_gpu("gpu-ecc-uncorrectable", 48, 0x3c), true, true, gpu_reset},
      {on_gpu("gpu-gsp-timeout", 119, 0x5d), true, false, gpu_reset},
      {on_gpu("gpu-row-remap-pending", 63, 0x9b), false, false, gpu_reset},
      {on_gpu("gpu-ecc-counted", 0, 0xbb), true, false, gpu_reset, Sign::checked},
      {on_part("memory-uncorrectable", memory, "DIMM_A1"), true, false, ticket},
      {on_part("disk-failed", disk, "nvme0"), true, false, power_cycle, Sign::logged, true},
      {on_part("disk-left-array", disk, "nvme1"), false, false, ticket},
      {on_part("port-down", network, "mlx5_0"), false, false, ticket, Sign::checked}};
  return all;
}

const FaultKind& lost_gpu() {
  static const FaultKind lost{on_gpu("part-missing", 0, 0xdb), true, false, Action::power_cycle, Sign::absence, true};
  return lost;
}

const std::vector<Signal>& noise() {
  static const std::vector<Signal> all{on_gpu("gpu-application-fault", 13, 0x1a),
                                       on_gpu("gpu-process-stopped", 45, 0x3c), on_gpu("xid-unknown", 999, 0x5d)};
  return all;
}

}  // namespace gpumend::sim
