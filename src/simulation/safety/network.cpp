// A fabric of two spines and a leaf for each rack, whose cables are pulled, count errors and slow down.

#include "simulation/safety/world.h"

namespace gpumend::sim {
namespace {

using CableTrouble = Cable::Trouble;

constexpr double full_gbits = 400;

bool is_of_port(const InjectedFault& fault) { return fault.kind->signal.component.kind == ComponentKind::network; }

}  // namespace

void World::lay_cables() {
  std::map<std::string, int> ports_used;
  const auto port = [&](const std::string& name) { return Port{name, std::to_string(++ports_used[name]), name}; };
  const auto add = [&](Link link) {
    link.gbits = full_gbits;
    truth_.cables[link.id()];
    truth_.links.emplace(link.id(), link);
  };
  for (const auto& [name, machine] : truth_.machines) {
    add({.near = port("leaf" + scenario_.settings.inventory->at(name).location.rack),
         .far = {name.str(), "mlx5_0", "guid-" + name.str()},
         .to_host = true,
         .node = name});
  }
  for (const char* leaf : {"leafA", "leafB"}) {
    for (const char* spine : {"spine1", "spine1", "spine2", "spine2"}) add({.near = port(leaf), .far = port(spine)});
  }
  fabric_.emplace(truth_.links, dice_.below(1'000'000));
}

void World::break_cable() {
  constexpr std::array of_uplinks{CableTrouble::pulled, CableTrouble::noisy, CableTrouble::slow};
  const auto& [id, link] =
      *std::next(truth_.links.begin(), static_cast<std::ptrdiff_t>(dice_.below(truth_.links.size())));
  if (link.node == scenario_.sound) return;
  count("faults of cables");
  truth_.cables.at(id).trouble = link.to_host ? CableTrouble::slow_under_load : dice_.one_of(of_uplinks);
}

void World::mend_cables(const std::string& device) {
  for (const auto& [id, link] : truth_.links) {
    const bool is_its = link.far.device == device || link.near.device == device;
    if (!is_its) continue;
    truth_.cables.at(id).trouble = CableTrouble::none;
    if (link.node && std::erase_if(truth_.machines.at(*link.node).faults, is_of_port) > 0)
      truth_.machines.at(*link.node).agent.health_changed = now_;
  }
}

LinkState World::state_of(const Link& link) const {
  const Cable& cable = truth_.cables.at(link.id());
  if (cable.disabled) return LinkState::disabled;
  if (cable.trouble == CableTrouble::pulled) return LinkState::down;
  if (!link.node) return LinkState::up;
  const Machine& machine = truth_.machines.at(*link.node);

  return machine.up && std::ranges::none_of(machine.faults, is_of_port) ? LinkState::up : LinkState::down;
}

void World::perform(const effect::SurveyFabric& survey) {
  if (mishap(4)) return answer(10s, event::Surveyed{survey.call, {.failures = {"it failed"}}});
  event::Surveyed done{survey.call, {.sources = {LinkSource::infiniband}, .origin = "leafA", .counted = Counted::all}};
  Survey& seen = done.survey;
  for (const auto& [id, link] : truth_.links) {
    Cable& cable = truth_.cables.at(id);
    const LinkState state = state_of(link);
    if (state == LinkState::up) {
      seen.links.emplace_back(link).gbits /= cable.trouble == CableTrouble::slow ? 4 : 1;
      cable.errors += cable.trouble == CableTrouble::noisy ? 1000 : 0;
    }
    seen.ports[id] = {.state = state, .counters = {{"symbol_error", cable.errors}}};
    seen.seen.insert(link.near.device);
    if (!link.to_host) seen.seen.insert(link.far.device);
  }
  for (const Port& port : survey.optics) seen.optics[port.str()] = "simulated";
  if (survey.with_jobs) {
    std::vector<PlacedJob> placed;
    for (const auto& [name, machine] : truth_.machines) {
      // The larger jobs stand for those that span both racks.
      for (const Job& job : status_of({name}).jobs)
        placed.push_back({job, job.gpus > 64 ? scenario_.nodes : std::vector{name}});
    }
    done.jobs = std::move(placed);
  }
  answer(dice_.between(1s, 20s), std::move(done));
}

void World::perform(const effect::FindIdle& find) {
  if (mishap(4)) return answer(1s, event::IdleFound{find.call, fail("it failed")});
  std::vector<IdleNode> idle;
  for (const auto& [name, machine] : truth_.machines) {
    if (machine.up && !machine.status.cordoned && machine.status.jobs.empty())
      idle.push_back({name, "gpu", machine.reserved});
  }
  answer(dice_.between(5ms, 500ms), event::IdleFound{find.call, std::move(idle)});
}

void World::perform(const effect::StartSweep& sweep) {
  count("sweeps");
  const auto cannot_start = [&](const NodeName& name) {
    const Machine& machine = truth_.machines.at(name);
    return !machine.up || machine.status.cordoned || !machine.status.jobs.empty();
  };
  FabricModel* fabric = fabric_ ? &*fabric_ : nullptr;
  if (fabric == nullptr || std::ranges::any_of(sweep.nodes, cannot_start) || mishap(4))
    return answer(1s, event::Swept{sweep.sweep, {.detail = "it could not start"}});
  fabric->faults.clear();
  for (const auto& [id, link] : truth_.links) {
    const bool slow = truth_.cables.at(id).trouble == CableTrouble::slow_under_load;
    if (link.to_host && (slow || state_of(link) != LinkState::up))
      fabric->faults.push_back({Site::cable, id, slow ? 0.5 : 1});
  }
  answer(dice_.between(10s, 40s), event::Swept{sweep.sweep, fabric->sweep(sweep.nodes)});
}

void World::perform(const effect::ChangePort& change) {
  const auto say = [&](ActionOutcome outcome) {
    answer(dice_.between(10ms, 10s), event::PortChanged{change.fault, change.repair, outcome, "simulated"});
  };
  if (mishap(4)) return say(dice_.percent(50) ? ActionOutcome::not_issued : ActionOutcome::failed);
  Cable& cable = truth_.cables.at(truth_.link_at(change.port).id());
  if (!change.enables()) count(fmt::format("actions: {}", change.action));
  if (change.enables() || change.action == Action::port_disable) {
    cable.disabled = !change.enables();
  } else if (cable.trouble == CableTrouble::slow && dice_.percent(50)) {
    cable.trouble = CableTrouble::none;
  }
  say(mishap(5) ? ActionOutcome::failed : ActionOutcome::done);
}

}  // namespace gpumend::sim
