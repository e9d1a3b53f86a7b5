// From a diagnosis to a proposed repair.

#include "detect/diagnosis/root_cause.h"
#include "engine/cordon_reason.h"
#include "engine/node/making_room.h"
#include "engine/node/node_step.h"
#include "engine/node/waiting.h"

namespace gpumend {
namespace {

std::string cordon_reason(const Incident& incident) {
  return CordonReason{incident.fault.signature, incident.fault.component.pci, incident.id}.str();
}

}  // namespace

std::optional<Diagnosis> Lifecycle::worst_fault() const {
  std::vector<Diagnosis> faults = find_root_causes(*fleet_.catalog, node_.signals);
  std::erase_if(faults, [](const Diagnosis& each) { return !takes_node_out(each.action()); });
  if (faults.empty()) return std::nullopt;
  const auto heeded =
      std::ranges::find_if(faults, [&](const Diagnosis& each) { return fleet_.mute(each.signature, now_) == nullptr; });
  Diagnosis worst = heeded == faults.end() ? faults.front() : *heeded;
  worst.job_lost = std::ranges::any_of(faults, &Diagnosis::job_lost);
  worst.ladder = ladder_under(policy_, worst);
  return worst;
}

// Acts on the node's signals as they now stand.
void Lifecycle::review(bool had_fault) {
  track_faults(SignalsGone::withdrawn);
  had_fault = excuse_outages() || had_fault;
  const std::optional<Diagnosis> fault = worst_fault();
  if (only_observes(whole_)) {
    if (fault && should_log("observed " + mention_of(*fault))) {
      log_about(fault->component, HistoryKind::recommendation,
                fmt::format("Only observing. Would cordon the node; the repair for {} is: {}", fault->signature,
                            fmt::join(runnable(fault->ladder, fleet_.executors_for(whole_, now_)), ", then ")));
      step_.history.back().signature = fault->signature;
    }
    return;
  }
  if (!fault) {
    if (had_fault && node_.incident) no_fault_shows();
    return;
  }
  if (!node_.incident) {
    open(*fault, Stage::queued);
    note_onset();
    take_out();
    return;
  }
  switch (incident().stage) {
    case Stage::inquiry:
      postpone_inquiry();
      end_repair(RepairState::cancelled, "a new fault comes first");
      adopt(*fault);
      incident().cordon.reason = cordon_reason(incident());
      incident().doubt.clear();
      incident().opened = now_;
      note_onset();
      enter(Stage::queued);
      take_out();
      break;
    case Stage::queued:
    case Stage::planning:
    case Stage::held:
    case Stage::awaiting_approval:
    case Stage::draining:
    case Stage::parked:
      if (outranks_current_fault(*fault, had_fault)) revise(*fault);
      break;
    case Stage::validating:
    case Stage::releasing:
      if (!incident().makes_room) {
        fault_in_validation(*fault);
      } else if (fault->verdict == Verdict::faulty) {
        enter(Stage::planning);
        revise(*fault);
      }
      break;
    case Stage::repairing:
    case Stage::retired: break;
    case Stage::ticketed:
      incident().fault_boot = node_.log.boot;
      mention_faults_that_the_ticket_lacks();
      break;
  }
}

// A fault that a check or a timeout proved, or that outlasted a restart, has no signals. A lesser one must not take its
// place.
bool Lifecycle::outranks_current_fault(const Diagnosis& fault, bool had_fault) {
  const Diagnosis& current = incident().fault;
  if (const OpenFault* open = current_fault(); open != nullptr && !open->stands()) return true;
  if (const OpenFault* open = current_fault(); open != nullptr && open->progress == OpenFault::Progress::unseen)
    return fault.verdict > current.verdict || (fault.verdict == current.verdict && fault.action() >= open->needs);
  return had_fault || fault.verdict >= current.verdict;
}

void Lifecycle::no_fault_shows() {
  const bool waits = before_acting() || (in(Stage::queued) && !incident().burn_in);
  if (!waits) return;
  if (const OpenFault* next = next_fault(node_.faults); next != nullptr && next->stands()) {
    const OpenFault* current = current_fault();
    if (current == nullptr || !current->stands()) revise(Diagnosis(next->diagnosis));
    return;
  }
  if (before_acting()) {
    end_repair(RepairState::cancelled, "the fault cleared by itself");
    return begin_validation("The fault cleared by itself");
  }
  // One that a restart has treated still waits for its validation.
  std::erase_if(node_.faults, [](const OpenFault& each) { return each.progress == OpenFault::Progress::cleared; });
  if (current_fault() != nullptr) return;
  log(HistoryKind::diagnosis, "The fault cleared while the node was still in service");
  close();
}

void Lifecycle::open(Diagnosis fault, Stage stage) {
  std::erase_if(node_.attempts, [&](const Attempt& each) { return each.time + policy_.recurrence_window <= now_; });
  Incident fresh{
      .id = ++fleet_.record.incidents, .opened = now_, .fault = std::move(fault), .fault_boot = node_.log.boot};
  if (node_.old_fault && recurs(fresh.fault, node_.old_fault->signature, node_.old_fault->component))
    node_.old_fault.reset();
  fresh.cordon.reason = cordon_reason(fresh);
  node_.incident = std::move(fresh);
  enter(stage);
}

void Lifecycle::adopt(const Diagnosis& fault) {
  incident().fault = fault;
  incident().fault_boot = node_.log.boot;
}

void Lifecycle::take_out() {
  const auto blocker = blocker_to_leaving(fleet_, whole_, now_);
  if (!blocker) return admit();
  // A breaker pages for all its nodes at once, and whoever gave an order knows of it.
  const bool known =
      blocker_to_planning(fleet_, whole_, now_) || node_to_make_room(fleet_, whole_, {}, now_) != nullptr;
  log(known ? HistoryKind::recommendation : HistoryKind::page,
      "The node stays in service for now, and waits for " + describe(*blocker));
}

void Lifecycle::admit() {
  keep_current_fault_open();
  enter(Stage::planning);
}

void Lifecycle::revise(const Diagnosis& fault) {
  Incident& open = incident();
  const bool changed = fault.signature != open.fault.signature || fault.ladder != open.fault.ladder ||
                       !same_part(fault.component, open.fault.component);
  const auto old_wait = patience(open.fault, policy_.wait_for_idle);
  const auto new_wait = patience(fault, policy_.wait_for_idle);
  if (new_wait && new_wait != old_wait) {  // the new wait runs from now, but ends no later than the old
    open.drain.since = old_wait ? std::min(now_, open.drain.since + *old_wait - *new_wait) : now_;
    open.drain.owners_told = false;
    live_.next_look = now_;
  }
  const bool other_part = !same_part(fault.component, open.fault.component);
  const bool worse = fault.verdict >= open.fault.verdict;
  const bool separate = open.fault.signature == manual_signature || now_ - open.fault_since > cascade_window;
  adopt(fault);
  if (!changed) {
    // More may now be known of the part, such as its serial number.
    if (open.repair && repair().signature == fault.signature &&
        std::exchange(repair().component, open.fault.component) != open.fault.component)
      save_repair();
    return;
  }
  if (worse) note_new_fault(separate);
  if ((worse || other_part) && in(Stage::parked))
    page("The node, whose repair was rejected, has a new fault: " + fault.summary);
  if (open.repair) revise_repair(new_wait && !old_wait);
}

// The waiting repair was proposed, and perhaps approved, for another diagnosis.
void Lifecycle::revise_repair(bool evicts_now) {
  const Diagnosis& fault = incident().fault;
  Repair& waiting = repair();
  const Action was = waiting.action;
  const Action action = rung();
  const bool must_ask = policy_.consent_for(fault.signature).unattended == false;
  const bool wrong_part = was == Action::gpu_reset && !same_part(fault.component, waiting.component);
  // An approval stands while the action can still work, and does no more than the approver was shown.
  const bool approval_stands = !waiting.approved_by.empty() && action <= was && !wrong_part && !evicts_now && !must_ask;
  // An approval that is on its way must not come to mean the loss of data.
  if (!approval_stands &&
      ((action != was && loses_data(action)) || action == Action::ticket || !out_of_service(node_))) {
    end_repair(RepairState::cancelled, "the diagnosis is now " + fault.signature);
  } else {
    waiting.signature = fault.signature;
    waiting.component = fault.component;
    waiting.summary = fault.summary;
    if (!approval_stands) {
      log(HistoryKind::recommendation,
          fmt::format("Repair {} is now a {} for {}{}", waiting.id, action, fault.signature,
                      action == was ? "" : fmt::format(", in place of a {}", was)));
      waiting.action = action;
      waiting.withdraw_approval();
      waiting.overrides = false;
      waiting.state = RepairState::awaiting_approval;
    }
    save_repair();
  }
  if (out_of_service(node_)) enter(Stage::planning);
}

Action Lifecycle::rung() {
  return next_rung(ladder_for(fleet_, whole_, incident(), now_), tried_against(incident().fault, node_.attempts));
}

// Under a breaker or a person's order nothing is proposed, so that what follows is planned from the present.
void Lifecycle::hold_or_plan() {
  const std::optional<Repair>& waiting = incident().repair;
  if (waiting && disruptive(waiting->action) && !fleet_.executors_for(whole_, now_).contains(waiting->action)) {
    end_repair(RepairState::cancelled, "its action can no longer be carried out");
    enter(Stage::planning);
  }
  const auto blocker = blocker_to_planning(fleet_, whole_, now_);
  if (blocker && (!waiting || waiting->approved_by.empty())) {
    if (in(Stage::held)) return;
    end_repair(RepairState::cancelled, "the node is held");
    log(HistoryKind::recommendation, "No repair for now. The node waits for " + describe(*blocker));
    enter(Stage::held);
  } else if (in(Stage::planning) || in(Stage::held)) {
    plan();
  } else {
    reconsider();
  }
}

// The node is cordoned, and its status is fresh.
void Lifecycle::plan() {
  if (!incident().repair && incident().fault.signature == shared_host_signature && incident().last_failure.empty())
    return begin_validation("The repair that it made way for is over");
  if (const OpenFault* fault = current_fault(); !incident().repair && fault != nullptr && !fault->stands())
    return begin_validation("Its fault may be over without a repair");
  const Action action = incident().repair ? repair().action : rung();
  if (action == Action::ticket) return open_ticket();
  if (!incident().repair) propose(action);
  if (!saw_its_neighbours()) return enter(Stage::planning);
  seek_authority();
}

void Lifecycle::propose(Action action) {
  const Diagnosis& fault = incident().fault;
  incident().repair = Repair{.id = ++fleet_.record.repairs,
                             .node = node_.name,
                             .action = action,
                             .signature = fault.signature,
                             .component = fault.component,
                             .summary = fault.summary,
                             .created = now_};
  apply_ruling(rule(action));
  // Nobody has been shown this gate yet. Without it here, `plan` asks even the person who chose the action.
  std::erase_if(repair().gates, [](const Gate& gate) { return gate.kind == GateKind::controller; });
  save_repair();
  if (in(Stage::ticketed) && action == Action::ticket)
    return log(HistoryKind::recommendation,
               fmt::format("Repair {}: evict the machine's work for its ticket", repair().id));
  const std::vector<Action> tried = tried_against(fault, node_.attempts);
  const Action unlearnt = next_rung(runnable(fault.ladder, fleet_.executors_for(whole_, now_)), tried);
  const bool skips = action == rung() && unlearnt != action;
  const auto spare = action == Action::migrate ? fleet_.free_spare(whole_, now_) : std::nullopt;
  log(HistoryKind::recommendation,
      fmt::format(
          "Repair {}: {} for {}{}{}{}", repair().id, action, fault.signature,
          spare ? ", to the next free spare, now " + spare->str() : "",
          skips ? fmt::format(", leaving out {}, which has lately failed more often than worked", unlearnt) : "",
          tried.empty() ? "" : fmt::format(", having tried {}", fmt::join(tried, ", "))));
}

}  // namespace gpumend
