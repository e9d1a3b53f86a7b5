#pragma once

#include "codec/codec.h"
#include "model/delivery.h"
#include "model/diagnosis.h"
#include "model/inventory.h"
#include "model/records.h"
#include "model/report.h"
#include "model/request.h"
#include "model/scope.h"

// The JSON keys of the model. They are in the API and in stored data: add keys at the end, and rename none.
namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Component& value) {
  field("kind", value.kind);
  field("pci", value.pci);
  field("uuid", value.uuid);
  field("serial", value.serial);
  field("mig", value.mig);
  field("name", value.name);
}

template <class Visitor>
void fields(Visitor& field, Stamp& value) {
  field("uptime_us", value.uptime);
  field("wall", value.wall);
}

template <class Visitor>
void fields(Visitor& field, Signal& value) {
  field.required("signature", value.signature);
  field("host", value.host);
  field("component", value.component);
  field("xid", value.xid);
  field("sxid", value.sxid);
  field("link", value.link);
  field("process", value.process);
  field("file", value.file);
  field("line", value.line, "The log position of the first occurrence. An agent must send it");
  field("last_line", value.last_line, "The log position of the last occurrence. An agent must send it");
  field("count", value.count);
  field("first", value.first);
  field("last", value.last);
  field("text", value.text);
  field("earlier_boot", value.earlier_boot);
  field("detail", value.detail);
}

template <class Visitor>
void fields(Visitor& field, Diagnosis& value) {
  field.required("signature", value.signature);
  field("verdict", value.verdict);
  field("ladder", value.ladder);
  field("job_lost", value.job_lost);
  field("host", value.host);
  field("component", value.component);
  field("victims", value.victims);
  field("summary", value.summary);
  field("evidence", value.evidence);
  field("ranks", value.ranks);
  field("victim_ranks", value.victim_ranks);
  field("hosts", value.hosts);
}

template <class Visitor>
void fields(Visitor& field, LogMark& value) {
  field.required("boot", value.boot);
  field("position", value.position);
}

template <class Visitor>
void fields(Visitor& field, Batch& value) {
  field.required("through", value.through);
  field("signals", value.signals);
  field("lost", value.lost);
}

template <class Visitor>
void fields(Visitor& field, EnrolRequest& value) {
  field.required("node", value.node);
  field.required("credential", value.credential);
  field.required("log_end", value.log_end);
  field("machine", value.machine, "As its firmware names it");
}

template <class Visitor>
void fields(Visitor& field, NodeSummary& value) {
  field.required("name", value.name);
  field.required("state", value.state);
  field("boot", value.boot);
  field("heard", value.heard);
  field("signature", value.signature);
  field("fault", value.fault);
  field("waiting_for", value.waiting_for);
  field("agent", value.agent);
}

template <class Visitor>
void fields(Visitor& field, Gate& value) {
  field("name", value.kind);
  field("passed", value.passed);
  field("reason", value.reason);
}

template <class Visitor>
void fields(Visitor& field, Repair& value) {
  field.required("id", value.id);
  field.required("node", value.node);
  field.required("action", value.action);
  field.required("state", value.state);
  field("signature", value.signature);
  field("component", value.component);
  field("summary", value.summary);
  field("gates", value.gates);
  field("approved_by", value.approved_by);
  field("outcome", value.outcome);
  field("created", value.created);
  field("issued", value.issued);
  field("ended", value.ended);
  field("gpu_hours", value.gpu_hours);
  field("deadline", value.deadline);
  field("proceeds", value.proceeds);
  field("overrides", value.overrides);
  field("approved_by_deadline", value.approved_by_deadline);
}

template <class Visitor>
void fields(Visitor& field, Ticket& value) {
  field.required("id", value.id);
  field.required("node", value.node);
  field.required("state", value.state);
  field("hall", value.location.hall);
  field("rack", value.location.rack);
  field("slot", value.location.slot);
  field("signature", value.signature);
  field("component", value.component);
  field("summary", value.summary);
  field("instructions", value.instructions);
  field("evidence", value.evidence);
  field("tried", value.tried);
  field("created", value.created);
  field("ended", value.ended);
  field("host", value.host);
  field("runbook", value.runbook);
  field("rma", value.rma);
  field("validation", value.validation, "Of the work that was last reported done");
  field("free_to_touch", value.free_to_touch, "Every node on the machine is cordoned and idle");
  field("notice", value.notice,
        "Says whether it is free to touch, or why not, and begins the instructions. Empty for a link or a switch");
  field("technician_called", value.technician_called,
        "False until the machine is first free; trackers are told only from then");
  field("remote", value.remote,
        "It is for an administrator, needs no visit, and ends when the check that failed passes");
  field("provider", value.provider, "Of a rented machine. The ticket is then worded for that provider's support");
  field("instance_id", value.instance_id, "The provider's name for the machine");
}

template <class Visitor>
void fields(Visitor& field, Mute& value) {
  field.required("signature", value.signature);
  field.required("until", value.until);
  field("actor", value.actor);
  field("reason", value.reason);
}

template <class Visitor>
void fields(Visitor& field, HistoryEntry& value) {
  field("id", value.id);
  field("node", value.node);
  field.required("time", value.time);
  field.required("kind", value.kind);
  field("actor", value.actor);
  field("text", value.text);
  field("serial", value.serial);
  field("signature", value.signature, "On an entry that names a fault for which the node needs repair");
  field("action", value.action, "On one that issues a repair or opens a ticket");
}

template <class Visitor>
void fields(Visitor& field, Outage& value) {
  field.required("incident", value.incident);
  field.required("node", value.node);
  field("signature", value.signature);
  field("gpus", value.gpus);
  field.required("began", value.began);
  field("idle", value.idle);
  field("ended", value.ended);
  field("returned", value.returned);
}

template <class Visitor>
void fields(Visitor& field, Fault& value) {
  field.required("node", value.node);
  field.required("time", value.time);
  field("signature", value.signature);
  field("serial", value.serial);
  field("summary", value.summary);
}

template <class Visitor>
void fields(Visitor& field, Breaker& value) {
  field.required("id", value.id);
  field.required("scope", value.scope);
  field.required("state", value.state);
  field("cause", value.cause);
  field("nodes", value.nodes);
  field("opened", value.opened);
  field("last_fault", value.last_fault);
  field("quiet_at", value.quiet_at);
  field("page_at", value.page_at);
  field("canary", value.canary);
  field("canary_failed", value.canary_failed);
  field("closed", value.closed);
  field("outcome", value.outcome);
}

template <class Visitor>
void fields(Visitor& field, Suspension& value) {
  field.required("kind", value.kind);
  field.required("scope", value.scope);
  field("from", value.from);
  field("until", value.until);
  field("actor", value.actor);
  field("reason", value.reason);
}

template <class Visitor>
void fields(Visitor& field, Placement& value) {
  field.required("node", value.node);
  field("hall", value.location.hall);
  field("rack", value.location.rack);
  field("slot", value.location.slot);
  field("switch", value.network_switch);
  field("power_feed", value.power_feed);
  field("driver", value.driver);
  field("model", value.model);
  field("gpus", value.gpus);
  field("spare", value.spare);
  field("partition", value.partition);
  field("labels", value.labels);
  field("hypervisor", value.hypervisor);
  field("bmc", value.bmc);
  field("bmc_pin", value.bmc_pin);
  field("provider", value.provider);
  field("instance_id", value.instance_id);
}

template <class Visitor>
void fields(Visitor& field, RepairRequest& value) {
  field.required("detector", value.detector);
  field.required("id", value.key);
  field("channel", value.channel);
  field("asks", value.asks);
  field("reason", value.reason);
  field("gpu", value.gpu);
  field("state", value.state);
  field("outcome", value.outcome);
  field("served", value.served, "A repair that answers it has been issued");
}

template <class Visitor>
void fields(Visitor& field, Delivery& value) {
  field("id", value.id);
  field.required("target", value.target);
  field.required("state", value.state);
  field("time", value.time);
  field("topic", value.topic);
  field("node", value.node);
  field("text", value.text);
  field("repair", value.repair);
  field("ticket", value.ticket);
  field("tries", value.tries);
  field("problem", value.problem);
  field("reference", value.reference);
}

template <class Visitor>
void fields(Visitor& field, SavedEvidence& value) {
  field.required("id", value.id);
  field("node", value.node);
  field("repair", value.repair);
  field("time", value.time);
  field("name", value.name);
  field("bytes", value.bytes);
  field("text", value.text);
}

}  // namespace gpumend
