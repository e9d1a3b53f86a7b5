#pragma once

#include <map>
#include <set>

#include "engine/refusal.h"
#include "engine/state.h"
#include "policy/policy.h"

namespace gpumend {

// The actor of whatever no person decided.
constexpr std::string_view self = "gpumend";

// ": REASON", if the person gave one.
[[nodiscard]] std::string because(const event::Actor& by);

// Work on other nodes that one node's step has made necessary. The engine does it at the end of the step.
struct FollowUps {
  std::map<NodeName, NodeName> neighbours_to_cordon;  // each with the node whose repair turns its host off
  std::set<NodeName> quarantines_to_review;           // nodes that left a ticket on a host whose use has changed
  bool room_appeared = false;                         // so a queued node may now leave service
};

// Whether gpumend may change the thing that an effect is for. In the mode observe it may not.
enum class Access : bool { read_only, read_write };

[[nodiscard]] inline Access access_under(const Policy& policy) {
  return policy.observes() ? Access::read_only : Access::read_write;
}
// For a command that would change something.
[[nodiscard]] Reply require_write_access(const Policy& policy);

// Collects everything that one step produces: history, pages, records to store, and effects.
class Outputs {
 public:
  // `counters` and `calls` hold the last ids that were given.
  Outputs(Step& step, FleetRecord& counters, std::uint64_t& calls, FollowUps& follow_ups, Time now)
      : step_(step), counters_(counters), calls_(calls), follow_ups_(follow_ups), now_(now) {}

  [[nodiscard]] Time now() const { return now_; }

  // The entry concerns the whole fleet, until the caller gives it a node. The reference lasts until the next entry.
  HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor = self);
  HistoryEntry& page(std::string text) { return log(HistoryKind::page, std::move(text)); }

  // The last line of defence of the mode observe: a write that is asked for without access is dropped, and a person is
  // paged. Reads and messages always go out.
  void request(Effect effect, Access access);

  void save(const Repair& repair) { step_.repairs.push_back(repair); }
  void save(const Ticket& ticket) { step_.tickets.push_back(ticket); }
  // For a change that no ticket tracker is told of.
  void save_quietly(const Ticket& ticket) { step_.judged_tickets.push_back(ticket); }
  // For the other records that are stored.
  [[nodiscard]] Step& records() { return step_; }

  // As in `new_id(&FleetRecord::repairs)`.
  [[nodiscard]] std::uint64_t new_id(std::uint64_t FleetRecord::* counter) { return ++(counters_.*counter); }
  // Makes sure that this id, which was found in use, is never given.
  void skip_id(std::uint64_t FleetRecord::* counter, std::uint64_t id);
  // Names a call to the outside, so that its answer can be recognised.
  [[nodiscard]] std::uint64_t new_call() { return ++calls_; }

  [[nodiscard]] FollowUps& follow_ups() { return follow_ups_; }

 private:
  Step& step_;
  FleetRecord& counters_;
  std::uint64_t& calls_;
  FollowUps& follow_ups_;
  Time now_;
};

// Makes the entry the announcement of this ticket, which trackers and people who follow tickets are sent.
void announces_ticket(HistoryEntry& entry, const Ticket& ticket);

}  // namespace gpumend
