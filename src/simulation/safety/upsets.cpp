// What befalls the controller besides a crash: a clock that is set, a restore from a backup, and a spell of observing.

#include "simulation/safety/world.h"

namespace gpumend::sim {

void World::step_clock() {
  count("steps of the clock");
  const Duration by = dice_.between(1min, 2h);
  clock_error_ += dice_.percent(60) ? by : -by;
  notice_clock();
}

// The real controller keeps a record of its clock in the store, and so also notices a step while it was away.
void World::notice_clock() {
  if (clock_error_ != store_.clock_error) deliver(event::ClockStepped{clock_error_ - store_.clock_error});
}

// After a restart of its machine, a controller cannot tell the time that it was away from a step of the clock.
void World::notice_unmeasured_absence() {
  const std::optional<Time> since = std::exchange(unmeasured_since_, std::nullopt);
  if (!since) return;
  count("absences of unknown length");
  deliver(event::ClockStepped{.by = now_ - *since, .certain = false});
}

void World::back_up_and_restore() {
  after(dice_.between(1min, 15min), [this, store = store_, memory = checker_.memory(), then = truth_.machines,
                                     made = now_] {
    if (calm_) return;
    count("restores");
    crash();
    store_ = store;
    store_.fleet.mark_restored(now_ - made);
    const std::uint64_t pause = store_.suspensions.empty() ? 1 : store_.suspensions.rbegin()->first + 1;
    std::erase_if(store_.suspensions, [](const auto& each) { return each.second.kind == SuspensionKind::pause; });
    store_.suspensions[pause] = {SuspensionKind::pause,      "fleet",   now_ + store_.clock_error, std::nullopt,
                                 std::string(operator_name), "restored"};
    checker_.restore(memory);
    follow_migrations();
    for (const auto& [name, machine] : truth_.machines) {
      if (machine.wipes != then.at(name).wipes) checker_.note_log_lost(name, machine.booted);
    }
    // A port does not show who disabled it, so one that the backup does not know of is left to people.
    for (auto& [id, cable] : truth_.cables) {
      const auto knows_it = [&, link = id](const auto& each) {
        return each.second.disabled && each.second.link && each.second.link->id() == link;
      };
      if (cable.disabled && std::ranges::none_of(store_.fabric_faults, knows_it))
        after(10min, [orphan = &cable] { orphan->disabled = false; });
    }
    after(dice_.between(3min, 15min), [this] { deliver(event::Resume{SuspensionKind::pause, "fleet", person()}); });
  });
}

void World::observe_for_a_while() {
  if (given_.policy.mode == Mode::observe) return;
  count("spells of observing");
  const auto configure = [this](const Settings& settings) {
    given_ = settings;
    checker_.note_observing(given_.policy.mode == Mode::observe);
    deliver(event::Configure{std::make_shared<const Settings>(given_), person()});
  };
  after(dice_.between(1min, 15min), [configure, usual = given_] { configure(usual); });
  Settings observing = given_;
  observing.policy.mode = Mode::observe;
  for (PolicyOverride& each : observing.overrides) each.policy.mode = Mode::observe;
  configure(observing);
}

}  // namespace gpumend::sim
