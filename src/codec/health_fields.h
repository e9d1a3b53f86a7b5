#pragma once

#include "codec/model_fields.h"

// The JSON keys of health checks, and of what agents and the controller tell each other. They are in the API and in
// stored data: add keys at the end, and rename none.
namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Part& value) {
  field("component", value.component);
  field("model", value.model);
  field("version", value.version);
}

template <class Visitor>
void fields(Visitor& field, Speed& value) {
  field("component", value.component);
  field("model", value.model);
  field.required("name", value.name);
  field.required("value", value.value);
}

template <class Visitor>
void fields(Visitor& field, CheckResult& value) {
  field.required("name", value.name);
  field.required("outcome", value.outcome);
  field("detail", value.detail);
  field("kind", value.kind);
  field("observed", value.observed);
  field("covers", value.covers);
  field("signals", value.signals);
  field("parts", value.parts);
  field("suite", value.suite);
  field("speeds", value.speeds);
  field("starting", value.starting, "It is unknown so soon after a boot that this may pass");
}

template <class Visitor>
void fields(Visitor& field, HealthReport& value) {
  field("sequence", value.sequence);
  field("checks", value.checks);
  field("parts", value.parts);
  field("has_tests", value.has_tests);
  field("collects", value.collects);
  field("probe_off", value.probe_off);
  field("test_problems", value.test_problems);
  field("keeps_its_gpus", value.keeps_its_gpus);
}

template <class Visitor>
void fields(Visitor& field, Task& value) {
  field.required("id", value.id);
  field("suite", value.suite);
  field("focus", value.focus);
  field("found_in", value.found_in);
  field("afresh", value.afresh);
  field("yields", value.yields);
  field("keeps_outages", value.keeps_outages);
}

template <class Visitor>
void fields(Visitor& field, CheckRun& value) {
  field.required("task", value.task);
  field("results", value.results);
  field("gave_way", value.gave_way);
  field("starting", value.starting, "A part's driver may still be loading");
  field("pci_devices", value.pci_devices);
}

template <class Visitor>
void fields(Visitor& field, TestProgress& value) {
  field.required("task", value.task);
  field("step", value.step);
  field("steps", value.steps);
  field("test", value.test);
  field("limit_ms", value.limit);
}

template <class Visitor>
void fields(Visitor& field, LocalRepair& value) {
  field.required("id", value.id);
  field.required("boot", value.boot);
  field.required("action", value.action);
  field("component", value.component);
  field("authority", value.authority);
  field("reason", value.reason);
  field.required("time_left_ms", value.time_left);
}

template <class Visitor>
void fields(Visitor& field, LocalOutcome& value) {
  field.required("repair", value.repair);
  field.required("outcome", value.outcome);
  field("detail", value.detail);
}

template <class Visitor>
void fields(Visitor& field, AgentReport& value) {
  field.required("boot", value.boot);
  field("batch", value.batch);
  field("checks", value.checks);
  field("caught_up", value.caught_up);
  field("problem", value.problem);
  field("health", value.health);
  field("progress", value.progress);
  field("job_refused", value.job_refused);
  field("acted", value.acted);
  field("collected", value.collected);
  field("run", value.run, "Chosen at random when the agent starts");
  field("machine", value.machine);
  field("uptime_ms", value.uptime);
  field("acknowledged", value.acknowledged);
  field("installation", value.installation, "Changes when the operating system is installed anew");
}

template <class Visitor>
void fields(Visitor& field, NodeVerdict& value) {
  field("standing", value.standing);
  field("verdict", value.verdict);
  field("summary", value.summary);
}

template <class Visitor>
void fields(Visitor& field, AgentOrders& value) {
  field.required("heartbeat_ms", value.heartbeat);
  field("task", value.task);
  field("spare_gpus", value.spare_gpus);
  field("collect", value.collect);
  field("repair", value.repair);
  field("verdict", value.verdict);
  field("settled", value.settled);
  field("lacks_health", value.lacks_health);
  field("controller_started", value.controller_started);
}

template <class Visitor>
void fields(Visitor& field, SpeedRecord& value) {
  field("suite", value.suite);
  field("name", value.name);
  field("latest", value.latest);
  field("first", value.first);
}

template <class Visitor>
void fields(Visitor& field, KnownPart& value) {
  field("component", value.part.component);
  field("model", value.part.model);
  field("version", value.part.version);
  field("check", value.check);
  field("since", value.since);
  field("missing", value.missing);
  field("speeds", value.speeds);
  field("missing_since", value.missing_since);
  field("moved", value.moved);
  field("lost_in_service", value.lost_in_service, "It is a GPU that went missing at a restart which was no repair");
}

template <class Visitor>
void fields(Visitor& field, TestRun& value) {
  field("suite", value.suite);
  field("state", value.state);
  field("started", value.started);
  field("ended", value.ended);
  field("outcome", value.outcome);
  field("results", value.results);
}

template <class Visitor>
void fields(Visitor& field, HealthRecord& value) {
  field.required("node", value.node);
  field("checks", value.checks);
  field("parts", value.parts);
  field("testable_since", value.testable_since);
  field("collects", value.collects);
  field("last_test", value.last_test);
  field("burn_in", value.burn_in);
  field("probe_off", value.probe_off, "Its agent has 'probe: none'");
  field("test_problems", value.test_problems, "Why a test could not run");
}

template <class Visitor>
void fields(Visitor& field, AgentSummary& value) {
  field("name", value.name);
  field("state", value.state);
  field("heard", value.heard);
  field("failing", value.failing);
  field("unknown", value.unknown);
}

template <class Visitor>
void fields(Visitor& field, BurnInSummary& value) {
  field("node", value.node);
  field("state", value.state);
  field("outcome", value.outcome);
  field("waiting_for", value.waiting_for);
}

}  // namespace gpumend
