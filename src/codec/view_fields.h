#pragma once

#include "codec/model_fields.h"
#include "model/views.h"

// The JSON keys of the read-only views of the fleet. They are in the API, so rename none.
namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Choice& value) {
  field("action", value.action);
  field("loses_data", value.loses_data);
  field("successes", value.successes);
  field("failures", value.failures);
}

template <class Visitor>
void fields(Visitor& field, Job& value) {
  field("id", value.id);
  field("owner", value.owner);
  field("gpus", value.gpus);
  field("started", value.started);
  field("checkpointed", value.checkpointed);
  field("checkpoint_local", value.checkpoint_local);
}

template <class Visitor>
void fields(Visitor& field, Explanation& value) {
  field("node", value.node);
  field("is_switch", value.is_switch);
  field("state", value.state);
  field("since", value.since);
  field("because", value.because);
  field("waiting_for", value.waiting_for);
  field("until", value.until);
  field("next", value.next);
  field("policy", value.policy);
  field("ladder", value.ladder);
  field("tried", value.tried);
  field("repair", value.repair);
  bool wipes = value.repair && loses_data(value.repair->action);
  field("loses_data", wipes, "Whether its repair does");
  field("ticket", value.ticket);
  field("place", value.place);
  field("signature", value.signature);
  field("summary", value.summary);
  field("meaning", value.meaning);
  field("component", value.component);
  field("evidence", value.evidence);
  field("jobs", value.jobs, "Known only while the node is out");
  field("choices", value.choices, "What a person could order now, with its record against this fault");
  field("other_faults", value.other_faults, "That are open too, and keep it out after this one");
  field("ticket_notice", value.ticket_notice, "The notice of its open ticket");
  field("revision", value.revision, "Changes with the fault, and with every decision about it");
}

template <class Visitor>
void fields(Visitor& field, OpenIncident& value) {
  field("node", value.node);
  field("state", value.state);
  field("since", value.since);
  field("signature", value.signature);
  field("summary", value.summary);
  field("waiting_for", value.waiting_for);
  field("until", value.until);
  field("stuck", value.stuck, "It needs a person, and no approval, ticket or breaker says so");
}

template <class Visitor>
void fields(Visitor& field, Overview& value) {
  field("time", value.time);
  field("mode", value.mode);
  field("layout", value.layout, "Changes when the map may have");
  field("nodes", value.nodes);
  field("gpus", value.gpus);
  field("gpus_available", value.gpus_available);
  field("incidents", value.incidents);
  field("stale", value.stale, "Nodes whose agents are silent");
  field("missing", value.missing, "Nodes with no agent");
  field("blind", value.blind, "Nodes whose kernel log cannot be read");
  field("suspensions", value.suspensions);
}

template <class Visitor>
void fields(Visitor& field, Comparison& value) {
  field("component", value.component);
  field("suite", value.suite);
  field("name", value.name);
  field("value", value.value);
  field("own_first", value.own_first);
  field("peers", value.peers);
  field("peer_median", value.peer_median);
  field("shortfall", value.shortfall);
}

}  // namespace gpumend
