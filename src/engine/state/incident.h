#pragma once

#include "engine/state/phase.h"
#include "model/records.h"

namespace gpumend {

// A phase that waits for a machine, and not for a person, pages after this long.
constexpr Duration stall_limit = 10min;

// The wait for a repair's jobs. It belongs to the repair and not to one phase, so that the jobs' deadline stays the
// same when the repair has to be approved again.
struct Drain {
  std::uint64_t repair = 0;
  Time since;              // when that repair first got its authority
  bool postponed = false;  // something held it back before the owners were told, so their wait has not begun
  bool owners_told = false;
  std::optional<Time> first_eviction;
  std::string blocked;    // what forbade the last eviction
  bool rejected = false;  // a person refused the eviction for a ticket, so the jobs run until they end

  bool operator==(const Drain&) const = default;
};

// One target's trouble, from its first diagnosis to its return to service. This is the part that the workflow needs.
// NodeIncident and LinkIncident add what is particular to their targets.
struct Incident {
  std::uint64_t id = 0;
  Phase phase = phase::Queued{};  // only IncidentEditor assigns it
  Time opened;
  Time phase_since;
  std::optional<Time> remind_at;  // when a person is paged because the phase has lasted too long
  std::string last_failure;       // of a repair or a validation
  std::optional<Repair> repair;
  std::optional<Ticket> ticket;  // open, or done and not yet judged by validation
  Drain drain;

  [[nodiscard]] Stage stage() const { return stage_of(phase); }
  // Whether it is in one of these phases.
  template <class... Phases>
  [[nodiscard]] bool in() const {
    return (std::holds_alternative<Phases>(phase) || ...);
  }
  [[nodiscard]] bool out_of_service() const { return !in<phase::Confirming, phase::Queued>(); }
  // Out of service, with the next action not yet issued.
  [[nodiscard]] bool before_acting() const {
    return in<phase::Planning, phase::Held, phase::AwaitingApproval, phase::Draining>();
  }

  // Evicting jobs for a technician is a repair too. It is approved and drained while the incident stays Ticketed.
  [[nodiscard]] bool is_draining() const {
    return in<phase::Draining>() || (in<phase::Ticketed>() && repair && repair->state == RepairState::waiting);
  }
  [[nodiscard]] bool awaits_answer() const {
    return in<phase::AwaitingApproval>() || (in<phase::Ticketed>() && repair && repair->deadline);
  }

  // Its open ticket needs no visit to the machine.
  [[nodiscard]] bool waits_for_administrator() const { return in<phase::Ticketed>() && ticket && ticket->remote; }
  [[nodiscard]] bool waits_for_technician() const { return in<phase::Ticketed>() && !waits_for_administrator(); }

  // The validation that is under way, or that led to the release. Null in every other phase.
  [[nodiscard]] const phase::Validating* validation() const {
    const auto* releasing = std::get_if<phase::Releasing>(&phase);
    return releasing != nullptr ? &releasing->validation : std::get_if<phase::Validating>(&phase);
  }
  [[nodiscard]] phase::Validating* validation() {
    auto* releasing = std::get_if<phase::Releasing>(&phase);
    return releasing != nullptr ? &releasing->validation : std::get_if<phase::Validating>(&phase);
  }
  // A person has asked for the target's return, with or without validation.
  [[nodiscard]] bool release_requested() const { return validation() != nullptr && validation()->requested; }
  [[nodiscard]] bool forced() const { return in<phase::Releasing>() && std::get<phase::Releasing>(phase).forced; }
  [[nodiscard]] bool makes_room() const {
    return in<phase::Releasing>() && std::get<phase::Releasing>(phase).makes_room;
  }
  // Its return rests on a validation, which bad news must start again.
  [[nodiscard]] bool rests_on_validation() const { return validation() != nullptr && !forced() && !makes_room(); }

  bool operator==(const Incident&) const = default;
};

}  // namespace gpumend
