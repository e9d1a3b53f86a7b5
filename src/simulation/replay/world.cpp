#include "simulation/replay/world.h"

#include <fmt/ranges.h>

#include "codec/yaml/document.h"
#include "simulation/replay/shipped.h"

namespace gpumend::replay {
namespace {

constexpr std::uint64_t most_nodes = 200'000;

std::uint64_t read_count(const yaml::Value& value, std::uint64_t least) {
  if (value.at_least(least) > most_nodes) value.reject(fmt::format("must be at most {}", most_nodes));
  return value.number();
}

// "0.8" or "80%".
double read_share(const yaml::Value& value) {
  if (value.text().ends_with('%')) return value.percent() / 100;
  if (value.real() > 1) value.reject("expected a share from 0 to 1, or from 0% to 100%");
  return value.real();
}

Action read_action(const yaml::Value& value, const std::string& word) {
  const auto action = value.choice<Action>(word);
  std::vector<std::string_view> modelled = names_of_cures();
  std::erase(modelled, name_of(Action::migrate));
  if (std::ranges::count(modelled, name_of(action)) == 0)
    value.reject(fmt::format("a replay has only these actions: {}", fmt::join(modelled, ", ")));
  return action;
}

void read_fleet(const yaml::Value& value, World& world) {
  value.allow({"nodes", "gpus_per_node", "spares"});
  if (const auto each = value.find("nodes")) world.nodes = read_count(*each, 1);
  if (const auto each = value.find("gpus_per_node")) world.gpus_per_node = read_count(*each, 1);
  if (const auto each = value.find("spares")) world.spares = read_count(*each, 0);
}

void read_jobs(const yaml::Value& value, World::Jobs& jobs) {
  value.allow({"nodes_per_job", "checkpoint_every", "checkpoint_takes", "restart"});
  if (const auto each = value.find("nodes_per_job")) jobs.nodes_per_job = read_count(*each, 1);
  if (const auto each = value.find("checkpoint_every")) jobs.checkpoint_every = each->duration();
  if (const auto each = value.find("checkpoint_takes")) jobs.checkpoint_takes = each->duration();
  if (const auto each = value.find("restart")) jobs.restart = each->duration();
}

void read_survival(const yaml::Value& value, World::Survival& survival) {
  value.allow({"lasts", "slowed_by"});
  if (const auto each = value.find("lasts")) survival.lasts = each->duration();
  if (survival.lasts < 1min) value.at("lasts").reject("must be at least 1m");
  if (const auto each = value.find("slowed_by")) survival.slowed_by = read_share(*each);
}

std::vector<World::Cure> read_cures(const yaml::Value& value) {
  std::vector<World::Cure> cures;
  for (const yaml::Value& item : value.items()) {
    item.allow({"open_under", "action"});
    World::Cure cure{.action = read_action(item.at("action"), item.at("action").text())};
    if (const auto each = item.find("open_under")) cure.open_under = each->positive_duration();
    if (!cures.empty() && !cures.back().open_under) item.reject("only the last entry can be without open_under");
    if (!cures.empty() &&
        (cure.action <= cures.back().action || cure.open_under.value_or(Duration::max()) <= cures.back().open_under))
      item.reject("each entry needs a longer time and a heavier action than the one before");
    cures.push_back(cure);
  }
  if (cures.empty() || cures.back().open_under)
    value.reject("the last entry takes every other fault, so it has no open_under");
  return cures;
}

void read_settings(const yaml::Value& top, bool is_file, World& world) {
  top.allow({"fleet", "jobs", "survival", "cure", "takes", "data_loss", "validation", "relapse", "approval"});
  if (const auto each = top.find("fleet")) read_fleet(*each, world);
  if (const auto each = top.find("jobs")) read_jobs(*each, world.jobs);
  if (const auto each = top.find("survival"))
    read_survival(*each, world.survival ? *world.survival : world.survival.emplace(World::Survival{}));
  if (const auto each = top.find("cure")) world.cures = read_cures(*each);
  if (const auto takes = top.find("takes")) {
    if (is_file) world.takes.clear();
    for (const auto& [word, each] : takes->entries()) world.takes[read_action(each, word)] = each.duration();
    if (!world.takes.contains(Action::ticket)) takes->reject("every ladder ends in a ticket, so it needs a time");
  }
  if (const auto loss = top.find("data_loss")) {
    loss->allow({"gpu_hours"});
    world.data_loss = loss->at("gpu_hours").real();
    if (world.data_loss > 1e9) loss->at("gpu_hours").reject("must be at most 1000000000");
  }
  if (const auto validation = top.find("validation")) {
    validation->allow({"takes", "catches"});
    if (const auto each = validation->find("takes")) world.validation_takes = each->duration();
    if (const auto each = validation->find("catches")) world.validation_catches = read_share(*each);
  }
  for (const auto& [key, mean] : {std::pair{"relapse", &world.relapse}, {"approval", &world.approval}}) {
    if (const auto each = top.find(key)) {
      each->allow({"mean"});
      *mean = each->at("mean").duration();
    }
  }
}

}  // namespace

std::vector<std::string_view> names_of_cures() {
  std::vector<std::string_view> names;
  for (const ActionTraits& row : action_table) {
    if (row.action == Action::ticket || (disruptive(row.action) && !on_a_port(row.action))) names.push_back(row.name);
  }
  return names;
}

Action World::cure_for(std::optional<Duration> open) const {
  const auto fits = [&](const Cure& each) { return !each.open_under || (open && *open < *each.open_under); };
  return std::ranges::find_if(cures, fits)->action;
}

Result<World> read_world(const std::optional<TextFile>& file, std::span<const TextFile> changes,
                         std::optional<std::uint64_t> gpus_per_node) {
  World world;
  const auto take = [&](const TextFile& each, bool is_file) {
    return yaml::read(each, [&](const yaml::Value& top) { read_settings(top, is_file, world); });
  };
  Result<> read = take(shipped("world.yaml"), true);
  world.gpus_per_node = gpus_per_node.value_or(world.gpus_per_node);
  if (read && file) read = take(*file, true);
  for (const TextFile& change : changes) read = read.and_then([&] { return take(change, false); });
  return read.map([&] { return world; });
}

std::vector<std::string> describe(const World& world) {
  const World::Jobs& jobs = world.jobs;
  std::vector<std::string> cures;
  cures.reserve(world.cures.size());
  for (const World::Cure& each : world.cures) {
    cures.push_back(each.open_under ? fmt::format("{} if under {}", each.action, format_duration(*each.open_under))
                                    : fmt::format("otherwise {}", each.action));
  }
  std::vector<std::string> takes;
  takes.reserve(world.takes.size());
  for (const auto& [action, time] : world.takes) takes.push_back(fmt::format("{} {}", action, format_duration(time)));
  std::vector<std::string> lines{
      fmt::format("Every node in service runs part of a job of {}, with a checkpoint every {} that takes {}. A restart "
                  "takes {}.",
                  counted(jobs.nodes_per_job, "node"), format_duration(jobs.checkpoint_every),
                  format_duration(jobs.checkpoint_takes), format_duration(jobs.restart)),
      world.survival ? fmt::format("A job that its fault does not ruin runs on for {} on average, {:g}% slower.",
                                   format_duration(world.survival->lasts), world.survival->slowed_by * 100)
                     : "Every fault interrupts its job.",
      fmt::format("How long a fault stayed open gives its lightest cure: {}.", join(cures, ", ")),
      fmt::format("Repairs take: {}. A wipe also costs {:g} GPU-hours.", join(takes, ", "), world.data_loss),
      fmt::format("Validation takes {} and finds {:g}% of uncured faults. The rest strike again after {} on average.",
                  format_duration(world.validation_takes), world.validation_catches * 100,
                  format_duration(world.relapse)),
      fmt::format("A person answers after {} on average.", format_duration(world.approval))};
  if (world.spares)
    lines.push_back(fmt::format("{} stand by. With none free, a whole job waits.", counted(*world.spares, "spare")));
  return lines;
}

}  // namespace gpumend::replay
