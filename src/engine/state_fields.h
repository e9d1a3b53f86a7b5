#pragma once

#include "codec/fabric_fields.h"
#include "engine/state.h"
#include "engine/state/stored_phase.h"

// The JSON keys of the engine's stored state. A new key needs a default that suits older records; any other
// change needs a migration.
namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Attempt& value) {
  field("signature", value.signature);
  field("component", value.component);
  field("action", value.action);
  field("time", value.time);
  field("case_id", value.case_id);
  field("part_only", value.part_only);
}

template <class Visitor>
void fields(Visitor& field, Cordon& value) {
  field("reason", value.reason_);
  field("hold", value.owner_);
  field("foreign_reason", value.foreign_reason_);
  field("schedulers_own", value.schedulers_own_);
  field("written", value.written_);
  field("written_unseen", value.written_unseen_);
  field("expected", value.expected_);
  field("registration", value.registration_);
  field("held_for", value.held_for_);
}

template <class Visitor>
void signal_fields(Visitor& field, SignalSet& value) {
  field("signals", value.signals_);
  field("muted", value.muted_);
}

template <class Visitor>
void fields(Visitor& field, Drain& value) {
  field("since", value.since);
  field("owners_told", value.owners_told);
  field("first_eviction", value.first_eviction);
  field("repair", value.repair);
  field("postponed", value.postponed);
  field("blocked", value.blocked);
  field("rejected", value.rejected);
}

template <class Visitor>
void fields(Visitor& field, StoredPhase::Issued& value) {
  field("log", value.log);
  field("set_aside", value.action.set_aside);
  field("deadline", value.action.deadline);
  field("outcome", value.action.outcome);
  field("detail", value.action.detail);
  field("spare", value.action.spare);
  field("by_agent", value.action.by_agent);
  field("switches", value.action.switches_power);
  field("old_system", value.action.old_system);
}

namespace phase {

template <class Visitor>
void fields(Visitor& field, Validating& value) {
  field("task", value.task);
  field("retry_at", value.retry_at);
  field("soak_until", value.soak_until);
  field("needs_proof", value.needs_proof);
  field("obstacle", value.obstacle);
  field("requested", value.requested);
  field("awaits_look", value.awaits_idle);
  field("under_load", value.under_load);
  field("step", value.step);
  field("proof", value.fabric);
  field("proof_since", value.fabric_since);
  field("job_passed", value.job_passed);
  field("load_tested", value.load_tested);
}

}  // namespace phase

template <class Visitor>
void fields(Visitor& field, NodeIncident& value) {
  field.required("id", value.id);
  field("opened", value.opened);
  field("stage_since", value.phase_since);
  field("remind_at", value.remind_at);
  field("fault", value.fault);
  field("doubt", value.doubt);
  field("acted", value.acted);
  field("cordon", value.cordon);
  field("repair", value.repair);
  field("ticket", value.ticket);
  field("drain", value.drain);
  field("fault_boot", value.fault_boot);
  field("explores", value.explores);
  field("fault_since", value.fault_since);
  field("last_failure", value.last_failure);
  field("burn_in", value.burn_in);
  field("may_enrol", value.may_enrol);
  field("ticket_boot", value.ticket_boot);
  field("found_in", value.found_in);
  field("scripts", value.scripts);

  StoredPhase stored = StoredPhase::of(value);
  field.required("stage", stored.stage);
  field("issued", stored.issued);
  field("validation", stored.validation);
  field("forced", stored.forced);
  field("makes_room", stored.makes_room);
  stored.apply_to(value);
}

template <class Visitor>
void fields(Visitor& field, LogThrottle& value) {
  field("key", value.key);
  field("time", value.time);
}

template <class Visitor>
void fields(Visitor& field, OpenFault& value) {
  field.required("diagnosis", value.diagnosis);
  field("needs", value.needs);
  field("progress", value.progress);
  field("since", value.since);
  field("boot", value.boot);
  field("counted", value.counted);
  field("on_ticket", value.on_ticket);
}

template <class Visitor>
void fields(Visitor& field, FormerName& value) {
  field.required("name", value.name);
  field("until", value.until);
}

template <class Visitor>
void membership_fields(Visitor& field, NodeMembership& value) {
  field("absence", value.absence);
  field("membership_changed", value.changed);
  field("was_listed", value.was_listed);
  field("instance", value.instance);
  field("partitions", value.partitions);
  field("machine_in_doubt", value.machine_in_doubt);
  field("boot_reported", value.boot_reported);
  field("replaced", value.replaced);
  field("renamed_to", value.renamed_to);
  field("former_names", value.former_names);
}

template <class Visitor>
void fields(Visitor& field, FormerMachine& value) {
  field("id", value.id);
  field("faults", value.faults);
  field("attempts", value.attempts);
}

template <class Visitor>
void fields(Visitor& field, NodeRecord& value) {
  field.required("name", value.name);
  field("log", value.log);
  field("earlier_boots", value.earlier_boots);
  field("enrolled_at", value.enrolled_at);
  field("agent_run", value.identity.run);
  field("machine", value.identity.machine);
  field("installation", value.identity.installation);
  field("disputed", value.identity.disputed);
  field("copies", value.identity.copies);
  field("refused_boot", value.identity.refused_boot);
  field("vouched", value.identity.vouched);
  membership_fields(field, value.membership);
  field("former_machines", value.former_machines);
  field("may_enrol_until", value.may_enrol_until);
  signal_fields(field, value.signals);
  field("noted", value.noted);
  field("attempts", value.attempts);
  field("returned", value.returned);
  field("releases_in_doubt", value.releases_in_doubt);
  field("incident", value.incident);
  field("old_fault", value.old_fault);
  field("later_old_faults", value.later_old_faults);
  field("onset", value.onset);
  field("host", value.host);
  field("quarantines", value.quarantines);
  field("conditions", value.conditions);
  field("job_refused", value.job_refused);
  field("reserved", value.reserved);
  field("requests", value.requests);
  field("outage", value.outage);
  field("faults", value.faults);
  field("awaits_gpu_list", value.awaits_gpu_list);
  field("seeks_cordon", value.seeks_cordon);
  field("overridden", value.overridden);
}

template <class Visitor>
void fields(Visitor& field, FleetRecord& value) {
  field("incidents", value.incidents);
  field("repairs", value.repairs);
  field("tickets", value.tickets);
  field("tasks", value.tasks);
  field("mutes", value.mutes);
  field("breakers", value.breakers);
  field("breaker_closed", value.breaker_closed);
  field("fabric_faults", value.fabric_faults);
  field("fabric_tests", value.fabric_tests);
  field("sweeps", value.sweeps);
  field("restored", value.restored);
  field("ever_restored", value.ever_restored);
}

template <class Visitor>
void fields(Visitor& field, Case& value) {
  field("id", value.id);
  field("failed", value.failed);
  field("cure", value.cure);
  field("relapsed", value.relapsed);
}

template <class Visitor>
void fields(Visitor& field, Pace& value) {
  field("action", value.action);
  field("hours", value.hours);
}

template <class Visitor>
void fields(Visitor& field, Track& value) {
  field.required("signature", value.signature);
  field("model", value.model);
  field("seen", value.seen);
  field("cases", value.cases);
  field("paces", value.paces);
  field("tickets", value.tickets);
  field("back_after_ticket", value.back_after_ticket);
}

}  // namespace gpumend
