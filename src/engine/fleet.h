#pragma once

#include <map>
#include <set>

#include "catalog/catalog.h"
#include "engine/settings.h"
#include "engine/state.h"

// Internal to the engine.
namespace gpumend {

// A scheduler call under way.
struct Call {
  enum class Kind : std::uint8_t { glance, look, cordon, evict, uncordon };
  std::uint64_t id = 0;
  Kind kind = Kind::look;
  Time expires;
  bool stale = false;  // the incident has moved on since it was made
};

// What is known of a node only in this run, and is learnt again after a restart.
struct Live {
  std::optional<Time> heard;
  std::string log_problem;
  std::optional<Call> call;
  Time next_look;
  std::string scheduler_error;
  Time next_eviction;
  NodeStatus status;     // at the last look
  bool acting = false;   // an Act of this run has yet to answer
  bool in_slot = false;  // counts against `concurrent_repairs`
  std::optional<Time> wake;
};

struct Node {
  NodeRecord record;
  Live live;
};

// A stage that waits for a machine, not a person, pages after this long.
constexpr Duration stall_limit = 10min;

[[nodiscard]] bool out_of_service(const NodeRecord& node);

// Every node, and the indexes that answer questions about all of them without visiting each.
class Fleet {
 public:
  Fleet(const Catalog& known_faults, Settings given, Snapshot snapshot);

  // Brings the indexes up to date with a node that was `before` when they last saw it.
  void reindex(const NodeRecord& before, Node& node, Time now);
  void set_wake(Node& node, std::optional<Time> wake);

  [[nodiscard]] const Mute* mute(std::string_view signature, Time now) const;
  // Why one more node may not leave service, if it may not.
  [[nodiscard]] std::optional<std::string> out_of_service_limit() const;
  // Why one more repair may not start, if it may not.
  [[nodiscard]] std::optional<std::string> repair_limit() const;

  const Catalog* catalog;
  Settings settings;
  FleetRecord record;
  std::map<NodeName, Node> nodes;
  Time started;
  std::uint64_t calls = 0;

  std::set<std::pair<Time, NodeName>> wakes;
  std::map<std::uint64_t, NodeName> queued;  // by incident, so the oldest is first
  std::map<std::uint64_t, NodeName> open_repairs;
  std::map<std::uint64_t, NodeName> open_tickets;

 private:
  void index(const NodeRecord& node);
  void unindex(const NodeRecord& node);

  std::size_t out_ = 0;
  std::size_t in_slots_ = 0;
};

}  // namespace gpumend
