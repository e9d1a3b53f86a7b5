#pragma once

#include "engine/rig.h"
#include "simulation/safety/fabric_model.h"

namespace gpumend {

// Twelve nodes under three leaves. Port 1 of leaf1 leads to n1, and ports 2 to 5 to the two spines.
class InAFabric : public Rig {
 protected:
  InAFabric() {
    fleet_size = 12;
    for (auto [id, link] : sim::build({.nodes = 12, .per_leaf = 4, .spines = 2})) {
      link.near.device.resize(5);
      link.near.guid = link.near.device;
      if (link.to_host) {
        link.far.device = fmt::format("n{}", to_number<int>(link.far.device.substr(1)).value_or(0));
        link.node = node_named(link.far.device);
      } else {
        link.far.guid = link.far.device = "spine" + link.far.device.substr(7);
      }
      link.gbits = 400;
      cables.emplace(link.id(), link);
    }
    model.emplace(cables, 1);
    settings.fabric = {.enabled = true, .executors = {{Action::port_reset, {2min}}, {Action::port_disable, {2min}}}};
  }

  std::optional<Event> answer(const Effect& effect) override {
    if (const auto* asked = std::get_if<effect::SurveyFabric>(&effect)) return survey(*asked);
    if (const auto* change = std::get_if<effect::ChangePort>(&effect)) return change_port(*change);
    if (const auto* sweep = std::get_if<effect::StartSweep>(&effect)) {
      for (const NodeName& node : sweep->nodes) EXPECT_EQ(machines[node.str()].reserved, sweep->reserved == node);
      for (const NodeName& node : sweep->nodes) {
        EXPECT_GE(now, std::exchange(epilog_ends[node], now + epilog));
      }
      ++sweeps;
      return sweeps_answer && model ? std::optional<Event>(event::Swept{sweep->sweep, model->sweep(sweep->nodes)})
                                    : std::nullopt;
    }
    std::vector<IdleNode> idle;
    for (const auto& [name, machine] : machines) {
      if (!machine.status.cordoned && machine.status.jobs.empty())
        idle.push_back({node_named(name), "gpu", machine.reserved, "", now < epilog_ends[node_named(name)]});
    }
    return event::IdleFound{std::get<effect::FindIdle>(effect).call, idle};
  }

  event::Surveyed survey(const effect::SurveyFabric& asked) {
    if (blind) return {asked.call, {.failures = {"it hung"}}};
    Survey seen{.sources = {LinkSource::infiniband}, .counted = Counted::all};
    for (const auto& [id, link] : cables) {
      const bool lost = pulled.contains(id) || dead.contains(link.near.device) || dead.contains(link.far.device);
      const LinkState state = disabled.contains(id) ? LinkState::disabled : lost ? LinkState::down : LinkState::up;
      if (state == LinkState::up) {
        seen.links.push_back(link);
        errors[id] += noisy.contains(id) ? 1000 : 0;
      }
      if (!dead.contains(link.near.device))
        seen.ports[id] = {.state = state, .counters = {{"symbol_error", errors[id]}}};
      for (const Port* end : {&link.near, &link.far}) {
        if (!dead.contains(end->device) && (end == &link.near || !link.to_host)) seen.seen.insert(end->device);
      }
    }
    for (const Port& port : asked.optics)
      seen.optics[port.str()] = disabled.contains(port.str()) ? "dark" : "receives -9 dBm";
    return {asked.call, seen, asked.with_jobs ? std::optional(jobs) : std::nullopt};
  }

  std::optional<Event> change_port(const effect::ChangePort& change) {
    const std::string id = change.port.str();
    changes.push_back(fmt::format("{} {}", change.enables() ? "enable" : name_of(change.action), id));
    if (change.enables()) {
      disabled.erase(id);
    } else {
      EXPECT_EQ(repairs.at(change.repair).state, RepairState::running) << "it must be recorded first";
      EXPECT_TRUE(issued.insert(change.repair).second) << "it must be issued once";
      EXPECT_GE(uplinks_left(change.port.device), 3) << "half must remain";
      if (change.action == Action::port_disable && outcome != ActionOutcome::not_issued) disabled.insert(id);
      if (change.action == Action::port_reset && reset_cures) cables.at(id).gbits = 400;
    }
    return outcome ? std::optional<Event>(event::PortChanged{change.fault, change.repair, *outcome}) : std::nullopt;
  }

  [[nodiscard]] std::ptrdiff_t uplinks_left(const std::string& leaf) const {
    return std::ranges::count_if(cables, [&](const auto& each) {
      return each.second.near.device == leaf && !each.second.to_host && !disabled.contains(each.first) &&
             !pulled.contains(each.first) && !dead.contains(each.second.far.device);
    });
  }

  void begin() {
    start();
    pass(6min);
  }
  void with_sweeps(std::optional<Duration> every = std::nullopt) { settings.fabric.sweeps = {.every = every}; }
  void slow(sim::Site site, const std::string& name) {
    if (model) model->faults = name.empty() ? std::vector<sim::Defect>() : std::vector<sim::Defect>{{site, name, 0.5}};
  }
  void done(std::uint64_t ticket = 1) { must(send(event::FinishTicket{ticket, alice})); }
  void sees_port_down(const std::string& node, bool down = true) {
    CheckResult ports{.name = "ports",
                      .outcome = down ? CheckOutcome::fail : CheckOutcome::pass,
                      .kind = CheckKind::passive,
                      .covers = {ComponentKind::network}};
    if (down)
      ports.signals = {{.signature = "port-down", .component = {.kind = ComponentKind::network, .name = "mlx5_0"}}};
    machines[node].health = {.checks = {ports}};
  }

  Links cables;
  std::optional<sim::FabricModel> model;
  std::set<std::string> pulled, disabled, noisy, dead;
  std::map<std::string, double> errors;
  std::map<NodeName, Time> epilog_ends;
  Duration epilog{};
  std::set<std::uint64_t> issued;
  Result<std::vector<PlacedJob>> jobs;
  std::vector<std::string> changes;
  bool blind = false;
  bool reset_cures = true;
  bool sweeps_answer = true;
  int sweeps = 0;
};

}  // namespace gpumend
