#include "engine/node/boots.h"

namespace gpumend {
namespace {

constexpr std::size_t boots_remembered = 8;

}  // namespace

std::uint64_t& Boots::position_in(const std::string& any_boot) {
  if (any_boot == boot()) return position_.position;
  const auto known = std::ranges::find(earlier_boots_, any_boot, &LogMark::boot);
  if (known != earlier_boots_.end()) return known->position;
  // A whole boot came and went while the controller was away.
  if (earlier_boots_.size() > boots_remembered) earlier_boots_.erase(earlier_boots_.begin());
  return earlier_boots_.emplace_back(LogMark{any_boot, 0}).position;
}

void Boots::begin(const std::string& new_boot) {
  const auto known = std::ranges::find(earlier_boots_, new_boot, &LogMark::boot);
  const std::uint64_t reported = known == earlier_boots_.end() ? 0 : known->position;
  if (known != earlier_boots_.end()) earlier_boots_.erase(known);
  earlier_boots_.push_back(position_);
  if (earlier_boots_.size() > boots_remembered) earlier_boots_.erase(earlier_boots_.begin());
  position_ = {new_boot, reported};

  signals_.clear();
  signals_.forget_muted();
  conditions_.clear();
  health_sequence_ = 0;
  agent_.booted = now_;
  awaits_gpu_list_ = true;
  old_faults_.drop_those_that_a_restart_may_cure();
  log_.forget_all();
  faults_.treat_by_restart();
  log_.write(HistoryKind::boot, fmt::format("Started boot {}", new_boot), by_agent);
  idle_tests_.end();
  case_.forget_override();
  if (!has_incident()) return;

  requests_.serve(Action::reboot, false);
  case_.edit().cordon.stop_expecting();
  if (!incident().out_of_service()) {
    restarted_while_in_service();
  } else if (before_acting()) {
    restarted_before_acting();
  } else if (incident().validation() != nullptr) {
    restarted_while_validating();
  }
}

void Boots::restarted_while_in_service() {
  if (incident().burn_in) {  // which still takes the node out
    if (incident().repair && open_repair().action != Action::validate)
      case_.end_repair(RepairState::cancelled, "the node restarted before it was issued");
    return;
  }
  const Diagnosis& fault = incident().fault;
  const bool was_confirmed = !record_.faults.empty();
  if (was_confirmed) {
    case_.end_repair(RepairState::cancelled, "the node restarted before it was issued");
    case_.edit().fault.job_lost = false;  // the restart has ended that job
    log_.write(HistoryKind::diagnosis,
               next_fault(record_.faults)->stands()
                   ? "The node restarted while still in service, which cannot have cured its fault"
                   : "The node restarted while still in service. It will be validated when its turn comes");
  } else if (fault.evidence.empty() || fault.action() < Action::migrate) {
    log_.write(HistoryKind::diagnosis, "The node restarted while still in service, which settles the matter");
    case_.close();
  }
  requests_.raise();
  triage_.review(was_confirmed);
}

void Boots::restarted_before_acting() {
  const OpenFault* fault = faults_.current();
  if (fault == nullptr || !fault->stands()) {
    case_.end_repair(RepairState::cancelled, "the node restarted before it was issued");
    return workflow_.begin_validation("Something else restarted the node");
  }
  log_.write(HistoryKind::diagnosis, "Something else restarted the node, which cannot have cured its fault");
  if (!incident().repair || open_repair().action >= fault->needs) return;
  case_.end_repair(RepairState::cancelled, "the node restarted before it was issued");
  case_.move_to(phase::Planning{});
}

void Boots::restarted_while_validating() {
  if (in<phase::Validating>() && case_.validation().task && case_.validation().step > 0) {
    workflow_.fail_validation("the node restarted while it was tested under load");
  } else if (incident().rests_on_validation()) {
    workflow_.begin_validation("The node restarted again");
  }
}

void Boots::returned(bool read_again) {
  // Its signals were dropped when it was thought to have ended. This makes its agent state them again.
  if (read_again) position_.position = 0;
  if (faults_.undo_restart(boot()) && in<phase::Validating, phase::Releasing>() && !incident().forced())
    workflow_.fail_validation("the boot in which the fault was logged is still running");
}

}  // namespace gpumend
