#include "engine/node/node_case.h"

#include "base/text.h"
#include "engine/cordon_reason.h"
#include "engine/repair/tickets.h"

namespace gpumend {

HistoryEntry& NodeCase::log(HistoryKind kind, std::string text, std::string_view actor) {
  return log_.write(kind, std::move(text), actor);
}

phase::Validating& NodeCase::validation() {
  phase::Validating* under_way = edit().validation();
  if (under_way == nullptr) throw std::logic_error("no validation of " + name().str());
  return *under_way;
}

phase::Repairing& NodeCase::repairing() {
  auto* issued = std::get_if<phase::Repairing>(&edit().phase);
  if (issued == nullptr) throw std::logic_error("no action on " + name().str());
  return *issued;
}

void NodeCase::open(Diagnosis fault, Phase first) {
  attempts_.forget_up_to(now_ - policy_.recurrence_window);
  old_faults_.drop_if_it_is(fault);
  forget_override();
  NodeIncident& fresh = incident_.emplace();
  fresh.id = out_.new_id(&FleetRecord::incidents);
  fresh.opened = now_;
  fresh.fault = std::move(fault);
  fresh.fault_boot = boot();
  rename_cordon();
  begin_in(std::move(first));
}

void NodeCase::rename_cordon() {
  const Diagnosis& fault = incident().fault;
  edit().cordon = Cordon(CordonReason{fault.signature, fault.component.pci, incident().id}.str());
}

void NodeCase::close() {
  end_repair(RepairState::cancelled, "the incident is over");
  end_ticket(TicketState::cancelled);
  judge_ticket(TestState::cancelled);
  health_.end_test_run(TestState::cancelled, "the node was returned without it");
  incident_.reset();
  job_refused_.reset();
  scheduler_.mark_call_stale();
  scheduler_.forget_status();
  scheduler_.read_at(now_ + settings().silence);
}

void NodeCase::withdraw_ticket(const std::string& why) {
  if (std::optional<Ticket>& ticket = edit().ticket; ticket && ticket->state == TicketState::open)
    ticket->free_to_touch = false;
  end_ticket(TicketState::cancelled, why);
}

void NodeCase::page_for_override(const std::string& act) {
  std::vector<std::string> results;
  if (const OpenFault* fault = next_fault(record_.faults); fault != nullptr && fault->stands()) {
    overridden_ = fmt::format("{} [{}]", fault->diagnosis.summary, fault->diagnosis.signature);
    results.push_back(fmt::format("It has not been repaired: {}.", overridden_));
  }
  if (const std::optional<Ticket>& ticket = incident().ticket; ticket && ticket->state == TicketState::open)
    results.push_back(fmt::format("Ticket {} is cancelled.", ticket->id));
  if (results.empty()) return;
  log_.page(fmt::format("{}, which overrides gpumend. {} If that is a mistake, run 'gpumend repair {} ACTION'", act,
                        join(results, " "), name().str()));
}

void NodeCase::adopt(const Diagnosis& fault) {
  edit().fault = fault;
  edit().fault_boot = boot();
}

void NodeCase::add_serial_to_fault(const PartList& parts) {
  Diagnosis& fault = edit().fault;
  if (!parts.add_serial(fault.component)) return;
  log_.write(HistoryKind::diagnosis, fmt::format("The part at fault has the serial number {}: {} [{}]",
                                                 fault.component.serial, fault.summary, fault.signature));
}

void NodeCase::take_up(const OpenFault& fault) {
  adopt(fault.diagnosis);
  edit().fault_boot = fault.boot;
  edit().last_failure.clear();
  if (!fault.counted) learning_.note_new_fault(true);
  log_.write(HistoryKind::diagnosis, fmt::format("The node stays out, because another fault is still open: {} [{}]",
                                                 fault.diagnosis.summary, fault.diagnosis.signature));
}

void NodeCase::cut_short(phase::Releasing release) {
  if (const phase::Validating* so_far = incident().validation()) release.validation = *so_far;
  move_to(std::move(release));
}

void NodeCase::postpone_inquiry() {
  const Diagnosis& fault = incident().fault;
  const auto answers_it = [&](const OpenFault& each) {
    return recurs(each.diagnosis, fault.signature, fault.component);
  };
  if (fault.signature != reported_signature && std::ranges::none_of(record_.faults, answers_it))
    old_faults_.put_back(fault);
}

void NodeCase::close_inquiry_for_now() {
  if (!in<phase::Confirming>()) return;
  postpone_inquiry();
  close();
}

void NodeCase::moved(Stage from) {
  // The cordon may be gone by gpumend's own hand, which is no person's override.
  if (from == Stage::releasing) edit().cordon.stop_expecting();
  if (from == Stage::validating && !in<phase::Validating>())
    health_.end_test_run(TestState::cancelled, "a person chose another course");
  validation_job_ = {};
  scheduler_.mark_call_stale();
  scheduler_.read_at(now_);
}

void NodeCase::repair_ended(const Repair& repair) {
  if (repair.issued) edit().may_enrol = false;
}

void NodeCase::ticket_ended(Ticket& ticket) {
  edit().acted = incident().acted || ticket.technician_called || ticket.state == TicketState::done;
  if (ticket.state != TicketState::cancelled) return;
  if (!ticket.remote && std::exchange(ticket.free_to_touch, false)) {
    ticket.notice = "Do not turn it off or open it: this ticket is cancelled, and the machine may be in use.";
    log_.page(fmt::format(
        "Ticket {} is cancelled, so its machine is no longer free to touch. Stop any technician who is at work on it",
        ticket.id));
  }
  if (ticket.technician_called)
    edit().doubt = fmt::format("ticket {} was cancelled, and a technician may still be at work", ticket.id);
  attempts_.forget_tickets();
}

void NodeCase::account_for_outage() {
  const std::optional<Outage> before = outage_;
  const bool out = uses_budget(record_);
  if (outage_ && (!out || incident().id != outage_->incident)) {
    outage_->ended = now_;
    outage_->returned = !record_.membership.absence && (!has_incident() || incident().id != outage_->incident);
    out_.records().outages.push_back(*outage_);
    outage_.reset();
  }
  if (!out) return;
  Outage outage =
      outage_.value_or(Outage{.incident = incident().id, .node = name(), .gpus = node_.place.gpus, .began = now_});
  outage.signature = incident().fault.signature;
  outage_ = outage;
  if (outage_ != before) out_.records().outages.push_back(outage);
}

void NodeCase::note_idle() {
  if (!outage_ || outage_->idle) return;
  outage_->idle = now_;
  out_.records().outages.push_back(*outage_);
}

}  // namespace gpumend
