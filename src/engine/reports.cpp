#include "engine/reports.h"

#include <algorithm>

#include "engine/fleet/expected_nodes.h"
#include "engine/node/absence.h"
#include "engine/node/clones.h"
#include "engine/node/visit.h"

namespace gpumend {
namespace {

// As many as an inventory may have. Where nothing lists the nodes, only this bounds what the enrolment token can add.
constexpr std::size_t max_enrolled = 200'000;

bool has_news(const NodeRecord& node, const AgentReport& report) {
  return report.batch || report.health || report.checks || report.job_refused || report.boot != node.log.boot;
}

auto outline_of(const NodeRecord& node) {
  using Outline = std::tuple<std::uint64_t, Stage, std::string>;
  return node.incident ? Outline(node.incident->id, node.incident->stage(), node.incident->fault.signature) : Outline();
}

// Runs a handler for something that the node's agent said, within that agent's limit.
template <class Handler>
Reply as_agent(Fleet& fleet, Node& node, Outputs& out, const Handler& handler) {
  const auto before = outline_of(node.record);
  if (Reply reply = visit(fleet, node, out, handler); !reply) return reply;
  Step& step = out.records();
  const bool changed =
      outline_of(node.record) != before || !step.faults.empty() || !step.repairs.empty() || !step.tickets.empty();
  node.live.limit.trim(step.history, node.record.name, changed, out.now());
  return {};
}

Reply refuse_for_now(const NodeName& node) {
  return refuse(Refusal::Kind::conflict, "the faults of {} come and go too often, so its news must wait a few minutes",
                node.str());
}

}  // namespace

bool has_forgotten(const NodeRecord& node, std::span<const LogMark> acknowledged) {
  return !retired(node) && std::ranges::any_of(acknowledged, [&](const LogMark& mark) {
    if (mark.boot == node.log.boot) return node.log.position < mark.position;
    const auto earlier = std::ranges::find(node.earlier_boots, mark.boot, &LogMark::boot);
    return earlier == node.earlier_boots.end() || earlier->position < mark.position;
  });
}

Reception reception_of(const NodeRecord& node, const std::string& boot, std::span<const LogMark> acknowledged) {
  if (!believes(node, boot)) return Reception::not_believed;
  return has_forgotten(node, acknowledged) ? Reception::forgotten : Reception::taken;
}

Reply take_report(Fleet& fleet, Outputs& out, const event::Report& event) {
  const Time now = out.now();
  const auto found = fleet.nodes.find(event.node);
  if (found == fleet.nodes.end()) return refuse_unknown(event.node);
  Node& node = found->second;
  const NodeMembership& membership = node.record.membership;
  if (membership.absence == Absence::removed) return require_not_gone(node.record);
  const AgentReport& report = event.report;
  const bool news = has_news(node.record, report);
  const bool was_silent = !node.live.agent.heard || now - *node.live.agent.heard >= fleet.settings.silence;
  if (!news && !node.record.incident && !was_silent && !report.progress && report.problem.empty() &&
      is_familiar(node, report) && !membership.absence && !membership.machine_in_doubt) {
    node.live.agent.heard = now;
    node.live.agent.log_problem.clear();
    hear_current_boot(node.live.boots, report, now);
    return {};
  }
  if (news && !node.live.limit.may_change_incident(now)) return refuse_for_now(event.node);
  return as_agent(fleet, node, out, [&](NodeStep& each) { each.take(report); });
}

Reply take_enrolment(Fleet& fleet, Outputs& out, const event::Enrol& event) {
  const Time now = out.now();
  if (!fleet.knows(event.node) && fleet.nodes.size() >= max_enrolled)
    return refuse(Refusal::Kind::conflict, "{} nodes have enrolled, which is the most there can be", max_enrolled);
  if (!fleet.nodes.contains(event.node)) add_node(fleet, event.node, now);
  Node& node = fleet.nodes.at(event.node);
  if (is_known_copy(node.record.identity, event.log_end.boot)) {
    return refuse(Refusal::Kind::conflict,
                  "this machine was running beside the real {0}. If it has taken its place, run 'gpumend reenrol {0}'",
                  event.node.str());
  }
  if (!node.live.limit.may_change_incident(now)) return refuse_for_now(event.node);
  return as_agent(fleet, node, out, [&](NodeStep& each) { return each.enrolment().enrol(event); });
}

void take_refused_enrolment(Fleet& fleet, Outputs& out, const event::EnrolmentRefused& event) {
  const auto found = fleet.nodes.find(event.node);
  if (found == fleet.nodes.end()) return meet_stranger(fleet, out, event.node);
  std::ignore = as_agent(fleet, found->second, out, [&](NodeStep& each) { each.enrolment().note_refusal(event); });
}

Reply take_submission(Fleet& fleet, Outputs& out, const event::Submitted& event) {
  const auto found = fleet.nodes.find(event.node);
  if (found == fleet.nodes.end()) return refuse_unknown(event.node);
  const auto before = outline_of(found->second.record);
  return visit(fleet, found->second, out, [&](NodeStep& each) {
    each.inquiry().take_submission(event);
    // A node is checked at most once an hour, which bounds the entries that follow from a check.
    if (outline_of(found->second.record) == before) fleet.submission_limit.trim(out.records().history, out.now());
  });
}

}  // namespace gpumend
