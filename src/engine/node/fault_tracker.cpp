#include "engine/node/fault_tracker.h"

#include "base/text.h"
#include "detect/diagnosis/root_cause.h"
#include "engine/node/node_links.h"
#include "engine/requests.h"

namespace gpumend {
namespace {

using Progress = OpenFault::Progress;

// These incidents are not faults of the node, and a node that was unreachable is cured by answering.
bool is_tracked(const Diagnosis& fault) {
  constexpr std::array untracked{burn_in_signature, manual_signature, shared_host_signature, retired_signature,
                                 unreachable_signature};
  return takes_node_out(fault.action()) && std::ranges::count(untracked, fault.signature) == 0;
}

}  // namespace

// ---- From signals to faults

std::optional<Diagnosis> FaultTracker::worst() const {
  std::vector<Diagnosis> found = find_root_causes(catalog(), signals_.all());
  std::erase_if(found, [](const Diagnosis& each) { return !takes_node_out(each.action()); });
  if (found.empty()) return std::nullopt;
  const auto heeded = std::ranges::find_if(found, [&](const Diagnosis& each) { return !is_muted(each.signature); });
  Diagnosis fault = heeded == found.end() ? found.front() : *heeded;
  fault.job_lost = std::ranges::any_of(found, &Diagnosis::job_lost);
  fault.ladder = ladder_under(policy_, fault);
  return fault;
}

OpenFault FaultTracker::opened(Diagnosis fault, std::string in_boot) const {
  OpenFault open = open_fault(std::move(fault), policy_, std::move(in_boot), now_);
  // A detector's request raises its signal again until a repair has served it, so validation may end the fault itself.
  if (comes_from_detectors(open.diagnosis)) open.needs = Action::validate;
  return open;
}

std::vector<OpenFault> FaultTracker::faults_in(std::span<const Signal> signals) const {
  std::vector<OpenFault> found;
  for (Diagnosis& each : find_root_causes(catalog(), signals)) {
    if (is_tracked(each)) found.push_back(opened(std::move(each), boot()));
  }
  return found;
}

void FaultTracker::track(SignalsGone why) {
  if (in<phase::Retired>()) return;
  // A part is expected to vanish while it is repaired.
  const bool withdrawn = why == SignalsGone::withdrawn && !in<phase::Repairing>();
  std::vector<OpenFault> showing = faults_in(signals_.all());
  // Where no incident may open, only the faults that were open before are followed.
  const bool follows_new = has_incident() || may_open_incident();
  if (!follows_new)
    std::erase_if(showing, [&](const OpenFault& each) { return find_fault(faults_, each.diagnosis) == nullptr; });
  update_faults(faults_, showing, catalog(), withdrawn);
  if (follows_new) {
    add_outages_of(showing);
  } else {
    keep_broken_parts_open(signals_.all());
  }
}

// A check calls a port down only once NCCL has given up on it. So the outage has happened, even if the agent or the
// node restarts before its end can be reported.
void FaultTracker::add_outages_of(std::span<const OpenFault> showing) {
  for (const OpenFault& down : showing) {
    if (down.diagnosis.signature != "port-down" || !found_by_check(down.diagnosis)) continue;
    Signal signal = down.diagnosis.evidence.front();
    signal.signature = "port-outage";
    signal.detail.clear();
    for (OpenFault& outage : faults_in({&signal, 1})) {
      outage.progress = Progress::unseen;
      outage.counted = true;
      add(std::move(outage));
    }
  }
}

void FaultTracker::announce(const Diagnosis& diagnosis) {
  const Mute* mute = fleet_.holds.mute_of(diagnosis.signature, now_);
  if (!log_.should_log((mute != nullptr ? "muted " : "diagnosis ") + key_of(diagnosis))) return;
  std::string text = fmt::format("{}: {} [{}]", diagnosis.verdict, diagnosis.summary, diagnosis.signature);
  if (mute != nullptr) {
    text += fmt::format(". Muted by {} until {}", mute->actor, format_time(mute->until));
  } else if (!takes_node_out(diagnosis.action())) {
    text += ". No reason to take the node out";
  }
  HistoryEntry& entry = log_.write_about(diagnosis.component, HistoryKind::diagnosis, text);
  if (mute != nullptr) return;
  if (takes_node_out(diagnosis.action())) entry.signature = diagnosis.signature;
  if (diagnosis.verdict == Verdict::inconclusive) {
    log_.write_about(diagnosis.component, HistoryKind::page,
                     "A person should judge this: " + diagnosis.evidence.front().text);
  }
}

void FaultTracker::apply_mutes() {
  if (fleet_.holds.mutes().empty()) return signals_.forget_muted();
  std::erase_if(faults_, [&](const OpenFault& each) { return is_muted(each.diagnosis.signature); });
  const auto muted = [this](std::string_view signature) { return is_muted(signature); };
  for (const Diagnosis& each : signals_.remove_muted(catalog(), muted)) announce(each);
}

// ---- Faults that no signal shows

void FaultTracker::keep_current_open() {
  if (!is_tracked(incident().fault)) return;
  OpenFault fault = opened(incident().fault, incident().fault_boot);
  fault.progress = Progress::unseen;
  fault.counted = true;
  add(std::move(fault));
}

void FaultTracker::keep_broken_parts_open(std::span<const Signal> signals) {
  for (OpenFault& fault : faults_in(signals)) {
    const Diagnosis& diagnosis = fault.diagnosis;
    if (!fault.needs_hardware() || diagnosis.verdict != Verdict::faulty || is_muted(diagnosis.signature)) continue;
    announce(diagnosis);
    fault.progress = Progress::unseen;
    add(std::move(fault));
  }
}

bool FaultTracker::makes_way_for(const OpenFault& fault, const std::string& earlier_boot) {
  if (is_muted(fault.diagnosis.signature)) return false;
  const OpenFault* known = find_fault(faults_, fault.diagnosis);
  if (known == nullptr) return true;
  if (known->stands() || !fault.needs_hardware()) return false;
  // Lines arrive in order, so those of another boot show the fault again, after what was done about it. A fault that
  // was dismissed is back with any new line.
  if (known->boot == earlier_boot && known->progress != Progress::cleared) return false;
  std::erase_if(faults_, [&](const OpenFault& each) { return each.is(fault.diagnosis); });
  return true;
}

// ---- The incident's fault

const OpenFault* FaultTracker::current() const {
  return has_incident() ? find_fault(faults_, incident().fault) : nullptr;
}

void FaultTracker::mark_current_counted() {
  if (OpenFault* open = find_fault(faults_, incident().fault)) open->counted = true;
}

void FaultTracker::reopen_current() {
  if (OpenFault* open = find_fault(faults_, incident().fault); open != nullptr && !open->stands())
    open->progress = Progress::unseen;
}

void FaultTracker::leave_current_to_technician() {
  OpenFault* open = find_fault(faults_, incident().fault);
  if (open == nullptr || open->progress == Progress::cleared || comes_from_detectors(open->diagnosis)) return;
  reopen_current();
  open->needs = Action::ticket;
  open->diagnosis.ladder = {Action::ticket};
}

// ---- Treatment

void FaultTracker::treat_by_restart() {
  track(SignalsGone::wiped);
  for (OpenFault& each : faults_) {
    if (each.stands() && !each.needs_hardware()) each.progress = Progress::treated;
  }
}

// A fault that still shows is not treated, whatever has run. Nor is one that first showed in a boot after the repair,
// although a crash has since wiped its signals.
void FaultTracker::treat_by(const Repair& repair, bool executor_succeeded) {
  const Action action = repair.action;
  // A broken part can crash the node, so a new boot alone does not show that the node has left the part behind.
  const bool moved = action == Action::migrate && executor_succeeded;
  for (OpenFault& each : faults_) {
    const bool reached = moved || (each.is(incident().fault) && action >= each.needs);
    const bool came_after =
        each.since >= repair.issued && is_later_boot(record_, each.boot, incident().treated_at.boot);
    if (reached && !came_after && each.progress == Progress::unseen) each.progress = Progress::treated;
  }
}

// A technician answers for what the ticket named. What gpumend can repair by itself is still left to gpumend.
void FaultTracker::treat_by_technician() {
  // Work on a machine sets its checks off, and they will say so again if anything is still wrong.
  const auto is_checked_again = [&](const OpenFault& fault) {
    return found_by_check(fault.diagnosis) && can_clear(fault, catalog());
  };
  // A fault is back if it showed after the technician started the machine again. Network faults are not, because a
  // cable is often plugged in after that.
  const bool restarted = !incident().ticket_boot.empty() && incident().ticket_boot != boot();
  const auto is_back = [&](const OpenFault& fault) {
    return restarted && fault.stands() && fault.boot == boot() &&
           fault.diagnosis.component.kind != ComponentKind::network && !is_checked_again(fault);
  };
  std::vector<Signal> kept;
  for (const OpenFault& each : faults_) {
    if (is_back(each)) std::ranges::copy(signals_.set_aside(each.diagnosis), std::back_inserter(kept));
  }
  signals_.keep_only(std::move(kept));
  track(SignalsGone::wiped);

  const OpenFaults all = faults_;
  for (OpenFault& each : faults_) {
    if (is_back(each)) continue;
    const bool part_was_named = std::ranges::any_of(all, [&](const OpenFault& other) {
      return (other.on_ticket || other.is(incident().fault)) &&
             same_part(other.diagnosis.component, each.diagnosis.component);
    });
    if (each.is(incident().fault) || (each.needs_hardware() && (part_was_named || is_checked_again(each))))
      each.progress = Progress::treated;
  }
}

void FaultTracker::put_on_ticket() {
  for (OpenFault& each : faults_) each.on_ticket = each.stands();
}

void FaultTracker::note_log_read_past_treatment() {
  for (OpenFault& each : faults_) {
    if (each.progress == Progress::treated && each.boot == boot()) each.boot.clear();
  }
}

bool FaultTracker::undo_restart(const std::string& returned_boot) {
  bool any = false;
  for (OpenFault& fault : faults_) {
    if (fault.boot != returned_boot || fault.progress != Progress::treated) continue;
    fault.progress = Progress::showing;
    for (const Signal& signal : fault.diagnosis.evidence) signals_.put_back(signal);
    any = true;
  }
  return any;
}

// ---- How faults end

bool FaultTracker::ends_with_validation(const OpenFault& fault) const {
  if (!fault.stands() || fault.needs <= Action::validate) return true;
  const bool is_current = fault.is(incident().fault);
  // Where a person chose an action that is too light for the fault, `needs_proof` makes a check vouch for it.
  if (!fault.needs_hardware()) return is_current || found_by_check(fault.diagnosis);
  return is_current && found_by_check(fault.diagnosis) && can_clear(fault, catalog());
}

void FaultTracker::end_validated() {
  std::erase_if(faults_, [&](const OpenFault& each) { return ends_with_validation(each); });
}

bool FaultTracker::clear_if(const std::function<bool(const OpenFault&)>& is_over) {
  bool any = false;
  for (OpenFault& each : faults_) {
    if (!is_over(each)) continue;
    each.progress = Progress::cleared;
    any = true;
  }
  return any;
}

// Nobody has said that the other faults are false alarms too, so they stay. A second broken part with the same
// signature is such another fault, unless the ticket named it.
void FaultTracker::dismiss(const std::optional<std::string>& signature, std::string_view actor) {
  std::vector<Signal> kept;
  std::vector<std::string> left;
  std::optional<Component> part;
  if (signature == incident().fault.signature) part = incident().fault.component;
  for (OpenFault& each : faults_) {
    const Diagnosis& fault = each.diagnosis;
    if (!each.stands()) continue;
    if (!part && fault.signature == signature) part = fault.component;
    const bool named = fault.signature == signature && (!each.needs_hardware() || each.on_ticket ||
                                                        same_part(fault.component, part.value_or(Component())));
    const bool its_outage = part && fault.component.kind == ComponentKind::network && same_part(fault.component, *part);
    if (!signature || named || its_outage || comes_from_detectors(fault)) {
      each.progress = Progress::cleared;
      log_.write_about(fault.component, HistoryKind::diagnosis,
                       fmt::format("Dismissed the fault {}: {}", fault.signature, fault.summary), actor);
      continue;
    }
    left.push_back(fmt::format("{} [{}]", fault.summary, fault.signature));
    std::ranges::copy(signals_.set_aside(fault), std::back_inserter(kept));
  }
  signals_.keep_only(std::move(kept));
  log_.forget_all();
  if (!left.empty()) log_.page("The node does not return yet, because it has other faults: " + join(left, "; "));
}

// A port that went down with its switch, or while people were at work, says nothing about its cable.
bool FaultTracker::excuse_outages() {
  return clear_if([&](const OpenFault& each) {
    const Signature* signature = catalog().find(each.diagnosis.signature);
    if (signature == nullptr || !signature->happened || !each.stands() || each.on_ticket) return false;
    // An outage is reported when it is over, so it began with the earliest fault of its port.
    Time began = each.since;
    for (const OpenFault& other : faults_) {
      if (same_part(other.diagnosis.component, each.diagnosis.component)) began = std::min(began, other.since);
    }
    const bool technician_at_work =
        in<phase::Ticketed>() && incident().ticket.value_or(Ticket()).free_to_touch && began >= incident().phase_since;
    if (!technician_at_work && !shares_a_cause(fleet_, node_, began, now_)) return false;
    signals_.set_aside(each.diagnosis);
    log_.write_about(
        each.diagnosis.component, HistoryKind::diagnosis,
        fmt::format("No repair is needed for {}, which came {}", each.diagnosis.signature,
                    technician_at_work ? "while its ticket was open" : "with planned work or a wider fault"));
    return true;
  });
}

void FaultTracker::forget_cleared() {
  std::erase_if(faults_, [](const OpenFault& each) { return each.progress == Progress::cleared; });
}

void FaultTracker::forget_those_that_do_not_stand() {
  std::erase_if(faults_, [](const OpenFault& each) { return !each.stands(); });
}

void FaultTracker::edit_parts(const std::function<void(Component&)>& edit) {
  signals_.edit_parts(edit);
  for (OpenFault& fault : faults_) {
    if (fault.boot == boot()) edit(fault.diagnosis.component);
  }
}

}  // namespace gpumend
