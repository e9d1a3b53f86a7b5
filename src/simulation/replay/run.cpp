#include <numeric>

#include "base/statistics.h"
#include "model/hours.h"
#include "simulation/replay/site.h"

namespace gpumend::replay {
namespace {

constexpr Time origin = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
constexpr Duration for_ever = 1000 * 365 * 24h;
// After the trace's end. A policy that has not finished by then never will.
constexpr Duration time_to_finish = 365 * 24h;

Settings settings_for(const Scene& scene, const Candidate& candidate) {
  Settings settings{.policy = candidate.policy, .overrides = candidate.overrides, .inventory = scene.fleet};
  settings.policy.burn_in.at_enrolment = false;
  for (PolicyOverride& group : settings.overrides) group.policy.burn_in.at_enrolment = false;
  for (const auto& [action, takes] : scene.world.takes) {
    if (disruptive(action)) settings.executors[action] = takes + 1min;
  }
  // Agents report only what is new, and a look is answered only once it could decide something.
  settings.silence = for_ever;
  settings.scheduler_timeout = for_ever;
  settings.fastest_poll = settings.slowest_poll;
  settings.lists_nodes = true;
  return settings;
}

Loss loss_in(Stage stage) {
  switch (stage) {
    case Stage::repairing: return Loss::repairs;
    case Stage::validating: return Loss::validation;
    case Stage::ticketed: return Loss::tickets;
    default: return Loss::waiting;
  }
}

}  // namespace

Result<Outcome> run(const Catalog& catalog, const Scene& scene, const Candidate& candidate, std::uint64_t seed,
                    const Watchers& watchers) {
  return Site(catalog, scene, candidate, seed, watchers).run();
}

Site::Site(const Catalog& catalog, const Scene& scene, const Candidate& candidate, std::uint64_t seed,
           const Watchers& watchers)
    : trace_(*scene.trace),
      world_(scene.world),
      fleet_(*scene.fleet),
      candidate_(candidate),
      watchers_(watchers),
      draws_(seed),
      engine_(catalog, settings_for(scene, candidate), {}),
      ledger_(world_, fleet_.size(), trace_.span),
      now_(origin),
      unsettled_(trace_.faults.size()) {}

Result<Outcome> Site::run() {
  constexpr std::uint64_t most_steps_at_once = 10'000'000;
  deliver(event::Start{});
  for (const auto& [name, place] : fleet_) deliver(event::Enrol{name, {"1", 0}});
  const Time limit = origin + trace_.span + time_to_finish;
  std::size_t arrived = 0;
  for (std::uint64_t steps = 0; unsettled_ > 0; ++steps) {
    const Time planned = agenda_.next();
    const Time wake = std::max(now_, engine_.next_wake().value_or(Time::max()));
    const Time arrival = arrived < trace_.faults.size() ? origin + trace_.faults[arrived].start : Time::max();
    const Time next = std::min({planned, wake, arrival, limit});
    if (next > now_) steps = 0;
    if (steps > most_steps_at_once)
      return fail("{}: no time passes between a fault and its relapse, so it strikes without end", candidate_.name);
    now_ = next;
    ledger_.advance(now_ - origin);
    if (next == planned) {
      agenda_.run_next();
    } else if (next == wake) {
      deliver(event::Tick{});
    } else if (next == arrival) {
      arrive(arrived++);
    } else {
      break;
    }
  }
  ledger_.close(outcome_);
  for (const auto& [name, machine] : machines_) {
    if (machine.trouble) hours_to_repair_.push_back(hours(now_ - machine.trouble->since));
  }
  Each<Measure>& measures = outcome_.measures;
  measures[Measure::faults_unrepaired] = static_cast<double>(unsettled_);
  measures[Measure::hours_to_repair] = std::accumulate(hours_to_repair_.begin(), hours_to_repair_.end(), 0.0) /
                                       static_cast<double>(std::max<std::size_t>(1, hours_to_repair_.size()));
  measures[Measure::hours_to_repair_p90] = quantile(hours_to_repair_, 0.9);
  return outcome_;
}

void Site::after(Duration delay, std::function<void()> what) { agenda_.add(now_ + delay, std::move(what)); }

// Nothing here delivers another event, so steps never nest.
void Site::deliver(const Event& event) {
  const auto step = engine_.step(event, now_);
  if (!step) return;  // a person answered what was no longer asked
  if (watchers_.history) std::ranges::for_each(step->history, watchers_.history);
  for (const NodeRecord& node : step->nodes) {
    if (const auto machine = machines_.find(node.name); machine != machines_.end()) follow(machine->second);
  }
  for (const Breaker& breaker : step->breakers) attend(breaker);
  if (!step->breakers.empty() || !step->tracks.empty()) stir_all();
  for (const Effect& effect : step->effects) perform(effect);
}

const Incident* Site::incident_of(const Machine& machine) const {
  const auto& incident = engine_.find(machine.name)->incident;
  return incident ? &*incident : nullptr;
}

// Lets the node's agent, and people, see what the engine now wants of them.
void Site::follow(Machine& machine) {
  const Incident* incident = incident_of(machine);
  const Progress progress = incident != nullptr ? Progress{incident->stage(), incident->phase_since} : Progress{};
  if (const Progress before = std::exchange(machine.progress, progress); before != progress) {
    stir(machine);
    if (before.stage == Stage::repairing) stir_all();
  }
  account(machine);
  if (incident == nullptr) return;
  attend(machine, *incident);
  if (!incident->in<phase::Validating>()) return;
  const phase::Validating& validation = *incident->validation();
  if (validation.task && std::exchange(machine.task, *validation.task) != *validation.task)
    after(world_.validation_takes, [this, &machine, task = machine.task] { validate(machine, task); });
  if (validation.soak_until && std::exchange(machine.soak_until, validation.soak_until) != validation.soak_until)
    after(*validation.soak_until - now_, [this, &machine] { report(machine); });
}

void Site::account(Machine& machine) {
  std::optional<Loss> losing;
  if (machine.cordoned && !machine.has_job) losing = loss_in(machine.progress.stage.value_or(Stage::releasing));
  if (machine.has_job && machine.trouble && machine.trouble->showing && world_.survival &&
      !trace_.faults[machine.trouble->fault].signature->job_lost)
    losing = Loss::slowdown;
  ledger_.change(std::exchange(machine.losing, losing), losing);
}

}  // namespace gpumend::replay
