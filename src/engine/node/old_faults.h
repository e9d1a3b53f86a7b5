#pragma once

#include "engine/state/node_record.h"

namespace gpumend {

// Faults that were logged before the node enrolled. Each may be long cured, so they wait here to be confirmed, one at a
// time.
class OldFaults {
 public:
  explicit OldFaults(NodeRecord& node) : first_(node.old_fault), later_(node.later_old_faults) {}

  [[nodiscard]] bool has_room() const { return later_.size() < most; }
  void add(Diagnosis fault) { later_.push_back(std::move(fault)); }
  // For one whose inquiry has had to give way. It is the next to be taken.
  void put_back(const Diagnosis& fault) { first_ = fault; }

  // Returns whether there is one to take.
  bool bring_next_forward();
  [[nodiscard]] Diagnosis take();

  // The fault has shown again, so there is nothing left to confirm.
  void drop_if_it_is(const Diagnosis& live_fault);
  void drop_those_that_a_restart_may_cure();
  void clear();

 private:
  static constexpr std::size_t most = 16;

  Boxed<Diagnosis>& first_;
  std::vector<Diagnosis>& later_;
};

}  // namespace gpumend
