#include "engine/fleet/clock_steps.h"

#include <ranges>

#include "base/time_shift.h"

namespace gpumend {
namespace {

// How far each sort of time is moved.
struct Shifts {
  Duration waits;   // for waits that would do harm by ending early
  Duration others;  // zero, unless it is certain that the clock was set
};

void shift_repair(Shifts by, std::optional<Repair>& repair, Step& step) {
  if (!repair) return;
  shift(by.waits, repair->deadline);
  shift(by.others, repair->created, repair->issued);
  step.repairs.push_back(*repair);
}

void shift_incident(Shifts by, Incident& incident, Step& step) {
  shift(by.waits, incident.remind_at, incident.drain.since, incident.drain.first_eviction);
  shift(by.others, incident.opened, incident.phase_since);
  if (auto* repairing = std::get_if<phase::Repairing>(&incident.phase)) shift(by.waits, repairing->deadline);
  if (phase::Validating* validation = incident.validation()) {
    shift(by.waits, validation->retry_at, validation->soak_until);
    shift(by.others, validation->fabric_since);
  }
  shift_repair(by, incident.repair, step);
}

void shift_record(Shifts by, NodeRecord& node, Step& step) {
  for (Time& each : node.releases_in_doubt) shift(by.waits, each);
  shift(by.others, node.may_enrol_until, node.job_refused, node.returned);
  shift(by.others, node.membership.changed, node.membership.boot_reported);
  if (node.onset) shift(by.others, node.onset->time);
  for (OpenFault& each : node.faults) shift(by.others, each.since);
  for (LogThrottle& each : node.noted) shift(by.others, each.time);
  for (Attempt& each : node.attempts) shift(by.others, each.time);
  if (node.outage) {
    shift(by.others, node.outage->began, node.outage->idle);
    step.outages.push_back(*node.outage);
  }
  if (!node.incident) return;
  NodeIncident& incident = *node.incident;
  shift(by.waits, incident.fault_since);
  shift_incident(by, incident, step);
}

void shift_live(Duration by, Live& live) {
  shift(by, live.agent.heard, live.agent.listening_since, live.agent.booted, live.next_eviction, live.next_unreserve);
  shift(by, live.collection.deadline, live.action.next_power_check, live.validation_job.next_try);
  shift(by, live.next_cordon_search, live.scripts.next, live.membership_check.not_before,
        live.membership_check.refused);
  shift(by, live.idle_test.started, live.idle_test.expires, live.idle_test.next_read);
  shift(by, live.boots.current_heard, live.boots.running_at);
  for (OtherBoot& each : live.boots.others) shift(by, each.first_heard, each.last_heard);
  live.limit.shift_times(by);
  live.scheduler.shift_times(by);
  if (live.validation_job.call) shift(by, live.validation_job.call->expires);
}

// Validation compares these times with the start of the incident.
void shift_parts(Duration by, Node& node, Step& step) {
  HealthRecord health = node.health.unpack();
  if (health.parts.empty()) return;
  for (KnownPart& each : health.parts) shift(by, each.missing_since, each.moved);
  step.health.push_back(PackedHealth::of(health));
  node.health = step.health.back();
}

void shift_fabric_faults(Shifts by, Fabric& fabric, Step& step) {
  for (const std::uint64_t id : std::views::keys(fabric.incidents.open())) {
    LinkIncident& fault = fabric.incidents.edit(id);
    shift_incident(by, fault, step);
    // A link's soak and its time to come up are counted from these.
    shift(by.waits - by.others, fault.phase_since);
    shift(by.waits, fault.sound_since);
    step.fabric.faults.push_back(record_of(fault));
  }
}

void shift_fabric(Duration by, Fabric& fabric, Step& step) {
  fabric.surveys.shift_times(by);
  fabric.sweeps.shift_times(by);
  fabric.watch.shift_times(by);
  fabric.incidents.shift_closing_times(by);
  step.fabric.coverage = fabric.coverage.shift_times(by);
  for (auto& [subject, time] : fabric.paged) shift(by, time);
  for (FabricTest& test : fabric.tests.queue) {
    shift(by, test.created);
    step.fabric.tests.push_back(test);
  }
  if (!fabric.tests.running) return;
  shift(by, fabric.tests.running->began, fabric.tests.running->round_ended);
  for (auto& [id, sweep] : fabric.tests.running->out) shift(by, sweep.second);
}

}  // namespace

void follow_clock(Fleet& fleet, Step& step, const event::ClockStepped& event, Time now) {
  const Duration by = event.by;
  const Shifts shifts{.waits = by, .others = event.certain ? by : Duration{}};
  for (auto& [name, node] : fleet.nodes) {
    const NodeRecord before = node.record;
    shift_record(shifts, node.record, step);
    if (node.record != before) step.nodes.push_back(node.record);
  }
  fleet.holds.shift_times(shifts.others, shifts.waits, now);
  shift_fabric_faults(shifts, fleet.fabric, step);
  if (!event.certain) return;

  for (auto& [name, node] : fleet.nodes) {
    if (node.record.incident) shift_parts(by, node, step);
    shift_live(by, node.live);
    std::optional<Time> wake = node.wake;
    shift(by, wake);
    fleet.set_wake(node, wake);
  }
  shift_fabric(by, fleet.fabric, step);
  fleet.breakers.shift_times(by);
  shift(by, fleet.started, fleet.breakers_wake, fleet.record.breaker_closed);
  ExpectedNodes& expected_nodes = fleet.expected_nodes;
  shift(by, expected_nodes.wake, expected_nodes.called, expected_nodes.failure_paged, expected_nodes.stranger_paged);
  for (auto& [node, time] : expected_nodes.absent) shift(by, time);
  for (auto& [service, time] : fleet.pacing.service_evictions) shift(by, time);
  step.checkpoints = fleet.checkpoints.shift_times(by);
  fleet.submission_limit.shift_times(by);
}

}  // namespace gpumend
