#pragma once

#include "codec/health_fields.h"
#include "model/fabric.h"

// The JSON keys of the fabric's records, and of what `gpumend-probe sweep` prints. They are in the API and in stored
// data, so rename none.
namespace gpumend {

template <class Visitor>
void fields(Visitor& field, Port& value) {
  field("device", value.device);
  field("name", value.name);
  field("guid", value.guid);
  field("lid", value.lid);
}

template <class Visitor>
void fields(Visitor& field, Link& value) {
  field("near", value.near);
  field("far", value.far);
  field("to_host", value.to_host);
  field("node", value.node);
  field("source", value.source);
  field("state", value.state);
  field("gbits", value.gbits);
  field("best_gbits", value.best_gbits);
}

template <class Visitor>
void fields(Visitor& field, Payload& value) {
  field.required("collective", value.collective);
  field.required("bytes", value.bytes);
  field("p50_us", value.p50_us);
  field("p95_us", value.p95_us);
  field("algorithm_gbytes", value.algorithm_gbytes);
  field.required("bus_gbytes", value.bus_gbytes);
}

template <class Visitor>
void fields(Visitor& field, RailPort& value) {
  field("host", value.host);
  field("adapter", value.adapter);
  field("interface", value.interface);
  field("guid", value.guid);
}

template <class Visitor>
void fields(Visitor& field, Rail& value) {
  field("ports", value.ports);
  field.required("bus_gbytes", value.bus_gbytes);
}

template <class Visitor>
void fields(Visitor& field, SweepResult& value) {
  field.required("outcome", value.outcome);
  field("detail", value.detail);
  field("library", value.library);
  field("model", value.model);
  field("ranks", value.ranks);
  field("payloads", value.payloads);
  field("rails", value.rails);
}

template <class Visitor>
void fields(Visitor& field, SweepRecord& value) {
  static constexpr auto verdicts = words("pass", "fail", "unknown");
  field.required("id", value.id);
  field("test", value.test);
  field("round", value.round);
  field("time", value.time);
  field("nodes", value.nodes);
  field("verdict", value.verdict, {"", verdicts});
  field("why", value.why);
  field("result", value.result);
}

template <class Visitor>
void fields(Visitor& field, Finding& value) {
  field("candidates", value.candidates);
  field("node", value.node);
  field("links", value.links);
  field("switches", value.switches);
  field("within_node", value.within_node);
  field("intermittent", value.intermittent);
  field("outcome", value.outcome);
  field("confidence", value.confidence);
  field("evidence", value.evidence);
}

template <class Visitor>
void fields(Visitor& field, FabricTest& value) {
  field.required("id", value.id);
  field.required("state", value.state);
  field("reason", value.reason);
  field("nodes", value.nodes);
  field("rounds", value.rounds);
  field("sweeps", value.sweeps);
  field("created", value.created);
  field("ended", value.ended);
  field("outcome", value.outcome);
  field("findings", value.findings);
  field("doubts", value.doubts);
  field("untested", value.untested);
}

template <class Visitor>
void fields(Visitor& field, FabricFault& value) {
  field.required("id", value.id);
  field.required("state", value.state);
  field("stage", value.stage);
  field("signature", value.signature);
  field.required("switch", value.device);
  field("link", value.link);
  field("switches", value.switches);
  field("links", value.links);
  field("swept", value.swept);
  field("summary", value.summary);
  field("evidence", value.evidence);
  field("opened", value.opened);
  field("since", value.since);
  field("waiting_for", value.waiting_for);
  field("tried", value.tried);
  field("port", value.port);
  field("left_up", value.left_up);
  field("disabled", value.disabled);
  field("sound_since", value.sound_since);
  field("remind_at", value.remind_at);
  field("last_failure", value.last_failure);
  field("dismissed", value.dismissed);
  field("release_requested", value.release_requested);
  field("repair", value.repair);
  field("ticket", value.ticket);
  field("closed", value.closed);
  field("outcome", value.outcome);
}

template <class Visitor>
void fields(Visitor& field, Coverage& value) {
  field.required("name", value.name);
  field("tested", value.tested);
  field("passed", value.passed);
}

template <class Visitor>
void fields(Visitor& field, LinkSummary& value) {
  field("id", value.id);
  fields(field, value.link);
  field("trouble", value.trouble);
  field("counters", value.counters);
  field("tested", value.tested);
}

template <class Visitor>
void fields(Visitor& field, FabricSummary& value) {
  field("surveyed", value.surveyed);
  field("switches", value.switches);
  field("links", value.links);
  field("troubled_links", value.troubled_links);
  field("open_faults", value.open_faults);
  field("nodes", value.nodes);
  field("nodes_covered", value.nodes_covered);
  field("uplinks", value.uplinks);
  field("uplinks_covered", value.uplinks_covered);
  field("running_test", value.running_test);
  field("problems", value.problems);
}

}  // namespace gpumend
