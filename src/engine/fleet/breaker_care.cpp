#include "engine/fleet/breaker_care.h"

#include "engine/node/node_step.h"

namespace gpumend {
namespace {

void log(Step& step, HistoryKind kind, std::string text, Time now, std::string_view actor = self) {
  step.history.push_back(
      {.time = now, .kind = kind, .actor = std::string(actor), .text = std::move(text), .topic = Topic::breaker});
}

std::vector<std::string> open_scopes(const Fleet& fleet) {
  std::vector<std::string> scopes;
  for (const auto& [scope, breaker] : fleet.breakers.open()) scopes.push_back(scope);
  return scopes;
}

// A retired node will never be repaired, so no breaker waits for it.
const Incident* incident_of(const Fleet& fleet, const NodeName& name) {
  const NodeRecord& node = fleet.nodes.at(name).record;
  return node.incident && !retired(node) ? &*node.incident : nullptr;
}

bool held_back(const Incident* incident) {
  constexpr std::array stages{Stage::queued, Stage::planning, Stage::held, Stage::draining};
  return incident != nullptr && std::ranges::count(stages, incident->stage) > 0;
}

bool off_limits(const Fleet& fleet, const Node& node, Time now) {
  const auto& incident = node.record.incident;
  return suspension(fleet, node, SuspensionKind::exclusion, now) != nullptr ||
         suspension(fleet, node, SuspensionKind::maintenance, now) != nullptr ||
         (incident && fleet.mute(incident->fault.signature, now) != nullptr);
}

// The one that can be repaired soonest, and at the least cost: out already, under our own cordon, and idle.
std::optional<NodeName> choose_canary(const Fleet& fleet, const Breaker& breaker, Time now) {
  std::optional<std::pair<std::tuple<bool, bool, bool>, NodeName>> best;
  for (const NodeName& name : breaker.nodes) {
    const Node& node = fleet.nodes.at(name);
    const Incident* incident = incident_of(fleet, name);
    if (!held_back(incident) || off_limits(fleet, node, now)) continue;
    const std::tuple cost(!out_of_service(node.record), incident->cordon.hold == CordonOwner::foreign,
                          !node.live.status.jobs.empty());
    if (!best || cost < best->first) best = {cost, name};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

void tend(Fleet& fleet, Step& step, const std::string& scope, Time now) {
  const Breaker& breaker = *fleet.breakers.find(scope);
  if (breaker.page_at && now >= *breaker.page_at) {
    log(step, HistoryKind::page,
        fmt::format("The breaker {0} is open over {1}: {2}. Nothing there is repaired until 'gpumend close {0}'{3}",
                    scope, counted(breaker.nodes.size(), "faulty node"), breaker.cause,
                    breaker.canary_failed ? "" : ", or until it is quiet and one trial repair works"),
        now);
    fleet.breakers.edit(scope).page_at = now + fleet.settings.policy.approval.deadline;
  }
  if (breaker.canary) {
    const Incident* incident = incident_of(fleet, *breaker.canary);
    const bool stuck = held_back(incident) && off_limits(fleet, fleet.nodes.at(*breaker.canary), now);
    if (incident != nullptr && incident->stage != Stage::parked && !stuck) return;
    fleet.breakers.edit(scope).canary.reset();  // it ended with no repair, which proves nothing
  }
  if (now < breaker.quiet_at) return;
  const auto troubled = [&](const NodeName& name) { return incident_of(fleet, name) != nullptr; };
  if (std::ranges::none_of(breaker.nodes, troubled)) {
    close_breaker(fleet, scope, "it is quiet, and all its nodes are back", now);
    return;
  }
  if (breaker.canary_failed) return;
  if (std::ranges::none_of(breaker.nodes, [&](const NodeName& name) { return held_back(incident_of(fleet, name)); })) {
    close_breaker(fleet, scope, "it is quiet, and holds no repair back", now);
    return;
  }
  const auto canary = choose_canary(fleet, breaker, now);
  if (!canary) return;
  fleet.breakers.edit(scope).canary = canary;
  fleet.room_appeared = true;
  log(step, HistoryKind::breaker, fmt::format("{} has been quiet. Trying one repair, on {}", scope, canary->str()),
      now);
}

}  // namespace

void tend_breakers(Fleet& fleet, Step& step, Time now) {
  fleet.breakers_wake.reset();
  for (const std::string& scope : open_scopes(fleet)) tend(fleet, step, scope, now);
  for (const auto& [scope, breaker] : fleet.breakers.open()) {
    Time wake = std::min(now + fleet.settings.slowest_poll, breaker.page_at.value_or(Time::max()));
    if (breaker.quiet_at > now) wake = std::min(wake, breaker.quiet_at);
    fleet.breakers_wake = std::min(wake, fleet.breakers_wake.value_or(wake));
  }
}

void judge_canary(Fleet& fleet, Step& step, const NodeName& node, bool cured, Time now) {
  for (const std::string& scope : open_scopes(fleet)) {
    const Breaker& breaker = *fleet.breakers.find(scope);
    if (breaker.canary != node) continue;
    fleet.breakers.edit(scope).canary.reset();
    if (cured && now >= breaker.quiet_at) {
      close_breaker(fleet, scope, fmt::format("it is quiet, and the trial repair of {} worked", node.str()), now);
    } else if (!cured) {
      // More trials would in time reboot every node for a cause that no reboot cures.
      fleet.breakers.edit(scope).canary_failed = true;
      log(step, HistoryKind::page,
          fmt::format("The trial repair of {0} did not work, so {1} stays open until 'gpumend close {1}'", node.str(),
                      scope),
          now);
    }
  }
}

void close_breaker(Fleet& fleet, const std::string& scope, std::string outcome, Time now) {
  for (const NodeName& name : fleet.breakers.find(scope)->nodes) {
    Node& node = fleet.nodes.at(name);
    node.live.next_look = now;
    fleet.set_wake(node, now);
  }
  fleet.breakers.close(scope, std::move(outcome), now);
  fleet.record.breaker_closed = now;
}

void record_breakers(Fleet& fleet, Step& step, std::string_view actor, Time now) {
  for (Breaker& breaker : fleet.breakers.take_changes()) {
    if (breaker.state == BreakerState::closed) {
      log(step, HistoryKind::breaker, fmt::format("Closed {}: {}", breaker.scope, breaker.outcome), now, actor);
      fleet.room_appeared = true;
    } else if (breaker.id > fleet.record.breakers) {
      log(step, HistoryKind::breaker, fmt::format("Opened {}: {}", breaker.scope, breaker.cause), now);
      step.history.back().topic = Topic::page;  // its page follows, and says more
      fleet.breakers_wake = now;
    }
    step.breakers.push_back(std::move(breaker));
  }
  fleet.record.breakers = fleet.breakers.last_id();
}

}  // namespace gpumend
