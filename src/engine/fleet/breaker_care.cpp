#include "engine/fleet/breaker_care.h"

#include "base/text.h"

namespace gpumend {
namespace {

std::vector<std::string> open_scopes(const Fleet& fleet) {
  std::vector<std::string> scopes;
  for (const auto& [scope, breaker] : fleet.breakers.open()) scopes.push_back(scope);
  return scopes;
}

// A node that is retired or absent is not being repaired, so no breaker waits for it.
const NodeIncident* incident_of(const Fleet& fleet, const NodeName& name) {
  const NodeRecord& node = fleet.nodes.at(name).record;
  return node.incident && !retired(node) && !node.membership.absence ? &*node.incident : nullptr;
}

bool held_back(const NodeIncident* incident) {
  constexpr std::array stages{Stage::queued, Stage::planning, Stage::held, Stage::draining};
  return incident != nullptr && std::ranges::count(stages, incident->stage()) > 0;
}

bool off_limits(const Fleet& fleet, const Node& node, Time now) {
  const auto& incident = node.record.incident;
  return fleet.is_under(SuspensionKind::exclusion, node, now) ||
         fleet.is_under(SuspensionKind::maintenance, node, now) ||
         (incident && fleet.holds.mute_of(incident->fault.signature, now) != nullptr);
}

// Picks the node for the trial repair. The best is already out of service, under gpumend's own cordon, and idle.
std::optional<NodeName> choose_canary(const Fleet& fleet, const Breaker& breaker, Time now) {
  std::optional<std::pair<std::tuple<bool, bool, bool>, NodeName>> best;
  for (const NodeName& name : breaker.nodes) {
    const Node& node = fleet.nodes.at(name);
    const NodeIncident* incident = incident_of(fleet, name);
    if (!held_back(incident) || off_limits(fleet, node, now)) continue;
    const std::tuple cost(!out_of_service(node.record), incident->cordon.is_foreign(), !node.status().jobs.empty());
    if (!best || cost < best->first) best = {cost, name};
  }
  return best ? std::optional(best->second) : std::nullopt;
}

}  // namespace

HistoryEntry& BreakerCare::log(HistoryKind kind, std::string text, std::string_view actor) {
  HistoryEntry& entry = out_.log(kind, std::move(text), actor);
  entry.topic = Topic::breaker;
  return entry;
}

void BreakerCare::count_fault(const Node& node, std::string_view signature) {
  fleet_.breakers.record(node.record.name, fleet_.failure_domains(node, signature), *node.policy, now_);
}

void BreakerCare::tend(const std::string& scope) {
  const Breaker& breaker = *fleet_.breakers.find(scope);
  if (breaker.page_at && now_ >= *breaker.page_at) {
    log(HistoryKind::page,
        fmt::format("The breaker {0} is open over {1}: {2}. Nothing there is repaired until 'gpumend close {0}'{3}",
                    scope, counted(breaker.nodes.size(), "faulty node"), breaker.cause,
                    breaker.canary_failed ? "" : ", or until it is quiet and one trial repair works"));
    fleet_.breakers.edit(scope).page_at = now_ + fleet_.settings.policy.approval.deadline;
  }
  if (breaker.canary) {
    const NodeIncident* incident = incident_of(fleet_, *breaker.canary);
    const bool stuck = held_back(incident) && off_limits(fleet_, fleet_.nodes.at(*breaker.canary), now_);
    if (incident != nullptr && !incident->in<phase::Rejected>() && !stuck) return;
    fleet_.breakers.edit(scope).canary.reset();  // it ended with no repair, which proves nothing
  }
  if (now_ < breaker.quiet_at) return;
  const auto troubled = [&](const NodeName& name) { return incident_of(fleet_, name) != nullptr; };
  if (std::ranges::none_of(breaker.nodes, troubled)) {
    close(scope, "it is quiet, and all its nodes are back");
    return;
  }
  if (breaker.canary_failed) return;
  if (std::ranges::none_of(breaker.nodes, [&](const NodeName& name) { return held_back(incident_of(fleet_, name)); })) {
    close(scope, "it is quiet, and holds no repair back");
    return;
  }
  const auto canary = choose_canary(fleet_, breaker, now_);
  if (!canary) return;
  fleet_.breakers.edit(scope).canary = canary;
  fleet_.follow_ups.room_appeared = true;
  log(HistoryKind::breaker, fmt::format("{} has been quiet. Trying one repair, on {}", scope, canary->str()));
}

void BreakerCare::tend() {
  fleet_.breakers_wake.reset();
  for (const std::string& scope : open_scopes(fleet_)) tend(scope);
  for (const auto& [scope, breaker] : fleet_.breakers.open()) {
    Time wake = std::min(now_ + fleet_.settings.slowest_poll, breaker.page_at.value_or(Time::max()));
    if (breaker.quiet_at > now_) wake = std::min(wake, breaker.quiet_at);
    fleet_.breakers_wake = std::min(wake, fleet_.breakers_wake.value_or(wake));
  }
}

void BreakerCare::judge_trial(const NodeName& node, bool cured) {
  for (const std::string& scope : open_scopes(fleet_)) {
    const Breaker& breaker = *fleet_.breakers.find(scope);
    if (breaker.canary != node) continue;
    fleet_.breakers.edit(scope).canary.reset();
    if (cured && now_ >= breaker.quiet_at) {
      close(scope, fmt::format("it is quiet, and the trial repair of {} worked", node.str()));
    } else if (!cured) {
      // More trials would in time reboot every node for a cause that no reboot cures.
      fleet_.breakers.edit(scope).canary_failed = true;
      log(HistoryKind::page,
          fmt::format("The trial repair of {0} did not work, so {1} stays open until 'gpumend close {1}'", node.str(),
                      scope));
    }
  }
}

Reply BreakerCare::close_by_hand(const event::CloseBreaker& event) {
  for (const auto& [scope, breaker] : fleet_.breakers.open()) {
    if (scope != event.breaker && std::to_string(breaker.id) != event.breaker) continue;
    close(std::string(scope), "by hand" + because(event.by));
    save_changes(event.by.actor);
    return {};
  }
  return refuse(Refusal::Kind::conflict, "no breaker {} is open; 'gpumend breakers' lists them",
                printable(event.breaker, 100));
}

void BreakerCare::close(const std::string& scope, std::string outcome) {
  for (const NodeName& name : fleet_.breakers.find(scope)->nodes) {
    Node& node = fleet_.nodes.at(name);
    node.live.scheduler.read_at(now_);
    fleet_.set_wake(node, now_);
  }
  fleet_.breakers.close(scope, std::move(outcome), now_);
  fleet_.record.breaker_closed = now_;
  fleet_.fabric.wake_waiting_links();
}

void BreakerCare::save_changes(std::string_view actor) {
  for (Breaker& breaker : fleet_.breakers.take_changes()) {
    if (breaker.state == BreakerState::closed) {
      log(HistoryKind::breaker, fmt::format("Closed {}: {}", breaker.scope, breaker.outcome), actor);
      fleet_.follow_ups.room_appeared = true;
    } else if (breaker.id > fleet_.record.breakers) {
      // This entry is not sent to anyone, because the page that follows says more.
      log(HistoryKind::breaker, fmt::format("Opened {}: {}", breaker.scope, breaker.cause)).topic = Topic::page;
      fleet_.breakers_wake = now_;
    }
    out_.records().breakers.push_back(std::move(breaker));
  }
  fleet_.record.breakers = fleet_.breakers.last_id();
}

}  // namespace gpumend
