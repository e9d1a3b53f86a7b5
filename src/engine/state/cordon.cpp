#include "engine/state/cordon.h"

#include <utility>

namespace gpumend {

Cordon Cordon::taken_back(const NodeStatus& status) {
  Cordon cordon(status.reason);
  cordon.owner_ = CordonOwner::ours;
  cordon.written_ = true;
  cordon.expected_ = true;
  cordon.registration_ = status.registration;
  return cordon;
}

void Cordon::take_over() {
  owner_ = CordonOwner::none;
  written_ = false;
}

bool Cordon::see(const NodeStatus& status, const std::string& signature) {
  // Some schedulers keep no reason. There, having written the cordon is the only proof that it is ours.
  const bool ours = !status.scheduled || status.reason == reason_ || (status.reason.empty() && written_);
  const bool changed = ours ? !is_ours() : !is_foreign() || foreign_reason_ != status.reason;
  owner_ = ours ? CordonOwner::ours : CordonOwner::foreign;
  foreign_reason_ = ours ? "" : status.reason;
  expected_ = ours;
  written_ = written_ && ours;
  registration_ = status.registration;
  held_for_ = signature;
  return changed;
}

bool Cordon::lost_by_registering(const NodeStatus& status) const {
  return expected_ && registration_ != status.registration;
}

Cordon::Absence Cordon::see_none() {
  if (expected_) return Absence::lifted_by_a_person;
  if (std::exchange(written_, false) && !in_place()) return Absence::write_had_no_effect;
  owner_ = CordonOwner::none;
  return Absence::must_be_written;
}

}  // namespace gpumend
