#include "sim/world.h"

namespace gpumend::sim {
namespace {

constexpr Duration stormy_time = 90min;
constexpr Duration time_to_recover = 6h;

}  // namespace

Run run(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks) { return World(catalog, seed, hooks).run(); }

World::World(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks)
    : catalog_(&catalog),
      hooks_(&hooks),
      dice_(seed),
      scenario_(make_scenario(dice_)),
      given_(scenario_.settings),
      checker_(scenario_),
      now_(std::chrono::sys_days(std::chrono::year(2026) / 1 / 1)) {
  // One run in four has the controller on a node. In half of those the scheduler says so, and in half its host's name.
  if (seed % 4 == 0) scenario_.controller_on = scenario_.nodes.front();
  if (seed % 8 == 0) given_.only_controller.name = scenario_.nodes.front().str();
  if (hooks.settings) hooks.settings(given_);
}

Run World::run() {
  calm_ = true;
  start_controller();
  for (const NodeName& name : scenario_.nodes) {
    Machine& machine = machines_[name] = {.name = name, .testable = dice_.percent(50)};
    deliver(event::Enrol{name, {"1", 0}});
    deliver(event::Report{name, {.boot = "1", .run = 1}});
    after(dice_.between(0s, 1min), [&] { beat(machine); });
  }
  calm_ = false;
  trouble();
  patrol();
  run_until(now_ + stormy_time, [] { return false; });

  calm_ = true;
  const auto stranded = [&] {
    return std::ranges::find_if(machines_, [&](const auto& each) {
      return each.second.status.cordoned || stored_nodes_.at(each.first).incident.has_value();
    });
  };
  run_until(now_ + time_to_recover, [&] { return stranded() == machines_.end() && open_breakers_.empty(); });
  if (const auto left = stranded(); left != machines_.end()) {
    const auto summary = engine_ ? engine_->summary(left->first, now_) : std::nullopt;
    checker_.fail(9, fmt::format("{} never came back, and waits for '{}'", left->first.str(),
                                 summary ? summary->waiting_for : ""));
  }
  counts_["steps"] = steps_;
  return {checker_.violation(), std::move(counts_)};
}

void World::after(Duration delay, std::function<void()> what) { agenda_.emplace(now_ + delay, std::move(what)); }

void World::run_until(Time end, const std::function<bool()>& done) {
  constexpr std::uint64_t most_steps = 200'000;
  while (!checker_.violation() && !done()) {
    const Time wake = engine_ ? engine_->next_wake().value_or(Time::max()) : Time::max();
    const Time next = agenda_.begin()->first;  // never empty: agents and people always have a next turn
    if (std::min(wake, next) > end) break;
    now_ = std::max(now_, std::min(wake, next));
    if (wake < next) {
      deliver(event::Tick{});
    } else {
      agenda_.extract(agenda_.begin()).mapped()();
    }
    if (steps_ > most_steps) checker_.fail(9, "the engine is spinning");
  }
}

bool World::deliver(const Event& event) {
  if (!engine_) return false;
  ++steps_;
  std::optional<Event> altered;
  if (hooks_->before_step) hooks_->before_step(altered.emplace(event));
  auto step = engine_->step(altered ? *altered : event, now_);
  if (!step) return false;
  if (hooks_->after_step) hooks_->after_step(event, *step);
  // A crash before the commit loses the step whole, and one just after it loses only the effects.
  const bool acts =
      std::ranges::any_of(step->effects, [](const Effect& each) { return std::holds_alternative<effect::Act>(each); });
  if (step->writes() && mishap(10) && dice_.percent(3)) {
    crash();
    return false;
  }
  checker_.check(event, *step, now_);
  store(*step);
  if (acts && mishap(4)) {
    crash();
    return true;
  }
  for (const Effect& effect : step->effects) perform(effect);
  return true;
}

void World::store(Step& step) {
  if (step.fleet) stored_fleet_ = std::move(*step.fleet);
  for (NodeRecord& node : step.nodes) {
    const NodeName name = node.name;
    stored_nodes_[name] = std::move(node);
  }
  for (const PackedHealth& health : step.health) stored_health_[health.node] = health;
  for (const Breaker& breaker : step.breakers) {
    if (open_breakers_.insert_or_assign(breaker.id, breaker).second) ++counts_["breakers opened"];
    if (breaker.state == BreakerState::closed) open_breakers_.erase(breaker.id);
  }
  for (const Track& track : step.tracks) stored_tracks_[{track.signature, track.model}] = track;
  std::ranges::move(step.checkpoints, std::back_inserter(stored_checkpoints_));
  for (const Ticket& ticket : step.tickets) counts_["tickets opened"] += ticket.state == TicketState::open ? 1 : 0;
}

void World::start_controller() {
  const auto host = machines_.find(scenario_.controller_on.value_or(NodeName()));
  if (host != machines_.end() && !host->second.up) return after(30s, [this] { start_controller(); });
  Snapshot snapshot{.fleet = stored_fleet_, .checkpoints = stored_checkpoints_};
  for (const auto& [name, node] : stored_nodes_) snapshot.nodes.push_back(node);
  for (const auto& [name, health] : stored_health_) snapshot.health.push_back(health);
  for (const auto& [id, breaker] : open_breakers_) snapshot.breakers.push_back(breaker);
  for (const auto& [key, track] : stored_tracks_) snapshot.tracks.push_back(track);
  engine_.emplace(*catalog_, given_, std::move(snapshot));
  deliver(event::Start{});
}

void World::crash() {
  if (!engine_) return;
  ++counts_["controller crashes"];
  engine_.reset();
  ++lives_;
  after(dice_.percent(80) ? dice_.between(1s, 20s) : dice_.between(1min, 10min), [this] { start_controller(); });
}

}  // namespace gpumend::sim
