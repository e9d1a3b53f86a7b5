#include "engine/node/admission.h"

#include "engine/fleet/hosts.h"
#include "engine/node/making_room.h"

namespace gpumend {

void Admission::take_out() {
  const auto blocker = blocked(Intent::leave_service);
  if (!blocker) return admit();
  // A breaker pages for all its nodes at once, and whoever gave an order knows of it.
  const bool known =
      record_.membership.absence || blocked(Intent::plan) || node_to_make_room(fleet_, node_, {}, now_) != nullptr;
  log_.write(
      known ? HistoryKind::recommendation : HistoryKind::page,
      (record_.membership.absence ? "The fault waits for " : "The node stays in service for now, and waits for ") +
          describe(*blocker));
}

void Admission::admit() {
  faults_.keep_current_open();
  case_.move_to(phase::Planning{});
}

void Admission::wait_in_queue() {
  const std::optional<Blocker> wait = blocked(Intent::leave_service);
  if (wait && wait->until) wake_by(*wait->until);
  if (!wait || node_to_make_room(fleet_, node_, {}, now_) != nullptr) out_.follow_ups().room_appeared = true;
}

void Admission::open_incident_for_faults(bool was_out) {
  if (record_.faults.empty() || !may_open_incident()) return;
  case_.close_inquiry_for_now();
  if (has_incident()) return;
  const OpenFault fault = *next_fault(record_.faults);
  case_.open(fault.diagnosis, phase::Queued{});
  case_.edit().fault_boot = fault.boot;
  if (!fault.counted) learning_.note_onset();
  if (!was_out) take_out();
}

void Admission::make_way_for(const NodeName& neighbour) {
  if (!may_open_incident() || (has_incident() && !in<phase::Confirming>())) return;
  case_.close_inquiry_for_now();
  case_.open(fault_named(shared_host_signature,
                         fmt::format("its host {} is to be turned off, for {}", host_of(node_).str(), neighbour.str())),
             phase::Queued{});
  case_.edit().fault_boot.clear();
  log_.write(HistoryKind::diagnosis, "It must leave service, since " + incident().fault.summary);
  take_out();
}

void Admission::make_room_for(const NodeName& faulty) {
  if (incident().makes_room()) return;
  const std::string why = fmt::format("{} is faulty, and needs this node's place under out_of_service", faulty.str());
  // A test that never began does not count as a rung that was tried.
  if (incident().repair) attempts_.forget_case(open_repair().id);
  case_.end_repair(RepairState::cancelled, why);
  case_.end_ticket(TicketState::cancelled);
  log_.write(HistoryKind::cordon, "Lifting the cordon of this degraded node until there is room again: " + why);
  case_.cut_short({.makes_room = true});
}

}  // namespace gpumend
