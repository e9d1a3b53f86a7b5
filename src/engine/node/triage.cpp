#include "engine/node/triage.h"

#include <fmt/ranges.h>

#include "detect/diagnosis/root_cause.h"
#include "engine/fleet/ladders.h"

namespace gpumend {
namespace {

constexpr Duration between_mentions = 1h;

}  // namespace

std::string quote(const Signal& signal) {
  return signal.count == 1 ? signal.text : fmt::format("{} ({} times)", signal.text, signal.count);
}

void Triage::take_signals(const std::vector<Signal>& signals, bool had_fault) {
  for (Signal signal : signals) {
    // Until this boot's parts are listed, another part may be in that place.
    if (!record_.awaits_gpu_list) parts_.add_serial(signal.component);
    signals_.take(signal, catalog());
    const std::string key = fmt::format("{} {} {}", signal.signature, code_of(signal), describe(signal.component));
    if (log_.should_log(key, between_mentions))
      log_.write_about(signal.component, HistoryKind::signal, quote(signal), by_agent);
  }
  signals_.limit_size(catalog());
  // A mute keeps a node from being taken out. It lets no node back in that a person has not released.
  if (!out_of_service(record_) || incident().release_requested()) faults_.apply_mutes();
  for (const Diagnosis& diagnosis : find_root_causes(catalog(), signals_.all())) faults_.announce(diagnosis);
  review(had_fault);
}

void Triage::take_signals_of_earlier_boot(const std::string& earlier_boot, std::span<const Signal> signals) {
  if (!has_incident() && !may_open_incident()) return faults_.keep_broken_parts_open(signals);
  bool news = false;
  for (OpenFault& fault : faults_.faults_in(signals)) {
    if (!faults_.makes_way_for(fault, earlier_boot)) continue;
    faults_.announce(fault.diagnosis);
    fault.boot = earlier_boot;
    fault.progress = fault.needs_hardware() ? OpenFault::Progress::unseen : OpenFault::Progress::treated;
    fault.diagnosis.job_lost = false;  // the restart has ended that job
    // After a restore, the node may be held for this very fault, with nothing known of it but its signature.
    const bool is_held_for_it = (before_acting() || in<phase::Queued>()) && incident().fault.evidence.empty() &&
                                incident().fault.signature == fault.diagnosis.signature;
    if (is_held_for_it) {
      revision_.revise(fault.diagnosis);
      case_.edit().fault_boot = earlier_boot;
    }
    faults_.add(std::move(fault));
    news = true;
  }
  if (!news || !has_incident()) return;

  const auto is_faulty = [](const OpenFault& each) { return each.diagnosis.verdict == Verdict::faulty; };
  if (incident().makes_room() && std::ranges::any_of(record_.faults, is_faulty)) case_.move_to(phase::Planning{});
  if (in<phase::Ticketed>()) tickets_.mention_faults_that_the_ticket_lacks();
  // Not even a release that was forced reaches a fault that nobody knew of.
  if (incident().rests_on_validation() || incident().forced())
    workflow_.begin_validation("A fault from before its restart has come in");
}

void Triage::review(bool had_fault) {
  faults_.track(FaultTracker::SignalsGone::withdrawn);
  had_fault = faults_.excuse_outages() || had_fault;
  const std::optional<Diagnosis> fault = faults_.worst();
  if (only_observes(node_)) {
    if (fault) recommend(*fault);
  } else if (!fault) {
    if (had_fault && has_incident()) no_fault_shows();
  } else if (has_incident()) {
    fault_shows(*fault, had_fault);
  } else {
    case_.open(*fault, phase::Queued{});
    learning_.note_onset();
    admission_.take_out();
  }
}

void Triage::recommend(const Diagnosis& fault) {
  if (!log_.should_log("observed " + key_of(fault))) return;
  const std::vector<Action> ladder = runnable(fault.ladder, executors_for(fleet_, node_, now_));
  HistoryEntry& entry = log_.write_about(fault.component, HistoryKind::recommendation,
                                         fmt::format("Only observing. Would cordon the node; the repair for {} is: {}",
                                                     fault.signature, fmt::join(ladder, ", then ")));
  entry.signature = fault.signature;
}

void Triage::fault_shows(const Diagnosis& fault, bool had_fault) {
  switch (incident().stage()) {
    case Stage::confirming:
      case_.postpone_inquiry();
      case_.end_repair(RepairState::cancelled, "a new fault comes first");
      case_.adopt(fault);
      case_.rename_cordon();
      case_.edit().doubt.clear();
      case_.edit().opened = now_;
      learning_.note_onset();
      case_.move_to(phase::Queued{});
      admission_.take_out();
      break;
    case Stage::queued:
    case Stage::planning:
    case Stage::held:
    case Stage::awaiting_approval:
    case Stage::draining:
    case Stage::rejected:
      if (revision_.outranks_current_fault(fault, had_fault)) revision_.revise(fault);
      break;
    case Stage::validating:
    case Stage::releasing:
      if (!incident().makes_room()) {
        workflow_.end_validation(validation_faults_.judge(fault));
      } else if (fault.verdict == Verdict::faulty) {
        case_.move_to(phase::Planning{});
        revision_.revise(fault);
      }
      break;
    case Stage::ticketed:
      case_.edit().fault_boot = boot();
      tickets_.mention_faults_that_the_ticket_lacks();
      break;
    case Stage::repairing:
    case Stage::retired: break;
  }
}

void Triage::no_fault_shows() {
  const bool waits = before_acting() || (in<phase::Queued>() && !incident().burn_in);
  if (!waits) return;
  if (const OpenFault* next = next_fault(record_.faults); next != nullptr && next->stands()) {
    const OpenFault* current = faults_.current();
    if (current == nullptr || !current->stands()) revision_.revise(Diagnosis(next->diagnosis));
    return;
  }
  if (before_acting()) {
    case_.end_repair(RepairState::cancelled, "the fault cleared by itself");
    return workflow_.begin_validation("The fault cleared by itself");
  }
  // A fault that a restart has treated still waits for its validation.
  faults_.forget_cleared();
  if (faults_.current() != nullptr) return;
  log_.write(HistoryKind::diagnosis, "The fault cleared while the node was still in service");
  case_.close();
}

}  // namespace gpumend
