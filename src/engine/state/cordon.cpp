#include "engine/state/cordon.h"

#include <utility>

#include "engine/cordon_reason.h"

namespace gpumend {

Cordon Cordon::taken_back(const NodeStatus& status) {
  Cordon cordon(status.reason);
  cordon.owner_ = CordonOwner::ours;
  cordon.written_ = true;
  cordon.expected_ = true;
  cordon.registration_ = status.registration;
  return cordon;
}

bool Cordon::has_reason(const std::string& reason) const {
  if (reason == reason_) return true;
  const std::optional<CordonReason> given = CordonReason::parse(reason);
  const std::optional<CordonReason> own = CordonReason::parse(reason_);
  return given && own && given->incident == own->incident;
}

std::string Cordon::describe_holder() const {
  if (!schedulers_own_) return fmt::format("someone else cordoned the node ('{}')", foreign_reason_);
  if (foreign_reason_.empty()) return "the scheduler does not show whose cordon the node is under";
  return fmt::format("the scheduler cordoned the node by itself ('{}'), perhaps over a person's cordon",
                     foreign_reason_);
}

void Cordon::take_over() {
  owner_ = CordonOwner::none;
  written_ = false;
}

bool Cordon::see(const NodeStatus& status, const std::string& signature) {
  // Some schedulers keep no reason. There, having written the cordon is the only proof that it is ours.
  const bool without_reason = status.reason.empty() && written_;
  const bool written_over = status.reason_edit == ReasonEdit::replaced && (is_ours() || written_);
  const bool named = has_reason(status.reason);
  const bool ours = !status.scheduled || named || without_reason || written_over;
  if (named) reason_ = status.reason;
  // Nobody can read the fault that the old reason named any more, so whoever lifts the cordon does not overrule that.
  if (const auto old = CordonReason::parse(reason_); written_over && old && old->signature != signature)
    reason_ = CordonReason{signature, std::nullopt, old->incident}.str();
  const std::string shown = status.hides_cordon ? foreign_reason_ : status.reason;
  const bool changed = ours ? !is_ours() : !is_foreign() || foreign_reason_ != shown;
  schedulers_own_ = !ours && status.reason_edit == ReasonEdit::replaced && (!is_foreign() || schedulers_own_);
  owner_ = ours ? CordonOwner::ours : CordonOwner::foreign;
  foreign_reason_ = ours ? "" : shown;
  written_unseen_ = written_unseen_ && status.hides_cordon;
  expected_ = ours;
  written_ = written_ && ours;
  registration_ = status.registration;
  held_for_ = signature;
  return changed;
}

std::string Cordon::explain_loss(const NodeStatus& status) const {
  if (!expected_) return "";
  if (registration_ != status.registration)
    return "The node has registered anew with the scheduler, and so has lost its cordon";
  if (status.lifts_cordons.empty()) return "";
  return fmt::format("The cordon is gone, and {} may have lifted it", status.lifts_cordons);
}

Cordon::Absence Cordon::see_none() {
  written_unseen_ = false;
  if (expected_) return Absence::lifted_by_a_person;
  if (std::exchange(written_, false) && !in_place()) return Absence::write_had_no_effect;
  owner_ = CordonOwner::none;
  return Absence::must_be_written;
}

}  // namespace gpumend
