// The life of a link's or a switch's fault.

#include <algorithm>

#include "engine/link/care.h"

namespace gpumend {

using enum FabricFaultState;

const FabricFault* FabricCare::closed_lately(const FabricFault& fault) const {
  const auto last = fabric_.lately.find(subject_of(fault));
  const bool recent = last != fabric_.lately.end() && last->second.closed > now_ - policy().recurrence_window;
  return recent ? &last->second : nullptr;
}

bool FabricCare::was_dismissed(const FabricFault& fault) const {
  const FabricFault* last = closed_lately(fault);
  // A link that was dismissed while it was down is forgotten, so this one has been up since.
  return last != nullptr && last->dismissed && last->signature == fault.signature &&
         !fault.signature.ends_with("-down");
}

void FabricCare::open(FabricFault fault) {
  const auto overlap = [](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return std::ranges::find_first_of(a, b) != a.end();
  };
  if (fault.link) fault.links = {fault.link->id()};
  for (auto& [id, known] : fabric_.faults) {
    const bool same = fault.swept ? overlap(known.links, fault.links) || overlap(known.switches, fault.switches)
                                  : subject_of(known) == subject_of(fault);
    if (!same || known.state == closed) continue;
    if (fault.swept && known.state == validating) validation_failed(known, fault.summary);
    return;
  }
  if (was_dismissed(fault)) return;
  if (const auto* last = closed_lately(fault); last != nullptr && last->tried == std::vector{Action::port_reset})
    fault.tried = last->tried;
  if (fault.swept && fault.link) {
    for (const Port* end : {&fault.link->near, &fault.link->far}) fabric_.optics.erase(end->str());
  }
  fault.id = ++fleet_.record.fabric_faults;
  fault.opened = fault.since = now_;
  FabricFault& made = fabric_.faults.emplace(fault.id, std::move(fault)).first->second;
  for (const std::string& name : made.switches) fabric_.suspects.emplace(name, made.signature);
  const Signature& signature = *fleet_.catalog->find(made.signature);
  log(made, HistoryKind::diagnosis,
      fmt::format("{}: {} [{}]. This is fault {} of the fabric", signature.verdict, made.summary, made.signature,
                  made.id));
  if (policy().mode == Mode::observe) {
    made.waiting_for = "a person, because the mode is observe";
    log(made, HistoryKind::recommendation,
        fmt::format("Only observing. The repair for {} is: {}", made.signature,
                    fmt::join(signature.ladder, ", then ")));
  }
  fabric_.hurry_survey();
}

void FabricCare::enter(FabricFault& fault, FabricFaultState state) {
  fault.state = state;
  fault.since = now_;
  fault.sound_since.reset();
  fault.remind_at.reset();
  fault.waiting_for = state == closed ? "" : "a survey of the fabric";
  changed_.insert(fault.id);
  fabric_.hurry_survey();
}

void FabricCare::close(FabricFault& fault, std::string outcome, std::string_view actor) {
  end_repair(fault, RepairState::cancelled, outcome, actor);
  end_ticket(fault, TicketState::cancelled);
  if (fault.ticket && fault.ticket->validation == TestState::running) {
    const bool passed = fault.state == validating && !fault.dismissed && actor == self;
    fault.ticket->validation = passed ? TestState::passed : TestState::cancelled;
    step_.judged_tickets.push_back(*fault.ticket);
  }
  enter(fault, closed);
  fault.closed = now_;
  fault.outcome = std::move(outcome);
  log(fault, HistoryKind::release, fmt::format("Closed fault {} of the fabric: {}", fault.id, fault.outcome), actor);
  if (!fault.link) return;
  fabric_.optics.erase(fault.link->near.str());
  fabric_.optics.erase(fault.link->far.str());
}

std::optional<std::string> FabricCare::symptom(const FabricFault& fault) const {
  const std::string& name = fault.device.str();
  if (fault.link) {
    const auto link = fabric_.links.find(fault.link->id());
    if (link == fabric_.links.end()) return "";  // its ends now have other cables
    if (const Trouble* trouble = fabric_.watch.trouble(link->first))
      return trouble->detail.empty() ? "the link is down" : trouble->detail;
    const bool by_counters = fault.signature == "link-errors" || fault.signature == "link-flapping";
    const bool judged = link->second.state == LinkState::up && (!by_counters || fabric_.watch.counting());
    return judged ? std::optional<std::string>("") : std::nullopt;
  }
  if (dark(name)) return "the switch cannot be reached";
  const auto links = fabric_.graph.links_at(name);
  const auto is_up = [&](Graph::Index each) { return fabric_.graph.links()[each].state == LinkState::up; };
  if (!links.empty() && std::ranges::none_of(links, is_up)) return std::nullopt;
  const std::size_t troubled = troubled_at(name, false).size();
  return fault.signature == "switch-failing" && is_burst(name, troubled)
             ? fmt::format("{} links are in trouble", troubled)
             : "";
}

void FabricCare::advance(FabricFault& fault, const Jobs& jobs) {
  if (fault.state == repairing) watch_action(fault);
  if (fault.state == validating) validate(fault);
  if (fault.state == planning || fault.state == awaiting_approval) {
    if (!fault.swept && !fault.ticket && !fault.disabled && symptom(fault) == "")
      return close(fault, "it cleared by itself");
    plan(fault, jobs);
  }
  if (fault.state == awaiting_technician) watch_ticket(fault);
}

bool FabricCare::sound_for_the_soak(FabricFault& fault) {
  if (symptom(fault) != "") {
    fault.sound_since.reset();
    return false;
  }
  // A counter shows its rise only at the next survey.
  const bool first = !fault.sound_since;
  const Time end = (fault.sound_since = fault.sound_since.value_or(now_)).value_or(now_) + policy().validation.soak;
  if (now_ < end) fabric_.next_survey = std::min(fabric_.next_survey, std::max(end, fabric_.earliest_survey));
  return !first && now_ >= end;
}

void FabricCare::watch_ticket(FabricFault& fault) {
  const auto link = fault.link ? fabric_.links.find(fault.link->id()) : fabric_.links.end();
  if (fault.disabled && link != fabric_.links.end() && link->second.state == LinkState::up) {
    fault.disabled = false;
    log(fault, HistoryKind::action, fmt::format("Someone else has enabled {}. Its ticket stays open", link->first));
  }
  // Errors that have stopped may only lack traffic, but a link that is up again is up.
  if (fault.signature.ends_with("-down") && !fault.disabled && sound_for_the_soak(fault))
    close(fault, "it is up again");
}

bool FabricCare::crossed_since(const FabricFault& fault, Time time) const {
  const Graph& graph = fabric_.graph;
  std::vector<Graph::Index> links;
  links.reserve(fault.links.size());
  for (const std::string& id : fault.links) links.push_back(graph.find_link(id));
  for (const std::string& name : fault.switches) std::ranges::copy(graph.links_at(name), std::back_inserter(links));
  std::erase(links, Graph::none);
  return links.empty() || std::ranges::any_of(links, [&](Graph::Index index) {
           const Link& link = graph.links()[index];
           const Graph::Index layer = graph.layer_below(index);
           if (link.to_host) return link.node && fabric_.passed_since(node_coverage(*link.node), time);
           return layer == Graph::none ||
                  fabric_.passed_since(uplink_coverage(graph.layers()[layer].switches.front()), time);
         });
}

void FabricCare::remind(FabricFault& fault) {
  log(fault, HistoryKind::page, fmt::format("Fault {} of the fabric still waits for {}", fault.id, fault.waiting_for));
  fault.remind_at = now_ + policy().approval.deadline;
}

void FabricCare::validate(FabricFault& fault) {
  const Time overdue = fault.since + policy().validation.soak + policy().validation.timeout;
  if (now_ >= fault.remind_at.value_or(overdue) && (fault.swept || !fault.sound_since)) {
    remind(fault);
    fabric_.enabling.erase(fault.id);  // an answer that has not come by now never will
  }
  if (fault.disabled) {
    if (!fault.waiting_for.starts_with("its port")) fault.waiting_for = "its port to be enabled";
    return enable(fault);
  }
  if (fault.dismissed) return close(fault, fault.outcome);
  if (fabric_.surveyed_from < fault.since) return;
  // A link takes a moment to come up.
  if (const auto seen = symptom(fault); seen && !seen->empty() && now_ >= fault.since + policy().settle &&
                                        (!fault.link || fabric_.watch.trouble(fault.link->id())->surveys >= 2))
    return validation_failed(fault, *seen);
  if (!sound_for_the_soak(fault)) {
    fault.waiting_for = fault.sound_since ? "its counters to stay quiet" : "a survey that shows it sound";
    return;
  }
  const bool crossed = settings().sweeps && crossed_since(fault, fault.since);
  if (settings().sweeps && !crossed && (fault.swept || now_ < overdue)) {
    if (std::exchange(fault.waiting_for, "a sweep across it, on idle nodes") != fault.waiting_for)
      fabric_.next_idle_look = now_;
    return;
  }
  end_repair(fault, RepairState::succeeded, "it passed validation");
  close(fault,
        crossed ? "it is sound, and a sweep has passed across it" : "it is sound, though no sweep has crossed it yet");
}

void FabricCare::validation_failed(FabricFault& fault, const std::string& why) {
  log(fault, HistoryKind::validation, fmt::format("Validation of fault {} failed: {}", fault.id, why));
  end_repair(fault, RepairState::failed, why);
  if (fault.evidence.back().starts_with("The last try")) fault.evidence.pop_back();
  fault.evidence.push_back("The last try failed: " + why);
  std::erase(fault.tried, Action::port_disable);
  enter(fault, planning);
}

void FabricCare::port_changed(const event::PortChanged& event) {
  fabric_.ports_changed = now_;
  fabric_.hurry_survey();
  const auto found = fabric_.faults.find(event.fault);
  if (event.repair == 0) fabric_.enabling.erase(event.fault);
  if (found == fabric_.faults.end()) return;
  FabricFault& fault = found->second;
  if (event.repair != 0) {
    if (fault.repair && fault.repair->id == event.repair) fabric_.answers[event.repair] = event;
  } else if (event.dropped) {
    return;  // the next survey asks again
  } else if (event.outcome != ActionOutcome::done) {
    fault.waiting_for = "its port to be enabled, which failed: " + event.detail;
    changed_.insert(fault.id);
    page_daily("enable " + fault.port.str(),
               fmt::format("{} could not be enabled, and stays dark: {}. It is tried again at each survey",
                           fault.port.str(), event.detail));
    fabric_.next_survey = fabric_.survey ? Time::max() : now_ + settings().every;
  } else if (std::exchange(fault.disabled, false)) {
    log(fault, HistoryKind::action, "Enabled " + fault.port.str());
    fabric_.watch.forget(subject_of(fault));
    enter(fault, validating);
  }
}

}  // namespace gpumend
