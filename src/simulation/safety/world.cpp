#include "simulation/safety/world.h"

#include "engine/reports.h"

namespace gpumend::sim {
namespace {

constexpr Duration stormy_time = 90min;
constexpr Duration time_to_recover = 12h;

}  // namespace

Run run(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks) { return World(catalog, seed, hooks).run(); }

World::World(const Catalog& catalog, std::uint64_t seed, const Hooks& hooks)
    : catalog_(&catalog),
      hooks_(&hooks),
      dice_(seed),
      scenario_(make_scenario(dice_)),
      given_(scenario_.settings),
      checker_(scenario_, truth_),
      now_(std::chrono::sys_days(std::chrono::year(2026) / 1 / 1)) {
  // One run in four has the controller on a node. In half of those the scheduler says so, and in half its host's name.
  if (seed % 4 == 0) scenario_.controller_on = scenario_.nodes.front();
  if (seed % 8 == 0) given_.only_controller.name = scenario_.nodes.front().str();
  // One in a thousand begins with years of old maintenance windows on file.
  for (std::uint64_t id = 1; seed % 1000 == 999 && id <= 10'000; ++id)
    store_.suspensions[id] = {SuspensionKind::maintenance, "rack:A", now_ - 2h, now_ - 1h, "operator"};
  if (hooks.settings) hooks.settings(given_);
  for (const NodeName& name : scenario_.nodes) {
    Machine& machine = truth_.machines[name];
    machine.name = name;
    machine.host = scenario_.settings.inventory->at(name).hypervisor.value_or(name);
    machine.booted = now_ - 1h;
    machine.agent = {.enrolled = false, .testable = dice_.percent(50)};
  }
  if (scenario_.settings.fabric.enabled) lay_cables();
}

Run World::run() {
  calm_ = true;
  start_controller();
  for (auto& [name, machine] : truth_.machines) {
    report(machine);
    after(dice_.between(0s, 1min), [this, each = &machine] { beat(*each); });
  }
  run_until(now_ + 1s, [] { return false; });
  calm_ = false;
  trouble();
  patrol();
  run_until(now_ + stormy_time, [] { return false; });

  calm_ = true;
  run_until(now_ + time_to_recover, [&] { return !stranded() && store_.breakers.empty(); });
  if (const auto left = stranded()) {
    const auto why = engine_ ? engine_->why(*left, clock()) : std::nullopt;
    checker_.fail(9, fmt::format("{} never came back, and waits for '{}'", left->str(), why ? why->waiting_for : ""));
  }
  run_.counts["steps"] = steps_;
  run_.violation = checker_.violation();
  return std::move(run_);
}

std::optional<NodeName> World::stranded() const {
  for (const auto& [name, machine] : truth_.machines) {
    if (!machine.takes_jobs() || store_.nodes.at(name).incident) return name;
  }
  for (const auto& [id, fault] : store_.fabric_faults) {
    if (!fault.closed) return fault.device;
  }
  for (const auto& [id, cable] : truth_.cables) {
    if (cable.disabled) return NodeName::parse(truth_.links.at(id).near.device).value();
  }
  return std::nullopt;
}

void World::after(Duration delay, std::function<void()> what) { agenda_.add(now_ + delay, std::move(what)); }

void World::run_until(Time end, const std::function<bool()>& done) {
  constexpr std::uint64_t most_steps = 200'000;
  while (!checker_.violation() && !done()) {
    const std::optional<Time> asked = engine_ ? engine_->next_wake() : std::nullopt;
    const Time wake = asked ? *asked - clock_error_ : Time::max();
    const Time next = agenda_.next();
    if (std::min(wake, next) > end) break;
    now_ = std::max(now_, std::min(wake, next));
    checker_.set_time(now_, clock());
    if (wake < next) {
      deliver(event::Tick{});
    } else {
      agenda_.run_next();
    }
    if (steps_ > most_steps) checker_.fail(9, "the engine is spinning");
  }
}

void World::trouble() {
  if (calm_) return;
  after(dice_.between(1min, 6min), [this] { trouble(); });
  Machine& any = truth_.machines.at(dice_.one_of(scenario_.nodes));
  if (fabric_ && dice_.percent(20)) break_cable();
  if (dice_.percent(12)) change_membership();
  const std::size_t kind = dice_.below(100);
  if (kind < 28) {
    Machine& victim = fallible();
    strike(victim, dice_.one_of(fault_kinds()));
    // A second fault, at any point of the first one's repair.
    if (dice_.percent(30))
      after(dice_.between(0s, 15min), [this, &victim] { strike(victim, dice_.one_of(fault_kinds())); });
  } else if (kind < 31) {
    burst();
  } else if (kind < 34) {
    count("hung nodes");
    go_down(fallible());
  } else if (kind < 42) {
    log(any, dice_.one_of(noise()));
  } else if (kind < 48) {
    bool& working = dice_.percent(50) ? any.agent.runs : any.agent.log_readable;
    working = false;
    after(dice_.between(1min, 15min), [&working] { working = true; });
  } else if (kind < 53) {
    crash();
  } else if (kind < 58) {
    detect();
  } else if (kind < 61) {
    submit();
  } else if (kind < 65) {
    impersonate();
  } else if (kind < 66) {
    for (auto& [name, machine] : truth_.machines) {
      if (machine.status.cordoned && name != scenario_.sound) return start_clone(machine, false);
    }
    start_clone(fallible(), false);
  } else if (kind < 70) {
    step_clock();
  } else if (kind < 71) {
    back_up_and_restore();
  } else if (kind < 72) {
    observe_for_a_while();
  } else {
    random_command();
  }
}

bool World::deliver(const Event& event) {
  if (!engine_) return false;
  Engine& engine = *engine_;
  ++steps_;
  checker_.set_time(now_, clock());
  std::optional<Event> altered;
  if (hooks_->before_step) hooks_->before_step(altered.emplace(event));
  auto step = engine.step(altered ? *altered : event, clock());
  if (!step) {
    checker_.check_refusal(event, step.error());
    return false;
  }
  if (hooks_->after_step) hooks_->after_step(event, *step);
  // A crash before the commit loses the step whole, and one just after it loses only the effects.
  if (step->writes() && mishap(10) && dice_.percent(3)) {
    crash();
    return false;
  }
  run_.events.set(event.index());
  run_.moves.insert(step->moves.begin(), step->moves.end());
  for (const Breaker& each : step->breakers) {
    if (!store_.breakers.contains(each.id)) count("breakers opened");
  }
  for (const Ticket& each : step->tickets) {
    if (!store_.tickets.contains(each.id)) count("tickets opened");
  }
  store_.write(*step);
  if (!step->tickets.empty()) follow_migrations();
  if (!step->moves.empty() && !step->nodes.empty() && mishap(3))
    after(dice_.percent(50) ? 1ms : dice_.between(1ms, 30s),
          [this, node = step->nodes.front().name] { interrupt_phase(node); });
  const auto* report = std::get_if<event::Report>(&event);
  const Reception reception =
      report == nullptr ? Reception::taken
                        : reception_of(*engine.find(report->node), report->report.boot, report->report.acknowledged);
  if (reception == Reception::taken) {
    checker_.check(event, *step);
  } else if (reception == Reception::forgotten) {
    checker_.check(event::Report{report->node, {.boot = report->report.boot}}, *step);
  } else {
    checker_.check(event::Tick{}, *step);
  }
  if (std::holds_alternative<event::ClockStepped>(event)) store_.clock_error = clock_error_;
  const bool acts =
      std::ranges::any_of(step->effects, [](const Effect& each) { return std::holds_alternative<effect::Act>(each); });
  if (acts && mishap(4)) {
    crash();
    return true;
  }
  for (Effect& effect : step->effects) queue(std::move(effect));
  return true;
}

void World::queue(Effect effect) {
  if (guard_of(effect) == nullptr) return send(effect);
  const bool late = mishap(15);
  const Duration wait = late ? dice_.between(1s, given_.scheduler_timeout * (dice_.percent(80) ? 1 : 5)) : 1ms;
  if (late) count("writes that wait");
  if (late && dice_.percent(25)) after(dice_.between(0s, wait), [this, effect] { interfere_with(effect); });
  after(wait, [this, life = lives_, wait, effect = std::move(effect)] {
    if (life != lives_ || !engine_) return;
    std::optional<Result<NodeStatus>> fresh;
    if (const auto look = read_before(effect))
      fresh = mishap(2) ? Result<NodeStatus>(fail("it failed")) : status_of(*look);
    auto objection = objection_to(effect, wait, fresh);
    if (!objection) objection = engine_->objection_to(effect, clock());
    if (hooks_->before_write) hooks_->before_write(objection);
    if (objection) {
      count(objection->kind == Objection::Kind::expired ? "writes that expired" : "writes that were dropped");
      return answer(1ms, answer_for_dropped(effect, *objection));
    }
    checker_.check_write(effect);
    send(effect);
  });
}

void World::send(const Effect& effect) {
  run_.effects.set(effect.index());
  std::visit([this](const auto& each) { perform(each); }, effect);
}

void World::answer(Duration delay, Event result) {
  if (mishap(1)) return;
  after(delay, [this, life = lives_, result = std::move(result)] {
    if (life == lives_) deliver(result);
  });
}

// A node is on its new host from when the controller has quarantined the old one.
void World::follow_migrations() {
  for (auto& [name, machine] : truth_.machines)
    machine.host =
        store_.nodes.at(name).host.value_or(scenario_.settings.inventory->at(name).hypervisor.value_or(name));
}

void World::start_controller() {
  if (scenario_.controller_on && !truth_.machines.at(*scenario_.controller_on).up)
    return after(30s, [this] { start_controller(); });
  Result<Snapshot> snapshot = store_.load();
  if (!snapshot) return checker_.fail(10, snapshot.error().message);
  if (hooks_->loaded) hooks_->loaded(*snapshot);
  engine_.emplace(*catalog_, given_, std::move(*snapshot));
  notice_clock();
  notice_unmeasured_absence();
  deliver(event::Start{});
  report_places();
}

void World::crash() {
  if (!engine_) return;
  count("controller crashes");
  engine_.reset();
  ++lives_;
  const bool with_its_machine = dice_.percent(20);
  if (with_its_machine) unmeasured_since_ = now_;
  after(with_its_machine ? dice_.between(1min, 10min) : dice_.between(1s, 20s), [this] { start_controller(); });
}

}  // namespace gpumend::sim
