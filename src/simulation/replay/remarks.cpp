#include "simulation/replay/remarks.h"

#include <algorithm>

#include "detect/diagnosis/root_cause.h"

namespace gpumend::replay {
namespace {

using Remarks = std::vector<std::string>;

void on_fleet(const Request& request, const Scene& scene, Remarks& remarks) {
  const std::string nodes = counted(scene.fleet->size(), "node");
  if (scene.trace->fleet == 0 && scene.world.nodes == 0 && !request.inventory) {
    remarks.push_back(fmt::format(
        "The fleet is taken to be the {} that had a fault. If it is larger, add --set fleet.nodes=N; the size of "
        "jobs, goodput, budgets and breakers depend on it",
        nodes));
  } else if (scene.world.jobs.nodes_per_job == scene.fleet->size()) {
    remarks.push_back(fmt::format("One job takes the whole fleet of {}", nodes));
  }
  if (scene.world.nodes != 0 && scene.world.nodes != scene.fleet->size())
    remarks.push_back(
        fmt::format("--generate gives the fleet {}, in place of the world's {}", nodes, scene.world.nodes));
  if (!request.inventory) return;
  std::uint64_t left_out = 0;
  std::uint64_t resized = 0;
  for (const auto& [name, place] : *request.inventory) {
    if (!runs_jobs(place)) {
      ++left_out;
    } else if (place.gpus != scene.world.gpus_per_node) {
      ++resized;
    }
  }
  if (left_out > 0) {
    remarks.push_back(
        fmt::format("Left out of the inventory, as spare or without GPUs: {}. --set fleet.spares=N adds "
                    "spares",
                    counted(left_out, "row")));
  }
  if (resized > 0) {
    remarks.push_back(fmt::format("Every node is given {}, though the inventory has another number for {}",
                                  counted(scene.world.gpus_per_node, "GPU"), resized));
  }
}

void on_sweep(const std::string& swept, const World& world, Remarks& remarks) {
  if (swept == "world.jobs.checkpoint_every" && world.jobs.checkpoint_takes == Duration{})
    remarks.emplace_back(
        "A checkpoint is free in this world, so shorter always wins. Add --set jobs.checkpoint_takes=1m");
  if (swept == "policy.wait_for_idle.deadline" && !world.survival) {
    remarks.emplace_back(
        "Every fault ends its job in this world, so there is hardly ever one to wait for. Add --set "
        "survival.slowed_by=10%");
  }
}

void on_policy(const Request& request, const World& world, const Candidate& candidate, Remarks& remarks) {
  const auto add = [&](std::string remark) {
    if (std::ranges::count(remarks, remark) == 0) remarks.push_back(std::move(remark));
  };
  std::ranges::for_each(candidate.notes, add);
  if (!request.inventory && !candidate.policy.limits.per.empty())
    add("A policy's limits.per have no effect without --inventory");
  for (const Action rung : candidate.policy.ladder) {
    if (rung != Action::validate && !world.takes.contains(rung))
      add(fmt::format("A policy's ladder has {}, which is skipped because the world's 'takes' does not list it", rung));
  }
}

}  // namespace

std::vector<std::string> remarks_on(const Request& request, const Study& study) {
  const Scene& given = study.trials.front().scene;
  Remarks remarks = given.trace->notes;
  const auto harmless = std::ranges::count_if(
      given.trace->faults, [](const TracedFault& each) { return !takes_node_out(first_rung(*each.signature)); });
  if (harmless > 0) {
    remarks.push_back(
        fmt::format("{} of a kind that takes no node out, such as a program's own, cost a job each and need no repair",
                    counted(static_cast<std::uint64_t>(harmless), "fault")));
  }
  on_fleet(request, given, remarks);
  on_sweep(study.swept, given.world, remarks);
  for (const Trial& trial : study.trials) {
    for (const Candidate& each : trial.candidates) on_policy(request, trial.scene.world, each, remarks);
  }
  return remarks;
}

}  // namespace gpumend::replay
