#pragma once

#include "engine/fleet/fleet.h"

namespace gpumend {

// A breaker's life: the faults that open it, its pages, its trial repair and its closing.
class BreakerCare {
 public:
  BreakerCare(Fleet& fleet, Outputs& outputs) : fleet_(fleet), out_(outputs), now_(outputs.now()) {}

  // A fault that needs a repair has begun on the node.
  void count_fault(const Node& node, std::string_view signature);
  // Pages for breakers whose burst has settled, and picks a trial repair for those that have been quiet.
  void tend();
  // A repair of the node has ended. If it was a breaker's trial repair, that decides the breaker.
  void judge_trial(const NodeName& node, bool cured);
  [[nodiscard]] Reply close_by_hand(const event::CloseBreaker& event);
  // Puts what has happened to breakers into the step and the history.
  void save_changes(std::string_view actor = self);

 private:
  void tend(const std::string& scope);
  void close(const std::string& scope, std::string outcome);
  HistoryEntry& log(HistoryKind kind, std::string text, std::string_view actor = self);

  Fleet& fleet_;
  Outputs& out_;
  Time now_;
};

}  // namespace gpumend
