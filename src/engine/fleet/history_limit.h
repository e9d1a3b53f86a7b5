#pragma once

#include <cstdint>
#include <vector>

#include "model/records.h"

// The history is permanent, so whoever can add to it may add only so much. Entries are left out after the engine has
// decided, so a limit never changes what is done about a fault.
namespace gpumend {

// A token bucket.
class RateLimit {
 public:
  struct Rate {
    std::int64_t at_once = 0;
    Duration then_every{};
  };

  [[nodiscard]] bool has_room(const Rate& rate, Time now) const;
  // Returns whether there was room.
  bool take(const Rate& rate, Time now);
  void shift_times(Duration by) { paid_until_ += by; }

 private:
  Time paid_until_;
};

// What has been left out, and is yet to be mentioned.
class Omissions {
 public:
  void add() { ++count_; }
  // How many to mention now. That is none, for an hour after the last mention.
  [[nodiscard]] std::uint64_t take_due(Time now);
  void shift_times(Duration by) { mentioned_ += by; }

 private:
  std::uint64_t count_ = 0;
  Time mentioned_;
};

// The limit on one node's agent.
class AgentLimit {
 public:
  // Each change of an incident is stored whole. An agent that causes too many must wait, and keeps its news meanwhile.
  [[nodiscard]] bool may_change_incident(Time now) const;

  // Drops those of one event's entries that are over the limit. If the event changed the node's incident, the first few
  // always stay.
  void trim(std::vector<HistoryEntry>& entries, const NodeName& node, bool changed_incident, Time now);

  // The clock was set.
  void shift_times(Duration by);

 private:
  RateLimit routine_;
  RateLimit pages_;
  RateLimit findings_;
  RateLimit changes_;
  Omissions omissions_;
  Time paged_;
};

// The limit on all submitted evidence together, since every user holds the same token.
class SubmissionLimit {
 public:
  // For a submission that started no check of its node.
  void trim(std::vector<HistoryEntry>& entries, Time now);
  void shift_times(Duration by);

 private:
  RateLimit entries_;
  Omissions omissions_;
};

}  // namespace gpumend
