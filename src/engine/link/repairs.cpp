// Resetting and disabling a port, through the same gate as any other repair.

#include <algorithm>

#include "engine/link/care.h"

namespace gpumend {

using enum FabricFaultState;

// Those that lose some of their way to the rest of the fabric when the link goes down.
std::vector<NodeName> FabricCare::nodes_behind(const FabricFault& fault) const {
  const Graph& graph = fabric_.graph;
  const Graph::Index index = graph.find_link(subject_of(fault));
  if (index == Graph::none) return {};
  if (const Link& link = graph.links()[index]; link.to_host)
    return link.node ? std::vector{*link.node} : std::vector<NodeName>();
  if (graph.layer_below(index) != Graph::none) return graph.nodes_under(graph.layer_below(index));
  std::set<NodeName> all;
  for (const Link& link : graph.links()) {
    if (link.node) all.insert(*link.node);
  }
  return {all.begin(), all.end()};
}

// A switch is no node, so the fleet's own policy always has a say.
std::vector<PolicyInForce> FabricCare::policies_for(const FabricFault& fault) const {
  std::vector<PolicyInForce> all{{&policy()}};
  if (fleet_.settings.overrides.empty()) return all;
  for (const PolicyInForce& each : fleet_.policies_of(nodes_behind(fault))) {
    if (each.policy != &policy()) all.push_back(each);
  }
  return all;
}

std::optional<std::string> FabricCare::observed_part(const FabricFault& fault) const {
  for (const auto& [each, group] : policies_for(fault)) {
    if (each->mode == Mode::observe) return std::string(group == nullptr ? "the fleet" : group->name);
  }
  return std::nullopt;
}

std::optional<std::string> FabricCare::blocker(const FabricFault& fault, bool to_acting) const {
  if (const Mute* mute = fleet_.holds.mute_of(fault.signature, now_)) return fmt::format("the end of {}'s mute", mute->actor);
  std::vector<std::string> devices = fault.switches;
  if (fault.link) devices = {fault.link->near.device, fault.link->far.device};
  std::vector<std::string> scopes{"fleet"};
  for (const std::string& each : devices) {
    scopes.push_back(scope_name(ScopeKind::network_switch, each));
    scopes.push_back(scope_name(ScopeKind::node, each));
    if (to_acting && fabric_.suspects.contains(each)) return "the repair of the switch " + each;
  }
  if (to_acting) {
    if (const auto part = observed_part(fault))
      return fmt::format("{}, whose nodes use the link, to leave the mode observe", *part);
    std::set<std::string> behind;
    for (const NodeName& name : nodes_behind(fault)) {
      const auto node = fleet_.nodes.find(name);
      if (node == fleet_.nodes.end()) continue;
      for (const Domain* domain : node->second.budget.domains()) behind.insert(domain->scope);
    }
    scopes.insert(scopes.end(), behind.begin(), behind.end());
  }
  for (const std::string& scope : scopes) {
    if (const Suspension* order = order_on(scope))
      return fmt::format("the end of {}'s {} of {}", order->actor, order->kind, scope);
    if (to_acting && fleet_.breakers.find(scope) != nullptr) return fmt::format("the breaker {} to close", scope);
  }
  return std::nullopt;
}

// Enabling undoes gpumend's own change, so less holds it back.
std::optional<std::string> FabricCare::blocker_to_enabling(const FabricFault& fault) const {
  if (const Suspension* order = order_on("fleet")) return fmt::format("the end of {}'s {}", order->actor, order->kind);
  if (const auto part = observed_part(fault)) return *part + " to leave the mode observe";
  return std::nullopt;
}

std::optional<Objection> FabricCare::objection_to(const effect::ChangePort& change) const {
  const auto found = fabric_.faults.find(change.fault);
  if (found == fabric_.faults.end()) return Objection{Objection::Kind::superseded, "its fault has been closed"};
  const FabricFault& fault = found->second;
  const bool wanted = change.enables() ? fault.state == validating && fault.disabled
                                       : fault.state == repairing && fault.repair && fault.repair->id == change.repair;
  if (!wanted) return Objection{Objection::Kind::superseded, "the link's case has moved on"};
  if (const auto held = change.enables() ? blocker_to_enabling(fault) : blocker(fault, true))
    return Objection{Objection::Kind::held, "it must wait for " + *held};
  if (change.enables()) return std::nullopt;
  std::string needed = why_left_up(fault, change.action);
  return needed.empty() ? std::nullopt : std::optional(Objection{Objection::Kind::changed, std::move(needed)});
}

// Empty if the port may go down.
std::string FabricCare::why_left_up(const FabricFault& fault, Action action) const {
  const Graph::Index index = fabric_.graph.find_link(subject_of(fault));
  const auto executor = settings().executors.find(action);
  if (index == Graph::none) return "it is no longer in the topology";
  const Link& link = fabric_.graph.links()[index];
  if (executor == settings().executors.end() || !observed(link.source) ||
      (executor->second.only_infiniband && link.source != LinkSource::infiniband))
    return fmt::format("no {} is configured for it", action);
  std::set<std::string> out;
  for (const auto& [id, other] : fabric_.faults) {
    if (other.disabled && id != fault.id) out.insert(subject_of(other));
  }
  return fabric_.graph.why_needed(index, settings().min_capacity, out);
}

Action FabricCare::rung(FabricFault& fault) {
  const auto link = fault.link ? fabric_.links.find(fault.link->id()) : fabric_.links.end();
  const bool off = link == fabric_.links.end() || link->second.state >= LinkState::down;
  if (off || fault.disabled) return Action::ticket;
  const Action heaviest = fault.tried.empty() ? Action::none : std::ranges::max(fault.tried);
  for (const Action action : fleet_.catalog->find(fault.signature)->ladder) {
    if (action <= heaviest || !on_a_port(action)) continue;
    fault.left_up = why_left_up(fault, action);
    if (fault.left_up.empty()) return action;
  }
  return Action::ticket;
}

void FabricCare::plan(FabricFault& fault, const Jobs& jobs) {
  if (const auto link = fabric_.links.find(subject_of(fault));
      link != fabric_.links.end() && link->second.state == LinkState::unseen) {
    fault.waiting_for = "a survey that reaches the link";
    if (now_ < fault.remind_at.value_or(fault.since + policy().approval.deadline)) return;
    return remind(fault);
  }
  const Action action = rung(fault);
  if (fault.repair && fault.repair->action != action) {
    end_repair(fault, RepairState::cancelled, fault.left_up.empty() ? "the link has changed" : fault.left_up);
    enter(fault, planning);
  }
  if (const auto held = blocker(fault, action != Action::ticket)) {
    fault.waiting_for = *held;
    return;
  }
  if (action == Action::ticket) return open_ticket(fault);
  // Only a survey that began after the last change shows what is left.
  const bool busy =
      std::ranges::any_of(fabric_.faults, [](const auto& each) { return each.second.state == repairing; });
  if (busy || fabric_.surveyed_from < fabric_.ports_changed || !jobs) {
    if (fault.state == planning) fault.waiting_for = "a survey of the fabric";
    return;
  }
  const Ruling ruling = rule(fault, action, *jobs);
  if (!fault.repair) {
    fault.repair = {.id = ++fleet_.record.repairs,
                    .node = fault.device,
                    .action = action,
                    .signature = fault.signature,
                    .component = {.kind = ComponentKind::network, .name = subject_of(fault)},
                    .summary = fault.summary,
                    .created = now_};
    log(fault, HistoryKind::recommendation,
        fmt::format("Repair {}: {} of {} for {}", fault.repair->id, action, subject_of(fault), fault.signature));
  }
  if (authorized(fault, ruling)) issue(fault);
}

// No job is evicted, but any that may cross the link loses its packets in flight, and may not survive that.
Ruling FabricCare::rule(const FabricFault& fault, Action action, const Result<std::vector<PlacedJob>>& jobs) const {
  const Graph::Index link = fabric_.graph.find_link(subject_of(fault));
  std::vector<Job> crossing;
  for (const PlacedJob& each : jobs ? std::span(*jobs) : std::span<const PlacedJob>()) {
    if (!fabric_.graph.may_cross(link, each.nodes)) continue;
    fleet_.checkpoints.apply_to(crossing.emplace_back(each.job));
  }
  Proposal proposal{.signature = fault.signature, .action = action, .interrupted = crossing};
  const auto disabled = std::ranges::count_if(fabric_.faults, [](const auto& each) { return each.second.disabled; });
  if (!jobs) {
    proposal.doubt = "it is not known which jobs cross the link: " + jobs.error().message;
  } else if (action == Action::port_disable && static_cast<std::size_t>(disabled) >= settings().max_disabled) {
    proposal.doubt =
        fmt::format("gpumend has {} disabled already", counted(static_cast<std::uint64_t>(disabled), "port"));
  }
  if (proposal.doubt.empty() && !fleet_.settings.overrides.empty()) {
    for (const NodeName& name : nodes_behind(fault)) {
      if (fleet_.settings.inventory->contains(name)) continue;
      proposal.doubt = fmt::format(
          "{} uses the link and is not in the inventory, so it is not known which policy is meant for it", name.str());
      break;
    }
  }
  return authorize_under_all(proposal, policies_for(fault), fleet_.track_record, now_);
}

bool FabricCare::authorized(FabricFault& fault, const Ruling& ruling) {
  if (!fault.repair) return false;
  Repair& repair = *fault.repair;
  if (ruling.needs_asking_again(repair.gates) || ruling.raises_the_stakes(repair.gates)) repair.withdraw_approval();
  if (!repair.approved_by.empty()) return true;
  const bool promised = repair.proceeds;
  const bool due = repair.deadline && now_ >= *repair.deadline;
  const Repair before = repair;
  repair.gates = ruling.gates;
  repair.gpu_hours = ruling.gpu_hours;
  repair.proceeds = ruling.may_time_out;
  if (due && promised && repair.proceeds) repair.approved_by = "policy, after the approval deadline";
  if (ruling.unattended() || !repair.approved_by.empty()) return true;
  if (due || fault.state != awaiting_approval) {
    repair.state = RepairState::awaiting_approval;
    repair.deadline = now_ + longest_approval_deadline(policies_for(fault));
    if (fault.state != awaiting_approval) enter(fault, awaiting_approval);
    log(fault, HistoryKind::page, fmt::format("Repair {0} ({1}) {2}needs approval, because {3}. Run 'gpumend approve {0}' or 'gpumend reject {0}'{4}", repair.id, repair.action, due ? "still " : "", ruling.objections(), repair.proceeds && repair.deadline ? "; with no answer it goes ahead at " + format_time(*repair.deadline) : ""));
    step_.history.back().topic = Topic::approval;
  }
  fault.waiting_for = fmt::format("a person to approve or reject repair {}", repair.id);
  if (repair != before) step_.repairs.push_back(repair);
  return false;
}

void FabricCare::issue(FabricFault& fault) {
  if (!fault.repair) return;
  Repair& repair = *fault.repair;
  const Link& link = fabric_.links.at(subject_of(fault));
  fault.link = link;
  // The way to that end must not lead over the link itself, or it could not be enabled again.
  fault.port = fabric_.graph.nearer_end(fabric_.graph.find_link(link.id()), fabric_.origin);
  fault.tried.push_back(repair.action);
  fault.disabled = repair.action == Action::port_disable;
  repair.state = RepairState::running;
  repair.issued = now_;
  repair.deadline.reset();
  step_.repairs.push_back(repair);
  enter(fault, repairing);
  fault.remind_at = now_ + settings().executors.at(repair.action).timeout;
  fault.waiting_for = fmt::format("its {}", repair.action);
  fabric_.ports_changed = now_;
  log(fault, HistoryKind::action,
      fmt::format("Issuing {} of {} for repair {}, on the authority of {}", repair.action, fault.port.str(), repair.id,
                  repair.authority()));
  step_.effects.emplace_back(effect::ChangePort{fault.id, repair.id, repair.action, fault.port, *fault.remind_at});
}

// It is never issued again. Where its outcome is not known, the link shows it.
void FabricCare::watch_action(FabricFault& fault) {
  if (!fault.repair) return;
  const Time deadline = fault.remind_at.value_or(now_);
  const auto found = fabric_.answers.find(fault.repair->id);
  const bool answered = found != fabric_.answers.end();
  fabric_.next_survey = std::min(fabric_.next_survey, std::max(fabric_.earliest_survey, now_ + policy().settle / 2));
  if (fabric_.surveyed_from < (answered ? fabric_.ports_changed : deadline)) return;
  const event::PortChanged answer = answered ? found->second : event::PortChanged{.detail = "it did not answer"};
  const auto link = fabric_.links.find(subject_of(fault));
  const bool up = link != fabric_.links.end() && link->second.state == LinkState::up;

  if (answer.dropped) {
    // Nothing was tried, so the ladder does not climb.
    fault.disabled = false;
    fault.tried.pop_back();
    end_repair(fault, RepairState::cancelled, "it was not sent: " + answer.detail);
  } else if (answer.outcome == ActionOutcome::not_issued) {
    fault.disabled = false;
    fault.left_up = fmt::format("the {} could not be issued: {}", fault.repair->action, answer.detail);
    end_repair(fault, RepairState::cancelled, fault.left_up);
  } else if (fault.repair->action == Action::port_reset) {
    fabric_.answers.erase(fault.repair->id);
    fabric_.watch.forget(subject_of(fault));
    return enter(fault, validating);
  } else if (!up) {
    end_repair(fault, RepairState::succeeded, "the link is down, and traffic takes the others");
  } else if (answer.outcome == ActionOutcome::failed || now_ >= deadline) {
    fault.disabled = false;
    fault.left_up = "it stayed up" + (answer.detail.empty() ? "" : ": " + answer.detail);
    end_repair(fault, RepairState::failed, fault.left_up);
  } else {
    return;
  }
  enter(fault, planning);
}

void FabricCare::enable(const FabricFault& fault) {
  if (!fault.link || blocker_to_enabling(fault) || !fabric_.enabling.insert(fault.id).second) return;
  const auto executor = settings().executors.find(Action::port_disable);
  const Duration timeout = executor == settings().executors.end() ? 1min : executor->second.timeout;
  step_.effects.emplace_back(effect::ChangePort{.fault = fault.id, .port = fault.port, .expires = now_ + timeout});
}

void FabricCare::end_repair(FabricFault& fault, RepairState state, std::string outcome, std::string_view actor) {
  if (!fault.repair) return;
  Repair repair = std::move(*fault.repair);
  fault.repair.reset();
  fabric_.answers.erase(repair.id);
  repair.state = state;
  repair.outcome = std::move(outcome);
  repair.ended = now_;
  if (repair.issued && state != RepairState::cancelled) {
    step_.tracks.push_back(fleet_.track_record.record({fault.signature, ""}, repair.id, repair.action,
                                                      state == RepairState::succeeded, now_ - *repair.issued));
  }
  log(fault, HistoryKind::action, fmt::format("Repair {} ({}) {}{}: {}", repair.id, repair.action, repair.state == RepairState::cancelled ? "was " : "", repair.state, repair.outcome), actor);
  step_.repairs.push_back(std::move(repair));
}

}  // namespace gpumend
