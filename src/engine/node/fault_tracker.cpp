// Keeps the node's list of open faults in step with its signals, its restarts, its repairs and what people say.

#include "detect/diagnosis/root_cause.h"
#include "engine/cordon_reason.h"
#include "engine/node/node_step.h"
#include "engine/requests.h"

namespace gpumend {
namespace {

using Progress = OpenFault::Progress;

// These incidents are not faults of the node, and one that was unreachable is cured by answering.
bool is_tracked(const Diagnosis& fault) {
  constexpr std::array untracked{burn_in_signature, manual_signature, shared_host_signature, retired_signature,
                                 unreachable_signature};
  return takes_node_out(fault.action()) && std::ranges::count(untracked, fault.signature) == 0;
}

}  // namespace

OpenFault Lifecycle::opened(Diagnosis fault, std::string boot) const {
  OpenFault open = open_fault(std::move(fault), policy_, std::move(boot), now_);
  // A request raises its signal again until a repair has served it.
  if (comes_from_detectors(open.diagnosis)) open.needs = Action::validate;
  return open;
}

std::vector<OpenFault> Lifecycle::faults_in(std::span<const Signal> signals) const {
  std::vector<OpenFault> faults;
  for (Diagnosis& each : find_root_causes(*fleet_.catalog, signals)) {
    if (is_tracked(each)) faults.push_back(opened(std::move(each), node_.log.boot));
  }
  return faults;
}

void Lifecycle::track_faults(SignalsGone why) {
  if (in(Stage::retired)) return;
  // A part is expected to vanish while it is repaired.
  const bool withdrawn = why == SignalsGone::withdrawn && !in(Stage::repairing);
  std::vector<OpenFault> showing = faults_in(node_.signals);
  // While it only observes, gpumend goes on following the faults that were open before.
  const bool observes = policy_.mode == Mode::observe && !node_.incident;
  if (observes)
    std::erase_if(showing, [&](const OpenFault& each) { return find_fault(node_.faults, each.diagnosis) == nullptr; });
  update_faults(node_.faults, showing, *fleet_.catalog, withdrawn);
  if (observes) return keep_broken_parts_open(node_.signals);
  // A check calls a port down only once NCCL has given up on it. So the outage has happened, even if the agent or the
  // node restarts before its end can be reported.
  for (const OpenFault& down : showing) {
    if (down.diagnosis.signature != "port-down" || !found_by_check(down.diagnosis)) continue;
    Signal signal = down.diagnosis.evidence.front();
    signal.signature = "port-outage";
    signal.detail.clear();
    for (OpenFault& outage : faults_in({&signal, 1})) {
      outage.progress = Progress::unseen;
      outage.counted = true;
      add_fault(node_.faults, std::move(outage));
    }
  }
}

OpenFault* Lifecycle::current_fault() { return node_.incident ? find_fault(node_.faults, incident().fault) : nullptr; }

// For a fault that has no signals, such as one from before enrolment that a check or a person has confirmed.
void Lifecycle::keep_current_fault_open() {
  if (!is_tracked(incident().fault)) return;
  OpenFault fault = opened(incident().fault, incident().fault_boot);
  fault.progress = Progress::unseen;
  fault.counted = true;
  add_fault(node_.faults, std::move(fault));
}

// The node restarted before these lines could be reported. That is what a fault that crashes it looks like.
void Lifecycle::take_faults_of_earlier_boot(const std::string& boot, std::span<const Signal> signals) {
  if (policy_.mode == Mode::observe && !node_.incident) return keep_broken_parts_open(signals);
  bool news = false;
  for (OpenFault& fault : faults_in(signals)) {
    const Diagnosis& diagnosis = fault.diagnosis;
    if (fleet_.mute(diagnosis.signature, now_) != nullptr) continue;
    if (const OpenFault* known = find_fault(node_.faults, diagnosis)) {
      // Lines come in order, so those of another boot show it again, after what was done about it.
      if (known->stands() || known->boot == boot || !fault.needs_hardware()) continue;
      std::erase_if(node_.faults, [&](const OpenFault& each) { return each.is(diagnosis); });
    }
    note(diagnosis);
    fault.boot = boot;
    fault.progress = fault.needs_hardware() ? Progress::unseen : Progress::treated;
    fault.diagnosis.job_lost = false;  // the restart has ended that job
    // After a restore, the node may be held for this very fault, with nothing known of it but its signature.
    const bool is_held_for_it = (before_acting() || in(Stage::queued)) && incident().fault.evidence.empty() &&
                                incident().fault.signature == diagnosis.signature;
    if (is_held_for_it) {
      revise(diagnosis);
      incident().fault_boot = boot;
    }
    add_fault(node_.faults, std::move(fault));
    news = true;
  }
  if (!news) return;
  const auto is_faulty = [](const OpenFault& each) { return each.diagnosis.verdict == Verdict::faulty; };
  if (node_.incident && incident().makes_room && std::ranges::any_of(node_.faults, is_faulty)) enter(Stage::planning);
  if (in(Stage::ticketed)) mention_faults_that_the_ticket_lacks();
  if ((in(Stage::validating) || in(Stage::releasing)) && !incident().forced && !incident().makes_room)
    begin_validation("A fault from before its restart has come in");
}

// For times when faults are not followed: while gpumend only observes, and while an action runs and the checks see odd
// things. Any other fault shows again if it is still there. A broken part can stay quiet after a restart.
void Lifecycle::keep_broken_parts_open(std::span<const Signal> signals) {
  for (OpenFault& fault : faults_in(signals)) {
    if (!fault.needs_hardware() || fault.diagnosis.verdict != Verdict::faulty) continue;
    if (fleet_.mute(fault.diagnosis.signature, now_) != nullptr) continue;
    note(fault.diagnosis);
    fault.progress = Progress::unseen;
    add_fault(node_.faults, std::move(fault));
  }
}

void Lifecycle::treat_faults_by_restart() {
  track_faults(SignalsGone::wiped);
  for (OpenFault& each : node_.faults) {
    if (each.stands() && !each.needs_hardware()) each.progress = Progress::treated;
  }
}

// A restart has treated what it can by itself. A fault that shows again was not cured.
void Lifecycle::treat_faults_by(Action action) {
  // A broken part can crash the node, so a new boot alone does not show that it has left the part behind.
  const bool moved = action == Action::migrate && incident().issued.outcome == ActionOutcome::done;
  for (OpenFault& each : node_.faults) {
    const bool reached = moved || (each.is(incident().fault) && action >= each.needs);
    if (reached && each.progress == Progress::unseen) each.progress = Progress::treated;
  }
}

// A technician answers for what the ticket named. What gpumend can repair by itself is still left to it.
void Lifecycle::treat_faults_by_technician() {
  // The machine was started again after the work, and these showed once more. A cable is often plugged in after that.
  std::vector<Signal> kept;
  const bool restarted = !incident().ticket_boot.empty() && incident().ticket_boot != node_.log.boot;
  const auto is_back = [&](const OpenFault& fault) {
    return restarted && fault.stands() && fault.boot == node_.log.boot &&
           fault.diagnosis.component.kind != ComponentKind::network &&
           !(found_by_check(fault.diagnosis) && can_clear(fault, *fleet_.catalog));
  };
  for (const OpenFault& each : node_.faults) {
    if (is_back(each)) std::ranges::copy(set_aside(each.diagnosis), std::back_inserter(kept));
  }
  node_.signals = std::move(kept);
  track_faults(SignalsGone::wiped);

  const OpenFaults all = node_.faults;
  for (OpenFault& each : node_.faults) {
    if (is_back(each)) continue;
    const bool part_was_named = std::ranges::any_of(all, [&](const OpenFault& other) {
      return (other.on_ticket || other.is(incident().fault)) &&
             same_part(other.diagnosis.component, each.diagnosis.component);
    });
    // Work on a machine sets its checks off, and they will say so again if anything is still wrong.
    const bool found_again = found_by_check(each.diagnosis) && can_clear(each, *fleet_.catalog);
    if (each.is(incident().fault) || (each.needs_hardware() && (part_was_named || found_again)))
      each.progress = Progress::treated;
  }
}

// The agent has answered since the repair. So a line of this boot that is still to come shows its fault again, even if
// it arrives only after a crash.
void Lifecycle::note_log_read_past_treatment() {
  for (OpenFault& each : node_.faults) {
    if (each.progress == Progress::treated && each.boot == node_.log.boot) each.boot.clear();
  }
}

// Whether a validation that passes ends this fault.
bool Lifecycle::ends_with_validation(const OpenFault& fault) {
  if (!fault.stands() || fault.needs <= Action::validate) return true;
  const bool is_current = fault.is(incident().fault);
  // Where a person chose an action too light for the fault, Validation::needs_proof makes a check vouch for it.
  if (!fault.needs_hardware()) return is_current || found_by_check(fault.diagnosis);
  return is_current && found_by_check(fault.diagnosis) && can_clear(fault, *fleet_.catalog);
}

// The parts that this validation has to vouch for.
std::vector<Component> Lifecycle::parts_to_validate() {
  std::vector<Component> parts{incident().fault.component};
  for (const OpenFault& each : node_.faults) {
    if (ends_with_validation(each)) parts.push_back(each.diagnosis.component);
  }
  return parts;
}

// Returns whether there is one.
bool Lifecycle::go_on_to_next_fault() {
  std::erase_if(node_.faults, [&](const OpenFault& each) { return ends_with_validation(each); });
  const OpenFault* next = next_fault(node_.faults);
  if (next == nullptr) return false;
  take_up(OpenFault(*next));
  return true;
}

void Lifecycle::take_up(const OpenFault& fault) {
  adopt(fault.diagnosis);
  incident().fault_boot = fault.boot;
  incident().last_failure.clear();
  if (!fault.counted) note_new_fault(true);
  log(HistoryKind::diagnosis, fmt::format("The node stays out, because another fault is still open: {} [{}]",
                                          fault.diagnosis.summary, fault.diagnosis.signature));
  enter(Stage::planning);
}

// However the last incident ended, a fault that is still open gets one.
void Lifecycle::open_incident_for_faults() {
  if (node_.faults.empty() || policy_.mode == Mode::observe) return;
  close_inquiry_for_now();
  if (node_.incident) return;
  const OpenFault fault = *next_fault(node_.faults);
  open(fault.diagnosis, Stage::queued);
  incident().fault_boot = fault.boot;
  if (!fault.counted) note_onset();
  // Until this step ends it is counted as out, so it takes its turn among the queued nodes then.
  if (!out_of_service(before_)) take_out();
}

// Dismisses the faults of this signature, or with none all faults. Nobody has said that the others are false alarms
// too. A second broken part is such another fault, unless the ticket named it.
void Lifecycle::dismiss_faults(const std::optional<std::string>& signature, std::string_view actor) {
  std::vector<Signal> kept;
  std::vector<std::string> left;
  std::optional<Component> part;
  if (signature == incident().fault.signature) part = incident().fault.component;
  for (OpenFault& each : node_.faults) {
    const Diagnosis& fault = each.diagnosis;
    if (!each.stands()) continue;
    if (!part && fault.signature == signature) part = fault.component;
    const bool named = fault.signature == signature && (!each.needs_hardware() || each.on_ticket ||
                                                        same_part(fault.component, part.value_or(Component())));
    const bool its_outage = part && fault.component.kind == ComponentKind::network && same_part(fault.component, *part);
    if (!signature || named || its_outage || comes_from_detectors(fault)) {
      each.progress = Progress::cleared;
      log_about(fault.component, HistoryKind::diagnosis,
                fmt::format("Dismissed the fault {}: {}", fault.signature, fault.summary), actor);
      continue;
    }
    left.push_back(fmt::format("{} [{}]", fault.summary, fault.signature));
    std::ranges::copy(set_aside(fault), std::back_inserter(kept));
  }
  node_.signals = std::move(kept);
  node_.noted.clear();
  if (!left.empty()) page("The node does not return yet, because it has other faults: " + join(left, "; "));
}

// Whoever lifts a cordon has read its reason. If the diagnosis has since been revised, they overrule that, unless it
// changed only after the cordon was last seen in place.
void Lifecycle::dismiss_fault_of_cordon(std::string_view actor) {
  const CordonRecord& cordon = incident().cordon;
  std::string named = CordonReason::parse(cordon.reason).value_or(CordonReason()).signature;
  const auto is_named = [&](const OpenFault& each) { return each.stands() && each.diagnosis.signature == named; };
  if (std::ranges::none_of(node_.faults, is_named))
    named = cordon.held_for.empty() ? incident().fault.signature : cordon.held_for;
  keep_expecting_lost_gpus();
  // What its checks still find was left to the validation that will now not come.
  for (const Signal& found : node_.conditions) {
    if (std::ranges::none_of(node_.signals, [&](const Signal& each) { return same_kind(each, found); }))
      node_.signals.push_back(found);
  }
  track_faults(SignalsGone::wiped);
  dismiss_faults(named, actor);
  forget_faults_that_do_not_stand();
}

// The node is in service without validation, on a person's word.
void Lifecycle::forget_faults_that_do_not_stand() {
  std::erase_if(node_.faults, [](const OpenFault& each) { return !each.stands(); });
}

// A port that went down with its switch, or while people were at work, says nothing about its cable.
// Returns whether there was such an outage.
bool Lifecycle::excuse_outages() {
  bool excused = false;
  for (OpenFault& each : node_.faults) {
    const Signature* signature = fleet_.catalog->find(each.diagnosis.signature);
    if (signature == nullptr || !signature->happened || !each.stands() || each.on_ticket) continue;
    // The port was down before its outage was over.
    Time began = each.since;
    for (const OpenFault& other : node_.faults) {
      if (same_part(other.diagnosis.component, each.diagnosis.component)) began = std::min(began, other.since);
    }
    const bool technician_at_work =
        in(Stage::ticketed) && incident().ticket.value_or(Ticket()).free_to_touch && began >= incident().stage_since;
    if (!technician_at_work && !shares_a_cause(fleet_, whole_, began, now_)) continue;
    each.progress = Progress::cleared;
    set_aside(each.diagnosis);
    log_about(each.diagnosis.component, HistoryKind::diagnosis,
              fmt::format("No repair is needed for {}, which came {}", each.diagnosis.signature,
                          technician_at_work ? "while its ticket was open" : "with planned work or a wider fault"));
    excused = true;
  }
  return excused;
}

}  // namespace gpumend
