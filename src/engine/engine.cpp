#include "engine/engine.h"

#include "engine/dispatcher.h"
#include "engine/fleet/expected_nodes.h"
#include "engine/node/absence.h"
#include "engine/node/node_view.h"
#include "engine/node/waiting.h"
#include "engine/views/agent_orders.h"
#include "engine/views/fabric_views.h"
#include "engine/views/node_views.h"
#include "engine/views/overview.h"
#include "engine/write_holds.h"

namespace gpumend {

Engine::Engine(const Catalog& catalog, Settings settings, Snapshot snapshot)
    : fleet_(std::make_unique<Fleet>(catalog, std::move(settings), std::move(snapshot))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

tl::expected<Step, Refusal> Engine::step(const Event& event, Time now) {
  Step step;
  // The mutes can be many, so whatever changes them marks the fleet's record as changed itself.
  const auto counters = [&record = fleet_->record] {
    return std::tuple(record.incidents, record.repairs, record.tickets, record.tasks, record.breakers,
                      record.breaker_closed, record.fabric_faults, record.fabric_tests, record.sweeps);
  };
  const auto before = counters();
  Outputs outputs(step, fleet_->record, fleet_->calls, fleet_->follow_ups, now);
  if (Reply reply = dispatch(event, *fleet_, outputs); !reply) return tl::unexpected(std::move(reply.error()));
  guard_writes(*fleet_, step, now);
  fleet_->holds.save_changes(step);
  if (step.fleet || counters() != before) step.fleet.emplace(fleet_->record).mutes = fleet_->holds.mutes();
  return step;
}

std::optional<Time> Engine::next_wake() const {
  const Time wake = std::min({fleet_->wakes().empty() ? Time::max() : fleet_->wakes().begin()->first,
                              fleet_->breakers_wake.value_or(Time::max()),
                              fleet_->expected_nodes.wake.value_or(Time::max()), fleet_->fabric.wake()});
  return wake == Time::max() ? std::nullopt : std::optional(wake);
}

const NodeRecord* Engine::find(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? nullptr : &found->second.record;
}

AgentOrders Engine::orders(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? AgentOrders{fleet_->settings.heartbeat} : orders_for(*fleet_, found->second);
}

bool Engine::expects(const NodeName& node) const { return gpumend::expects(*fleet_, node); }

std::optional<HealthRecord> Engine::health(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  return found->second.health.unpack();
}

std::vector<AgentSummary> Engine::agents(std::string_view after, std::size_t limit, std::optional<Presence> only,
                                         Time now) const {
  return list_agents(*fleet_, NodeName::parse(after).value_or(NodeName()), limit, only, now);
}

std::optional<NodeSummary> Engine::summary(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  return summarize(*fleet_, found->second, now);
}

std::optional<NodeNotice> Engine::notice(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return std::nullopt;
  const Node& known = found->second;
  const NodeSummary summary = summarize(*fleet_, known, now);
  const auto& incident = known.record.incident;
  const Intent next = incident && incident->in<phase::Draining>() ? Intent::keep_acting : Intent::share_repair;
  return NodeNotice{node,
                    known.policy->observes() || known.record.membership.absence == Absence::removed,
                    summary.state,
                    summary.signature,
                    summary.fault,
                    waiting_for(*fleet_, known, now).what,
                    known.record.requests,
                    authorised_action(known.record),
                    incident && blocker(next, *fleet_, known, now)};
}

std::vector<NodeSummary> Engine::summaries(std::string_view after, std::size_t limit, bool with_absent,
                                           Time now) const {
  std::vector<NodeSummary> page;
  for (auto at = fleet_->nodes.upper_bound(NodeName::parse(after).value_or(NodeName()));
       at != fleet_->nodes.end() && page.size() < limit; ++at) {
    if (with_absent || !shown_absence(at->second.record)) page.push_back(summarize(*fleet_, at->second, now));
  }
  return page;
}

FabricSummary Engine::fabric(Time now) const { return summarize_fabric(*fleet_, now); }

std::uint64_t Engine::last_fabric_test() const { return fleet_->record.fabric_tests; }

std::vector<LinkSummary> Engine::links(const LinkQuery& query) const { return list_links(*fleet_, query); }

std::vector<Coverage> Engine::coverage(const std::string& after, std::size_t limit) const {
  return list_coverage(*fleet_, after, limit);
}

std::vector<Mute> Engine::mutes(Time now) const {
  std::vector<Mute> current = fleet_->holds.mutes();
  std::erase_if(current, [&](const Mute& each) { return each.until <= now; });
  return current;
}

std::optional<Explanation> Engine::why(const NodeName& node, Time now) const {
  const auto found = fleet_->nodes.find(node);
  if (found == fleet_->nodes.end()) return explain_switch(*fleet_, node);
  return explain(*fleet_, found->second, now);
}

std::vector<Explanation> Engine::approvals(std::uint64_t after, std::size_t limit, Time now) const {
  return approvals_in(*fleet_, after, limit, now);
}

Overview Engine::overview(Time now) const {
  Overview view = overview_of(*fleet_, now);
  view.suspensions = suspensions(now);
  return view;
}

std::vector<Placement> Engine::places() const { return places_in(*fleet_); }

std::vector<Comparison> Engine::speeds(const NodeName& node) const {
  const auto record = health(node);
  return record ? fleet_->peers.compare(*record) : std::vector<Comparison>();
}

std::vector<Suspension> Engine::suspensions(Time now) const { return fleet_->holds.suspensions(now); }

std::vector<Trust> Engine::trust() const { return fleet_->track_record.all_trust(fleet_->settings.policy.earned); }

const Settings& Engine::settings() const { return fleet_->settings; }

const Policy& Engine::policy_of(const NodeName& node) const {
  const auto found = fleet_->nodes.find(node);
  return found == fleet_->nodes.end() ? fleet_->settings.policy : *found->second.policy;
}

}  // namespace gpumend
