// From a diagnosis to a repair that has authority, or waits for it.

#include "diagnosis/root_cause.h"
#include "engine/lifecycle.h"

namespace gpumend {
namespace {

bool failed(const std::vector<Gate>& gates, std::string_view name) {
  return std::ranges::any_of(gates, [&](const Gate& gate) { return gate.name == name && !gate.passed; });
}

bool same_verdicts(const std::vector<Gate>& a, const std::vector<Gate>& b) {
  return std::ranges::equal(a, b,
                            [](const Gate& x, const Gate& y) { return x.name == y.name && x.passed == y.passed; });
}

std::string question(const Repair& repair, const Ruling& ruling) {
  return fmt::format("Repair {0} ({1}) needs approval, because {2}. Run 'gpumend approve {0}' or 'gpumend reject {0}'",
                     repair.id, repair.action, ruling.objections());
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
  return worst;
}

// Acts on the node's signals as they now stand.
void Lifecycle::review(bool had_fault) {
  const std::optional<Diagnosis> fault = worst_fault();
  if (policy_.mode == Mode::observe) {
    if (fault && first_mention(fmt::format("observed {} {}", fault->signature, describe(fault->component)))) {
      log_about(fault->component, HistoryKind::recommendation,
                fmt::format("Only observing. Would cordon the node; the repair for {} is: {}", fault->signature,
                            fmt::join(fault->ladder, ", then ")));
    }
    return;
  }
  if (!fault) {
    if (!had_fault || !node_.incident) return;
    if (in(Stage::queued)) {
      log(HistoryKind::diagnosis, "The fault cleared while the node was still in service");
      close();
    } else if (in(Stage::planning) || in(Stage::awaiting_approval) || in(Stage::draining)) {
      end_repair(RepairState::cancelled, "the fault cleared by itself");
      begin_validation("The fault cleared by itself");
    }
    return;
  }
  if (!node_.incident) {
    open(*fault, Stage::queued);
    take_out();
    return;
  }
  switch (incident().stage) {
    case Stage::inquiry:
      end_repair(RepairState::cancelled, "a new fault settles the question");
      incident().fault = *fault;
      incident().doubt.clear();
      enter(Stage::queued);
      take_out();
      break;
    case Stage::queued:
    case Stage::planning:
    case Stage::awaiting_approval:
    case Stage::draining:
    case Stage::parked:
      // A fault that a check or a timeout proved has no signals, and a lesser one must not replace it.
      if (had_fault || fault->verdict >= incident().fault.verdict) revise(*fault);
      break;
    case Stage::validating:
    case Stage::releasing: fault_in_validation(*fault); break;
    case Stage::repairing:
    case Stage::ticketed: break;
  }
}

void Lifecycle::open(Diagnosis fault, Stage stage) {
  std::erase_if(node_.attempts, [&](const Attempt& each) { return each.time + policy_.recurrence_window <= now_; });
  Incident opened{.id = ++fleet_.record.incidents, .opened = now_, .fault = std::move(fault)};
  const auto& pci = opened.fault.component.pci;
  opened.cordon.reason =
      fmt::format("gpumend: {}{} (incident {})", opened.fault.signature, pci ? " on " + pci->str() : "", opened.id);
  node_.incident = std::move(opened);
  enter(stage);
}

void Lifecycle::take_out() {
  if (const auto limit = fleet_.out_of_service_limit()) {
    page(fmt::format("The node stays in service with its fault, because {}", *limit));
    return;
  }
  admit();
}

void Lifecycle::admit() { enter(Stage::planning); }

void Lifecycle::revise(const Diagnosis& fault) {
  const bool more_urgent = fault.job_lost && !incident().fault.job_lost;
  const bool changed = fault.signature != incident().fault.signature || fault.ladder != incident().fault.ladder ||
                       !same_part(fault.component, incident().fault.component);
  incident().fault = fault;
  if (more_urgent) incident().drain.owners_told = false;
  if (more_urgent || changed) live_.next_look = now_;
  if (!incident().repair || !changed) return;
  // A person's choice stands unless it can no longer work. A reset aimed at another GPU cannot.
  const Action action = repair().action;
  const bool wrong_part = action == Action::gpu_reset && !same_part(fault.component, repair().component);
  if (wrong_part || (repair().approved_by.empty() ? rung() != action : rung() > action)) {
    end_repair(RepairState::cancelled, "the diagnosis is now " + fault.signature);
    if (!in(Stage::queued)) enter(Stage::planning);
    return;
  }
  repair().signature = fault.signature;
  repair().component = fault.component;
  repair().summary = fault.summary;
  save_repair();
}

Action Lifecycle::rung() { return next_rung(incident().fault, node_.attempts, fleet_.settings.executors); }

Ruling Lifecycle::rule(Action action) {
  const Incident& open = incident();
  Proposal proposal{.signature = open.fault.signature, .action = action, .doubt = open.doubt};
  if (open.cordon.hold == Hold::foreign) proposal.foreign_cordon = open.cordon.foreign_reason;
  return authorize(proposal, policy_);
}

// The node is cordoned, and its status is fresh.
void Lifecycle::plan() {
  if (incident().repair) {  // a person chose it before the node was out
    begin_drain();
    return;
  }
  const Action action = rung();
  if (action == Action::ticket) {
    open_ticket();
    return;
  }
  propose(action);
  const Ruling ruling{repair().gates};
  if (ruling.unattended()) {
    begin_drain();
  } else {
    enter(Stage::awaiting_approval);
    page(question(repair(), ruling));
  }
}

void Lifecycle::propose(Action action) {
  const Diagnosis& fault = incident().fault;
  incident().repair = Repair{.id = ++fleet_.record.repairs,
                             .node = node_.name,
                             .action = action,
                             .signature = fault.signature,
                             .component = fault.component,
                             .summary = fault.summary,
                             .gates = rule(action).gates,
                             .created = now_};
  save_repair();
  const std::vector<Action> tried = tried_against(fault, node_.attempts);
  log(HistoryKind::recommendation,
      fmt::format("Repair {}: {} for {}{}", repair().id, action, fault.signature,
                  tried.empty() ? "" : fmt::format(", having tried {}", fmt::join(tried, ", "))));
}

// Rules again on fresh facts. Authority can be gained while a repair waits, and lost.
void Lifecycle::reconsider() {
  Repair& open = repair();
  const Ruling ruling = rule(open.action);
  const bool newly_foreign = failed(ruling.gates, ownership_gate) && !failed(open.gates, ownership_gate);
  if (!open.approved_by.empty() && !newly_foreign) return;
  if (same_verdicts(ruling.gates, open.gates) && ruling.unattended() == in(Stage::draining)) return;
  open.gates = ruling.gates;
  open.approved_by.clear();
  if (ruling.unattended()) {
    if (!in(Stage::draining)) begin_drain();
  } else if (in(Stage::draining)) {
    open.state = RepairState::awaiting_approval;
    enter(Stage::awaiting_approval);
    page(question(open, ruling));
  }
  save_repair();
}

}  // namespace gpumend
