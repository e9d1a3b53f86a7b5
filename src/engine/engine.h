#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "catalog/catalog.h"
#include "engine/event.h"
#include "engine/refusal.h"
#include "engine/settings.h"
#include "engine/state.h"
#include "engine/writes.h"
#include "model/views.h"

namespace gpumend {

class Fleet;

// Makes every decision about the fleet. It is deterministic and does no I/O: the same snapshot, events and times give
// the same steps. An event costs time in proportion to the nodes that it touches. Not thread-safe.
class Engine {
 public:
  // `catalog` must outlive the engine.
  Engine(const Catalog& catalog, Settings settings, Snapshot snapshot);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  [[nodiscard]] tl::expected<Step, Refusal> step(const Event& event, Time now);

  // Why a write that an earlier step asked for must no longer go out. Ask just before sending it; see writes.h.
  [[nodiscard]] std::optional<Objection> objection_to(const Effect& write, Time now) const;

  // When to send the next event::Tick.
  [[nodiscard]] std::optional<Time> next_wake() const;

  [[nodiscard]] const NodeRecord* find(const NodeName& node) const;
  // Whether the node may enrol. It may if the inventory or the scheduler has it, or if neither lists any node.
  [[nodiscard]] bool expects(const NodeName& node) const;
  [[nodiscard]] AgentOrders orders(const NodeName& node) const;
  [[nodiscard]] std::optional<NodeSummary> summary(const NodeName& node, Time now) const;
  [[nodiscard]] std::optional<NodeNotice> notice(const NodeName& node, Time now) const;
  // In the order of their names. Nodes that are powered down or gone are left out unless `with_absent` is set.
  [[nodiscard]] std::vector<NodeSummary> summaries(std::string_view after, std::size_t limit, bool with_absent,
                                                   Time now) const;
  // The name may also be a switch's.
  [[nodiscard]] std::optional<Explanation> why(const NodeName& node, Time now) const;
  // One for each repair that waits for an answer, by the repairs' ids.
  [[nodiscard]] std::vector<Explanation> approvals(std::uint64_t after, std::size_t limit, Time now) const;
  // These two cost time in proportion to the fleet.
  [[nodiscard]] Overview overview(Time now) const;
  [[nodiscard]] std::vector<Placement> places() const;
  [[nodiscard]] std::vector<Comparison> speeds(const NodeName& node) const;
  [[nodiscard]] std::optional<HealthRecord> health(const NodeName& node) const;
  [[nodiscard]] std::vector<AgentSummary> agents(std::string_view after, std::size_t limit,
                                                 std::optional<Presence> only, Time now) const;
  [[nodiscard]] FabricSummary fabric(Time now) const;
  [[nodiscard]] std::uint64_t last_fabric_test() const;
  [[nodiscard]] std::vector<LinkSummary> links(const LinkQuery& query) const;
  [[nodiscard]] std::vector<Coverage> coverage(const std::string& after, std::size_t limit) const;
  [[nodiscard]] std::vector<Mute> mutes(Time now) const;
  // Those in force, and those to come.
  [[nodiscard]] std::vector<Suspension> suspensions(Time now) const;
  [[nodiscard]] std::vector<Trust> trust() const;
  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] const Policy& policy_of(const NodeName& node) const;

 private:
  std::unique_ptr<Fleet> fleet_;
};

}  // namespace gpumend
