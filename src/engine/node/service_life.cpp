// The two ends of a node's life: burn-in and retirement.

#include "engine/node/node_step.h"

namespace gpumend {

void Lifecycle::burn_in(const event::Actor& by) {
  if (node_.incident && incident().burn_in && health().burn_in.value_or(TestRun()).state == TestState::running) return;
  log(HistoryKind::validation, "Declared new: it takes no job until it passes its burn-in" + because(by), by.actor);
  edit_health().burn_in = TestRun{.suite = policy_.burn_in.suite, .started = now_};
  if (in(Stage::inquiry)) close();
  const bool was_retired = in(Stage::retired);
  if (node_.incident && !was_retired) {  // its repair goes on, and the burn-in takes the place of validation
    incident().burn_in = true;
    if (in(Stage::queued)) take_out();
    if (in(Stage::validating) || in(Stage::releasing)) {
      incident().forced = false;
      begin_validation("Its burn-in begins");
    }
    return;
  }

  const Diagnosis fault = fault_named(burn_in_signature, "the node is new, and has to pass its burn-in");
  if (was_retired) {  // the name now stands for another machine, under the same cordon
    node_.signals.clear();
    node_.conditions.clear();
    node_.attempts.clear();
    expect_other_parts();
    incident().may_enrol = true;
    adopt(fault);
    incident().opened = now_;
    incident().cordon.expected = false;
  } else {
    open(fault, Stage::queued);
  }
  incident().burn_in = true;
  propose(Action::validate);
  repair().approved_by = by.actor;
  repair().state = RepairState::waiting;
  save_repair();
  if (was_retired) return enter(Stage::planning);
  take_out();
}

void Lifecycle::end_test_run(TestState state, const std::string& outcome) {
  for (const auto which : {&HealthRecord::last_test, &HealthRecord::burn_in}) {
    const std::optional<TestRun>& known = health().*which;
    if (!known || known->state != TestState::running) continue;
    TestRun ended = *known;
    ended.state = state;
    ended.ended = now_;
    ended.outcome = outcome;
    edit_health().*which = std::move(ended);
  }
}

Reply Lifecycle::retire(const event::Actor& by) {
  if (in(Stage::retired)) return refuse(Refusal::Kind::conflict, "{} is retired already", node_.name.str());
  if (by.reason.empty()) return refuse(Refusal::Kind::invalid, "retiring a node needs a reason");
  if (in(Stage::repairing))
    return refuse(Refusal::Kind::conflict, "repair {} is running; wait for it to end", repair().id);

  const Diagnosis fault = fault_named(retired_signature, by.actor + " retired it" + because(by));
  if (!out_of_service(node_)) {
    if (node_.incident) close();
    open(fault, Stage::retired);
  }
  end_repair(RepairState::cancelled, "the node is retired", by.actor);
  leave_ticket_with_host();
  end_ticket(TicketState::cancelled);
  end_test_run(TestState::cancelled, "the node was retired");
  end_requests(RequestState::dismissed, "the node was retired");
  adopt(fault);
  drop_ticket(TestState::cancelled);
  incident().burn_in = false;
  incident().forced = false;
  incident().cordon.expected = false;
  incident().opened = now_;
  node_.may_enrol_until.reset();
  node_.faults.clear();
  node_.old_fault.reset();
  node_.later_old_faults.clear();
  enter(Stage::retired);
  log(HistoryKind::retirement, "Retired. It stays cordoned, and its jobs may end" + because(by), by.actor);
  return {};
}

void Lifecycle::account_for_outage() {
  std::optional<Outage>& outage = node_.outage;
  const bool out = uses_budget(node_);
  if (outage && (!out || incident().id != outage->incident)) {
    outage->ended = now_;
    outage->returned = !node_.incident || incident().id != outage->incident;
    step_.outages.push_back(*outage);
    outage.reset();
  }
  if (!out) return;
  if (!outage) outage = {.incident = incident().id, .node = node_.name, .gpus = whole_.place.gpus, .began = now_};
  outage->signature = incident().fault.signature;
  if (outage != before_.outage) step_.outages.push_back(*outage);
}

}  // namespace gpumend
