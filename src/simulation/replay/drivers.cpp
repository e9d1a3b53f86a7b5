// A scheduler and executors that always work, and people who always say yes.

#include "model/hours.h"
#include "simulation/replay/site.h"

namespace gpumend::replay {
namespace {

// After so many with nothing new, a node is taken to be in a long wait.
constexpr int looks_before_stalling = 3;

event::Actor person() { return {"operator", ""}; }

}  // namespace

void Site::perform(const Effect& effect) {
  const auto write = [this](const auto& call, const auto& change) {
    after({}, [this, call, change] {
      Machine& machine = machines_.at(call.node);
      change(machine);
      account(machine);
      deliver(event::Written{call.node, call.call, {}});
      next_fault(machine);
    });
  };
  if (const auto* look = std::get_if<effect::ReadNodeStatus>(&effect)) {
    take_look(machines_.at(look->node), *look);
  } else if (const auto* cordon = std::get_if<effect::Cordon>(&effect)) {
    write(*cordon, [reason = cordon->reason](Machine& machine) {
      machine.cordoned = true;
      machine.reason = reason;
    });
  } else if (const auto* uncordon = std::get_if<effect::Uncordon>(&effect)) {
    write(*uncordon, [this](Machine& machine) { come_back(machine); });
  } else if (const auto* evict = std::get_if<effect::Evict>(&effect)) {
    write(*evict, [this](Machine& machine) {
      if (!machine.has_job) return;
      ledger_.interrupt(Loss::evictions, unsaved(machine));
      end_job(machine);
    });
  } else if (const auto* action = std::get_if<effect::Act>(&effect)) {
    act(machines_.at(action->node), *action);
  }
}

// The engine looks at a node that is out twice a minute, which would be nearly all of a replay's work. So the answer is
// kept back until something changes, or until the time that the engine says it is waiting for.
void Site::take_look(Machine& machine, const effect::ReadNodeStatus& look) {
  machine.look = look;
  const auto stage = machine.progress.stage;
  if ((stage == Stage::ticketed && machine.ticket != 0) || stage == Stage::validating) return;
  Duration wait{};
  if (machine.looks >= looks_before_stalling && now_ < machine.review) {
    stalled_.insert(machine.name);
    if (machine.review == Time::max()) return;
    wait = machine.review - now_;
  }
  after(wait, [this, &machine, call = look.call] {
    if (machine.look && machine.look->call == call) answer_look(machine);
  });
}

void Site::answer_look(Machine& machine) {
  const auto look = std::exchange(machine.look, std::nullopt);
  if (!look) return;
  stalled_.erase(machine.name);
  NodeStatus status{.cordoned = machine.cordoned, .reason = machine.reason};
  if (machine.has_job && look->with_jobs) {
    status.jobs.push_back({.id = fmt::format("{}-{}", machine.name.str(), machine.job),
                           .gpus = world_.jobs.nodes_per_job * world_.gpus_per_node,
                           .started = machine.checkpointed,
                           .checkpointed = now_ - unsaved(machine)});
  }
  deliver(event::Status{machine.name, look->call, std::move(status)});
  if (++machine.looks < looks_before_stalling) return;
  machine.review = engine_.why(machine.name, now_).value_or(Explanation()).until.value_or(Time::max());
  if (machine.has_job && world_.jobs.checkpoint_every > Duration{})
    machine.review = std::min(machine.review, now_ - unsaved(machine) + world_.jobs.checkpoint_every);
}

void Site::stir(Machine& machine) {
  machine.looks = 0;
  if (!machine.look) return;
  after({}, [this, &machine, call = machine.look->call] {
    if (machine.look && machine.look->call == call) answer_look(machine);
  });
}

void Site::stir_all() {
  for (const NodeName& name : std::exchange(stalled_, {})) stir(machines_.at(name));
}

void Site::act(Machine& machine, const effect::Act& act) {
  after(world_.takes.at(act.action), [this, &machine, action = act.action, repair = act.repair] {
    treat(machine, action);
    deliver(event::Acted{machine.name, repair, ActionOutcome::done});
  });
}

void Site::attend(Machine& machine, const Incident& incident) {
  if (!machine.trouble) return;
  Trouble& trouble = *machine.trouble;
  if (incident.repair && incident.repair->deadline && machine.asked != incident.repair->id) {
    machine.asked = incident.repair->id;
    ++outcome_.measures[Measure::approvals_asked];
    after(draws_.wait(world_.approval, Draws::Of::approval, trouble.fault, trouble.questions++),
          [this, &machine, repair = machine.asked] {
            if (machine.asked == repair) machine.asked = 0;
            deliver(event::Approve{repair, person()});
          });
  }
  if (incident.in<phase::Ticketed>() && incident.ticket && incident.ticket->free_to_touch && machine.ticket == 0) {
    stir_all();  // an eviction for it has given up its place among the concurrent repairs
    machine.ticket = incident.ticket->id;
    after(world_.takes.at(Action::ticket), [this, &machine] {
      treat(machine, Action::ticket);
      deliver(event::FinishTicket{machine.ticket, person()});
      machine.ticket = 0;
    });
  }
}

// A person looks into it, and closes it, unless a canary has done so first.
void Site::attend(const Breaker& breaker) {
  if (breaker.id <= last_breaker_) return;
  last_breaker_ = breaker.id;
  ++outcome_.measures[Measure::breaker_trips];
  after(draws_.wait(world_.approval, Draws::Of::breaker, breaker.id),
        [this, id = breaker.id] { deliver(event::CloseBreaker{std::to_string(id), person()}); });
}

Action Site::cheapest_cure(const Trouble& trouble) const {
  const auto cost = [&](const std::pair<const Action, Duration>& each) {
    return hours(each.second) * static_cast<double>(world_.gpus_per_node) +
           (loses_data(each.first) ? world_.data_loss : 0);
  };
  return std::ranges::min_element(world_.takes.lower_bound(trouble.cure), world_.takes.end(), {}, cost)->first;
}

}  // namespace gpumend::replay
