#include "engine/node/kernel_log.h"

#include "detect/diagnosis/root_cause.h"

namespace gpumend {

void KernelLogIntake::take(Batch batch) {
  const LogMark& through = batch.through;
  const bool current = through.boot == boot();
  std::uint64_t& reported = boots_.position_in(through.boot);
  if (through.position <= reported) return;
  // An agent that lost its cursor reads from the start of the boot again.
  std::erase_if(batch.signals, [&](const Signal& each) { return reported > 0 && each.last_line <= reported; });
  // A signal that is stated again may count occurrences that are known already.
  for (Signal& each : batch.signals) {
    const Signal* known = record_.signals.find(each);
    if (current && each.line > 0 && each.line <= reported && known != nullptr)
      each.count -= std::min(known->count, each.count - 1);
  }
  reported = through.position;

  if (batch.lost > 0) {
    if (log_.should_log("gap", 1min)) {
      log_.write(HistoryKind::gap, fmt::format("{} of the kernel log could not be read", counted(batch.lost, "record")),
                 by_agent);
    }
    if (current) validation_.restart_soak();
  }
  const bool before_enrolment =
      through.boot == record_.enrolled_at.boot && through.position <= record_.enrolled_at.position;
  if (!current) {
    for (const Signal& signal : batch.signals) {
      log_.write_about(signal.component, HistoryKind::signal, "In an earlier boot: " + quote(signal), by_agent);
    }
    if (!before_enrolment) triage_.take_signals_of_earlier_boot(through.boot, batch.signals);
  } else if (before_enrolment) {
    take_from_before_enrolment(batch);
  } else if (!batch.signals.empty()) {
    triage_.take_signals(batch.signals);
  }
}

void KernelLogIntake::take_from_before_enrolment(const Batch& batch) {
  for (const Signal& signal : batch.signals) {
    log_.write_about(signal.component, HistoryKind::signal, "Before enrolment: " + quote(signal), by_agent);
  }
  for (Diagnosis& fault : find_root_causes(catalog(), batch.signals)) {
    if (!takes_node_out(fault.action()) || is_muted(fault.signature)) continue;
    // One question will do for a fault that several parts show.
    if (!old_faults_.has_room() || !log_.should_log("before enrolment " + fault.signature)) continue;
    fault.ladder = ladder_under(policy_, fault);
    old_faults_.add(fault);
    log_.write_about(fault.component, HistoryKind::diagnosis,
                     fmt::format("Before enrolment, {} [{}]. {}", fault.summary, fault.signature,
                                 !may_open_incident() ? "Only observing; in another mode the node would be checked"
                                                      : "Asking the agent to check the node"));
  }
}

}  // namespace gpumend
