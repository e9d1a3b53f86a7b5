#include "engine/node/old_faults.h"

namespace gpumend {

bool OldFaults::bring_next_forward() {
  if (!first_ && !later_.empty()) {
    first_ = later_.front();
    later_.erase(later_.begin());
  }
  return first_.has_value();
}

Diagnosis OldFaults::take() {
  Diagnosis fault = std::move(*first_);
  first_.reset();
  return fault;
}

void OldFaults::drop_if_it_is(const Diagnosis& live_fault) {
  if (first_ && recurs(live_fault, first_->signature, first_->component)) first_.reset();
}

void OldFaults::drop_those_that_a_restart_may_cure() {
  const auto may_be_cured = [](const Diagnosis& fault) { return fault.action() < Action::migrate; };
  if (first_ && may_be_cured(*first_)) first_.reset();
  std::erase_if(later_, may_be_cured);
}

void OldFaults::clear() {
  first_.reset();
  later_.clear();
}

}  // namespace gpumend
