#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "model/diagnosis.h"
#include "policy/policy.h"

// Every fault of a node that needs a repair, from its diagnosis until validation has covered it or a person has
// dismissed it. A node's signals cannot stand for this list: a restart wipes them, whatever it has cured.
namespace gpumend {

struct OpenFault {
  enum class Progress : std::uint8_t {
    showing,  // its signals are among the node's
    unseen,   // its signals were wiped by something that does not cure it
    treated,  // an action that can cure it has run, and validation is still to come
    cleared,  // whatever reported it has withdrawn it
  };

  Diagnosis diagnosis;
  Action needs = Action::ticket;  // the lightest action that can cure it
  Progress progress = Progress::showing;
  Time since;              // when it was first seen, or came back
  std::string boot;        // the boot that last showed it, until all lines from before its repair have come
  bool counted = false;    // it has been counted for the breakers and for `gpumend lemons`
  bool on_ticket = false;  // the technician was told of it when the ticket was opened

  // Nothing has been done that could have cured it, and it has not gone away.
  [[nodiscard]] bool stands() const { return progress <= Progress::unseen; }
  // Only other hardware can cure it. No restart does.
  [[nodiscard]] bool needs_hardware() const { return needs >= Action::migrate; }
  [[nodiscard]] bool is(const Diagnosis& other) const {
    return diagnosis.signature == other.signature && same_part(diagnosis.component, other.component);
  }

  // Whether it is worth naming beside `other`. A second fault of the same port is not.
  [[nodiscard]] bool adds_to(const Diagnosis& other) const {
    const bool same_port =
        other.component.kind == ComponentKind::network && same_part(diagnosis.component, other.component);
    return stands() && !is(other) && !same_port;
  }

  bool operator==(const OpenFault&) const = default;
};
constexpr auto names_of(OpenFault::Progress) { return words("showing", "unseen", "treated", "cleared"); }

using OpenFaults = std::vector<OpenFault>;

// `diagnosis` has the catalog's ladder.
[[nodiscard]] OpenFault open_fault(Diagnosis diagnosis, const Policy& policy, std::string boot, Time now);

[[nodiscard]] OpenFault* find_fault(OpenFaults& faults, const Diagnosis& diagnosis);

// Adds the fault, unless it is open already. It replaces a fault of which only the signature was known.
void add_fault(OpenFaults& faults, OpenFault fault);

// Brings the list up to date with the faults that the node's signals now show. One that they no longer show has
// cleared, if it is of a kind that can, and `withdrawn` says that the signals went because their source took them back.
void update_faults(OpenFaults& faults, std::span<const OpenFault> showing, const Catalog& catalog, bool withdrawn);

// Whether a check or a survey found it, and so would find it again if it were still there.
[[nodiscard]] bool found_by_check(const Diagnosis& diagnosis);

// Whether the fault ends when its source withdraws it. Broken hardware does not mend because a counter was reset.
[[nodiscard]] bool can_clear(const OpenFault& fault, const Catalog& catalog);

// The most serious fault that stands, or else the most serious of the others. Null if there is none.
[[nodiscard]] const OpenFault* next_fault(const OpenFaults& faults);

}  // namespace gpumend
