#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/records.h"

// Whether a node is still part of the fleet. engine/node/membership_tracker.h has the rules.
namespace gpumend {

enum class Absence : std::uint8_t {
  powered_down,  // by the scheduler
  deleted,       // from the scheduler
  removed,       // from gpumend, by a person. That includes the old name of a node that was renamed
};
constexpr auto names_of(Absence) { return words("powered-down", "deleted", "removed"); }

// Stored with the node.
struct NodeMembership {
  std::optional<Absence> absence;
  Time changed;             // when it last left, came back or was made anew
  bool was_listed = false;  // the scheduler has had a node of this name
  std::string instance;     // the scheduler's name for the machine, if it has one
  std::string partitions;   // the scheduler's, with commas between them
  // The scheduler has shown that the machine which enrolled may be gone, and its agent has not reported since the node
  // came back.
  bool machine_in_doubt = false;
  std::optional<Time> boot_reported;  // when its current boot was first reported
  bool replaced = false;              // this is not the first machine with this name
  std::optional<NodeName> renamed_to;
  std::vector<FormerName> former_names;

  [[nodiscard]] bool powered_down() const { return absence == Absence::powered_down; }
  // No job can run under this name, and gpumend does nothing about the node until it is back.
  [[nodiscard]] bool gone() const { return absence && !powered_down(); }
  bool operator==(const NodeMembership&) const = default;
};

// Kept only in memory.
struct MembershipCheck {
  bool wanted = false;  // the scheduler is to be asked whether it has the node
  Time not_before;
  std::optional<Time> refused;  // when an agent with no credential last asked to enrol as this node
  bool owes_page = false;       // for that refusal, unless the scheduler explains it
};

}  // namespace gpumend
