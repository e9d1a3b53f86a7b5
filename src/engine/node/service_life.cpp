#include "engine/node/service_life.h"

namespace gpumend {
namespace {

constexpr std::size_t former_machines_remembered = 4;

}  // namespace

void ServiceLife::burn_in(const event::Actor& by) {
  if (has_incident() && incident().burn_in && health().burn_in.value_or(TestRun()).state == TestState::running) return;
  log_.write(HistoryKind::validation, "Declared new: it takes no job until it passes its burn-in" + because(by),
             by.actor);
  health_.edit().burn_in = TestRun{.suite = policy_.burn_in.suite, .started = now_};
  if (in<phase::Confirming>()) case_.close();
  const bool was_retired = in<phase::Retired>();
  if (has_incident() && !was_retired) {  // its repair goes on, and the burn-in takes the place of validation
    case_.edit().burn_in = true;
    if (in<phase::Queued>()) admission_.take_out();
    if (in<phase::Validating, phase::Releasing>()) {
      workflow_.begin_validation("Its burn-in begins");
    }
    return;
  }

  const Diagnosis fault = burn_in_fault();
  if (was_retired) {  // the name now stands for another machine, under the same cordon
    forget_findings();
    attempts_.forget_all();
    parts_.expect_other_parts();
    case_.edit().may_enrol = true;
    case_.adopt(fault);
    case_.edit().opened = now_;
    case_.edit().cordon.stop_expecting();
  } else {
    case_.open(fault, phase::Queued{});
  }
  case_.edit().burn_in = true;
  workflow_.propose(Action::validate);
  case_.repair().approved_by = by.actor;
  case_.repair().state = RepairState::waiting;
  case_.save_repair();
  if (was_retired) return case_.move_to(phase::Planning{});
  admission_.take_out();
}

void ServiceLife::forget_machine() {
  const std::string why = "a new machine has taken the node's name";
  if (!record_.identity.machine.empty() && !record_.faults.empty()) {
    if (has_incident() && incident().waits_for_technician()) faults_.leave_current_to_technician();
    if (former_machines_.size() >= former_machines_remembered) former_machines_.erase(former_machines_.begin());
    former_machines_.push_back({record_.identity.machine, record_.faults, record_.attempts});
  }
  forget_findings();
  faults_.forget_all();
  attempts_.forget_all();
  old_faults_.clear();
  requests_.end_all(RequestState::dismissed, why);
  if (has_incident()) {
    case_.end_repair(RepairState::cancelled, why);
    if (incident().ticket) hosts_left_.leave_ticket_with_host();
    case_.withdraw_ticket(why);
    case_.edit().acted = false;
    case_.edit().doubt.clear();
  }
  parts_.forget_all();
  health_.edit() = {.node = name()};
  if (!has_incident() || in<phase::Retired>()) return;
  if (!out_of_service(record_)) return case_.close();
  if (in<phase::Repairing>()) case_.move_to(phase::Planning{});
  case_.cut_short({.forced = true});  // which lifts the old machine's cordon, if that is still there
}

// Like any node that enrols for the first time, it is taken as it is unless a burn-in is wanted.
void ServiceLife::welcome_machine() {
  const bool was_wanted = in<phase::Retired>() || (has_incident() && incident().burn_in);
  if (!may_open_incident() || (!was_wanted && !policy_.burn_in.at_enrolment)) return;
  if (in<phase::Releasing>()) case_.adopt(burn_in_fault());
  burn_in({"policy", ""});
}

Diagnosis ServiceLife::burn_in_fault() const {
  return fault_named(burn_in_signature, "the node is new, and has to pass its burn-in");
}

void ServiceLife::forget_findings() {
  signals_.clear();
  conditions_.clear();
  health_sequence_ = 0;
}

Reply ServiceLife::retire(const event::Actor& by) {
  if (in<phase::Retired>()) return refuse(Refusal::Kind::conflict, "{} is retired already", name().str());
  if (by.reason.empty()) return refuse(Refusal::Kind::invalid, "retiring a node needs a reason");
  if (in<phase::Repairing>())
    return refuse(Refusal::Kind::conflict, "repair {} is running; wait for it to end", open_repair().id);

  const Diagnosis fault = fault_named(retired_signature, by.actor + " retired it" + because(by));
  if (!out_of_service(record_)) {
    if (has_incident()) case_.close();
    case_.open(fault, phase::Retired{});
  }
  case_.end_repair(RepairState::cancelled, "the node is retired", by.actor);
  hosts_left_.leave_ticket_with_host();
  case_.end_ticket(TicketState::cancelled);
  health_.end_test_run(TestState::cancelled, "the node was retired");
  requests_.end_all(RequestState::dismissed, "the node was retired");
  case_.adopt(fault);
  case_.judge_ticket(TestState::cancelled);
  case_.edit().burn_in = false;

  case_.edit().cordon.stop_expecting();
  case_.edit().opened = now_;
  may_enrol_until_.reset();
  faults_.forget_all();
  forget_findings();
  old_faults_.clear();
  if (!in<phase::Retired>()) case_.move_to(phase::Retired{});
  log_.write(HistoryKind::retirement, "Retired. It stays cordoned, and its jobs may end" + because(by), by.actor);
  return {};
}

}  // namespace gpumend
