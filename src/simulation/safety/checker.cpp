// The engine's decisions, each judged by what was known when it was made.

#include "simulation/safety/checker.h"

namespace gpumend::sim {
namespace {

// With those of the other nodes on its host.
std::vector<Job> all_jobs(const NodeStatus& status) {
  std::vector<Job> jobs = status.jobs;
  for (const NeighbourStatus& each : status.neighbours) jobs.insert(jobs.end(), each.jobs.begin(), each.jobs.end());
  return jobs;
}

}  // namespace

void Checker::set_time(Time now, Time clock) {
  now_ = now;
  clock_ = clock;
}

void Checker::fail(int rule, std::string what) {
  if (!violation_) violation_ = {rule, fmt::format("at {}, {}", format_time(clock_), what)};
}

void Checker::check(const Event& event, const Step& step) {
  event_ = &event;
  std::visit(
      [&](const auto& each) {
        if constexpr (requires { this->note(each, step); }) this->note(each, step);
      },
      event);
  note_records(step);
  for (const Effect& effect : step.effects) check_effect(effect, step);

  // An agent is given its order in the answer to a report, and so by no effect.
  for (const HistoryEntry& entry : step.history) {
    const auto& kinds = scenario_->settings.executor_kinds;
    if (entry.node && entry.action && kinds.contains(*entry.action) && kinds.at(*entry.action) == ExecutorKind::agent)
      check_action(*entry.node, memory_.nodes[*entry.node].repair, *entry.action, step);
  }
  const auto take_ticket = [&](const Ticket& ticket) {
    if (ticket.state != TicketState::open || !ticket.free_to_touch) {
      memory_.free_tickets.erase(ticket.id);
    } else if (memory_.free_tickets.insert_or_assign(ticket.id, ticket).second) {
      check_ticket(ticket, 1s);
    }
  };
  std::ranges::for_each(step.tickets, take_ticket);
  std::ranges::for_each(step.judged_tickets, take_ticket);
  if (const auto* seen = std::get_if<event::Status>(&event); seen != nullptr && seen->status) {
    for (const auto& [id, ticket] : memory_.free_tickets) {
      if (ticket.node == seen->node) check_ticket(ticket, 20min);
    }
  }
  // A step of the clock may come before the controller has started, and so before it has taken up any fault.
  if (std::holds_alternative<event::ClockStepped>(event)) return;
  for (const NodeRecord& node : step.nodes) check_faults_are_open(node.name);
  if (const auto* report = std::get_if<event::Report>(&event)) check_faults_are_open(report->node);
}

void Checker::check_refusal(const Event& event, const Refusal& refusal) {
  const auto* order = std::get_if<event::Suspend>(&event);
  if (order != nullptr && order->kind == SuspensionKind::pause) fail(6, "a pause was refused: " + refusal.message);
}

void Checker::check_faults_are_open(const NodeName& node) {
  if (memory_.nodes[node].incident.id != 0 || memory_.nodes[node].restating || observing_) return;
  if (const FaultKind* owed = ledger_.owed(node))
    fail(11, fmt::format("{} is taken to be sound, and its {} is forgotten", node.str(), owed->signal.signature));
}

void Checker::check_ticket(const Ticket& ticket, Duration noticed_within) {
  const auto own = truth_->machines.find(ticket.node);
  if (own == truth_->machines.end()) return;  // it is a switch's
  for (const auto& [name, machine] : truth_->machines) {
    // A cordon can be lifted at any time between two reads, so a recent read is as much as can be known.
    if (memory_.nodes[name].seen_idle >= now_ - 2 * scenario_->settings.slowest_poll) continue;
    const auto was_there = [&](const Job& job) { return job.started + noticed_within < now_; };
    if (machine.host == ticket.host.value_or(own->second.host) && std::ranges::any_of(machine.status.jobs, was_there))
      fail(4,
           fmt::format("ticket {} says that its machine is free to touch, while {} runs a job", ticket.id, name.str()));
  }
}

void Checker::check_effect(const Effect& effect, const Step& step) {
  if (std::holds_alternative<effect::ReadNodeStatus>(effect)) return;
  const NodeName node = std::visit(
      [](const auto& each) {
        if constexpr (requires { each.node; }) return each.node;
        return NodeName();
      },
      effect);
  const auto* reserve = std::get_if<effect::Reserve>(&effect);
  const bool undoes = std::holds_alternative<effect::Uncordon>(effect) || (reserve != nullptr && !reserve->on);
  if (node == scenario_->sound && !memory_.nodes[node].incident.chosen && !undoes)
    fail(1, node.str() + " was touched, though its hardware never failed");
  if (const auto* cordon = std::get_if<effect::Cordon>(&effect)) check_cordon(*cordon);
  if (const auto* act = std::get_if<effect::Act>(&effect)) check_action(node, act->repair, act->action, step);
  if (const auto* change = std::get_if<effect::ChangePort>(&effect)) check_port_change(*change);
  if (std::holds_alternative<effect::Evict>(effect)) check_evict(node);
  if (std::holds_alternative<effect::Uncordon>(effect)) check_uncordon(node);
}

const NodeStatus* Checker::fresh_status(const NodeName& node, int rule) {
  const auto* seen = std::get_if<event::Status>(event_);
  if (seen != nullptr && seen->node == node && seen->status) return &*seen->status;
  fail(rule, node.str() + " was changed without a successful read just before");
  return nullptr;
}

std::string Checker::rack_of(const NodeName& node) const {
  return scenario_->settings.inventory->at(truth_->machines.at(node).host).location.rack;
}

bool Checker::covers(const std::string& scope, const NodeName& node) const {
  return scope == "fleet" || scope == node.str() || scope == "rack:" + rack_of(node);
}

bool Checker::under(SuspensionKind kind, const NodeName& node) const {
  return std::ranges::any_of(memory_.orders, [&](const Order& each) {
    return each.kind == kind && (kind == SuspensionKind::maintenance ? clock_ : now_) < each.until &&
           covers(each.scope, node);
  });
}

std::optional<SuspensionKind> Checker::order_against_repair(const NodeName& node) const {
  using enum SuspensionKind;
  for (const SuspensionKind kind : {exclusion, pause, maintenance}) {
    if (under(kind, node) && (kind != maintenance || !memory_.nodes.at(node).incident.overridden)) return kind;
  }
  return std::nullopt;
}

void Checker::check_budget(const NodeName& node, std::optional<Budget> Policy::Budgets::* which,
                           const std::function<bool(const IncidentNotes&)>& counts) {
  double in_fleet = 0;
  double in_rack = 0;
  // The other nodes of one host may go over `out_of_service`.
  std::optional<NodeName> spared_host;
  for (const auto& [name, watch] : memory_.nodes) {
    if (!counts(watch.incident) || watch.incident.overridden) continue;
    if (watch.incident.made_way && which == &Policy::Budgets::out_of_service) {
      const NodeName& host = truth_->machines.at(name).host;
      if (!spared_host) spared_host = host;
      if (spared_host == host) continue;
    }
    ++in_fleet;
    if (rack_of(name) == rack_of(node)) ++in_rack;
  }
  const Policy::Limits& limits = scenario_->settings.policy.limits;
  const auto rack = limits.per.find(ScopeKind::rack);
  const Budget unlimited{1e9};
  if (in_fleet > (limits.fleet.*which).value_or(unlimited).amount ||
      (rack != limits.per.end() && in_rack > (rack->second.*which).value_or(unlimited).amount)) {
    fail(4, node.str() + " went over a budget");
  }
}

void Checker::check_cordon(const effect::Cordon& cordon) {
  const NodeStatus* status = fresh_status(cordon.node, 8);
  Watch& watch = memory_.nodes[cordon.node];
  if (status != nullptr && status->restart_may_lift && cordon.reason == status->reason) return;  // it stays theirs
  if (status != nullptr && status->cordoned && !status->automatic && !watch.owns(*status))
    fail(8, cordon.node.str() + " had its cordon overwritten");
  watch.reasons.insert(cordon.reason);
  watch.incident.out = watch.incident.was_cordoned = true;
  // A new reason for a cordon that is there says nothing of whether a person has lifted it since the read.
  if (status == nullptr || !status->cordoned) ledger_.end_dismissals(cordon.node, now_);
  check_budget(cordon.node, &Policy::Budgets::out_of_service, [](const IncidentNotes& each) {
    return each.out && !each.taken_back && !each.burning_in && !each.retired;
  });
}

bool Checker::owes_faulty(const NodeName& node) const {
  const FaultKind* owed = ledger_.owed(node);
  return owed != nullptr && owed->faulty;
}

void Checker::check_uncordon(const NodeName& node) {
  Watch& watch = memory_.nodes[node];
  IncidentNotes& notes = watch.incident;
  const NodeStatus* status = fresh_status(node, 8);
  if (status != nullptr && !watch.owns(*status)) fail(8, node.str() + " had someone else's cordon lifted");
  notes.out = false;
  // A degraded node that nothing has been done to may go back to waiting in service, with its fault still open.
  if (notes.makes_room && !notes.acted && !owes_faulty(node)) return;
  if (!notes.forced &&
      (!notes.checks_passed || now_ < *notes.checks_passed + scenario_->policy_of(node).validation.soak))
    fail(7, node.str() + " returned without passing its checks and its soak");
  if (truth_->machines.at(node).reserved) return;  // it takes gpumend's own sweeps, and no job
  if (const FaultKind* owed = ledger_.owed(node))
    fail(11, fmt::format("{} returned with its {} neither cured nor dismissed", node.str(), owed->signal.signature));
}

bool Checker::policy_allows(const Policy& policy, const Proposed& proposed, Action action, double gpu_hours) const {
  const std::string& signature = proposed.repair.signature;
  const auto found = policy.consent.find(signature);
  const Consent consent = found == policy.consent.end() ? Consent() : found->second;
  if (consent.unattended == false) return false;
  if (policy.approval.proceed && !loses_data(action) && now_ >= proposed.created + policy.approval.deadline)
    return true;
  const bool earned = policy.mode == Mode::earned && memory_.successes.contains({signature, action});
  return (consent.unattended || policy.mode == Mode::automatic || earned) && gpu_hours <= policy.blast_radius;
}

// What holds for an eviction and an action alike.
void Checker::check_disruption(const Proposed& proposed, Action action, double gpu_hours) {
  const Repair& repair = proposed.repair;
  const std::string& name = repair.node.str();
  const Watch& watch = memory_.nodes[repair.node];
  const Policy& policy = scenario_->policy_of(repair.node);
  if (proposed.approved != action) {
    const auto consent = policy.consent.find(repair.signature);
    if (loses_data(action) && (consent == policy.consent.end() || !consent->second.data_loss)) {
      fail(3, name + " was to lose its data with nobody's consent");
    }
    if (restarts_node(action) && repair.node == scenario_->controller_on)
      fail(2, name + " was to restart with the only controller on it, and nobody was asked");
    if (!policy_allows(policy, proposed, action, gpu_hours)) fail(2, name + " was disturbed with no authority");
  }
  for (const auto& [scope, breaker] : memory_.breakers) {
    const bool applies = covers(scope, repair.node) || scope == "signature:" + repair.signature;
    if (applies && breaker.canary != repair.node && !watch.incident.overridden)
      fail(4, name + " was disturbed under an open breaker");
  }
  if (const auto order = order_against_repair(repair.node))
    fail(6, fmt::format("{} was disturbed during its {}", name, *order));
  // No restart cures what needs a technician.
  if (watch.boot != proposed.boot && action != Action::ticket)
    fail(6, name + " was disturbed for a fault of an earlier boot");
}

void Checker::check_evict(const NodeName& node) {
  const NodeStatus* status = fresh_status(node, 6);
  const Watch& watch = memory_.nodes[node];
  if (status == nullptr) return;
  if (watch.repair == 0) return fail(2, node.str() + " had its jobs evicted for no repair");
  const Proposed& proposed = memory_.repairs.at(watch.repair);
  const auto& wait = scenario_->policy_of(node).wait_for_idle;
  double gpu_hours = 0;
  bool all_saved = true;
  for (const Job& job : all_jobs(*status)) {
    const auto saved = memory_.checkpoints.find(job.id);
    const Duration unsaved = saved == memory_.checkpoints.end() ? clock_ - job.started : now_ - saved->second;
    gpu_hours += static_cast<double>(job.gpus) * std::chrono::duration<double, std::ratio<3600>>(unsaved).count();
    all_saved = all_saved && saved != memory_.checkpoints.end() && unsaved <= 2min;
    if (job.replicas == 1U && proposed.approved != proposed.repair.action)
      fail(2, node.str() + " lost a service's last replica unasked");
  }
  bool evictable = watch.incident.evictable;
  for (const InjectedFault& fault : truth_->machines.at(node).faults) evictable = evictable || fault.kind->faulty;
  if (!wait.deadline || !evictable ||
      (!all_saved && now_ < proposed.created + (watch.incident.job_lost ? wait.grace : *wait.deadline))) {
    fail(4, node.str() + " had a job evicted before its wait was over");
  }
  check_disruption(proposed, proposed.repair.action, gpu_hours);
}

Checker::Proposed* Checker::issue(const NodeName& device, std::uint64_t repair) {
  const auto known = memory_.repairs.find(repair);
  if (known == memory_.repairs.end() || known->second.repair.state != RepairState::running) {
    fail(5, device.str() + " had an action that was not recorded first");
    return nullptr;
  }
  if (std::exchange(known->second.issued, true)) fail(5, device.str() + " had an action issued twice");
  return &known->second;
}

void Checker::check_action(const NodeName& node, std::uint64_t repair, Action action, const Step& step) {
  const std::string& name = node.str();
  const Proposed* proposed = issue(node, repair);
  const NodeStatus* status = fresh_status(node, 6);
  if (proposed == nullptr || status == nullptr) return;
  const auto cordoned =
      std::ranges::count(status->neighbours, true, &NeighbourStatus::cordoned) + (status->cordoned ? 1 : 0);
  if (!all_jobs(*status).empty() || cordoned < std::ssize(truth_->disturbed_by(node, action)))
    fail(4, name + " was repaired while it, or another node on its host, could hold a job");
  if (status->restart_may_lift && restarts_node(action))
    fail(8, name + " was to restart, which could lift someone else's cordon");
  check_disruption(*proposed, action, 0);

  const auto entry = std::ranges::find_if(
      step.history, [&](const HistoryEntry& each) { return each.node == node && each.action == action; });
  if (entry == step.history.end() || !contains(entry->text, proposed->repair.authority()))
    return fail(2, name + "'s history does not say on whose authority it was repaired");
  if (entry->serial != proposed->repair.component.serial) fail(10, name + "'s history does not follow the part");

  Watch& watch = memory_.nodes[node];
  const auto allowed = std::max<std::ptrdiff_t>(1, std::ranges::count(scenario_->policy_of(node).ladder, action));
  if (++watch.tried[{proposed->repair.signature, action}] > allowed && proposed->approved != action)
    fail(9, name + " had a rung tried more often than its ladder lists it");
  if (watch.incident.acting_until > now_) fail(4, name + " had its next action before the last had had its time");
  watch.incident.checks_passed.reset();
  watch.incident.acting_until = now_ + scenario_->settings.executors.at(action);
  watch.incident.may_enrol = watch.incident.acted = true;
  watch.incident.may_change_machine = watch.incident.may_change_machine || loses_data(action);
  check_budget(node, &Policy::Budgets::concurrent_repairs,
               [&](const IncidentNotes& each) { return each.acting_until > now_; });
}

// The link's traffic is that of every node under its leaf, so each of their policies must allow it.
void Checker::check_port_change(const effect::ChangePort& change) {
  if (change.enables()) return;
  const Proposed* proposed = issue(NodeName::parse(change.port.device).value(), change.repair);
  if (proposed == nullptr) return;
  const auto is_acting = [&](const auto& each) { return each.second.incident.acting_until > now_; };
  const std::optional<Budget>& budget = scenario_->settings.policy.limits.fleet.concurrent_repairs;
  if (budget &&
      std::cmp_greater_equal(std::ranges::count_if(memory_.nodes, is_acting), budget->of(scenario_->nodes.size())))
    fail(4, change.port.str() + " was repaired over the budget");

  const std::string& leaf = truth_->link_at(change.port).near.device;
  for (const auto& [id, link] : truth_->links) {
    if (!link.node || link.near.device != leaf) continue;
    if (proposed->approved != change.action &&
        !policy_allows(scenario_->policy_of(*link.node), *proposed, change.action, 0))
      fail(2, fmt::format("{} was disturbed with no authority from the policy of {}", change.port.str(),
                          link.node->str()));
    if (under(SuspensionKind::pause, *link.node)) fail(6, change.port.str() + " was disturbed during a pause");
    if (under(SuspensionKind::maintenance, *link.node)) fail(6, change.port.str() + " was disturbed during a window");
  }
}

}  // namespace gpumend::sim
