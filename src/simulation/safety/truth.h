#pragma once

#include <deque>

#include "engine/event.h"
#include "simulation/kernel/model_node.h"
#include "simulation/safety/scenario.h"

// What is really so. The world changes it, the checker reads it, and the engine only hears of it.
namespace gpumend::sim {

struct InjectedFault {
  const FaultKind* kind = nullptr;
  Action cure = Action::none;  // the lightest that works on this one
  bool hides_part = false;
  Time since;
  Time seems_since;  // earlier than `since`, if no report has shown that the outage before this one ended
};

struct Agent {
  bool runs = true;
  bool log_readable = true;
  bool enrolled = true;
  std::uint64_t credential = 0;  // a report that was sent with an older one is turned away
  bool hurried = false;
  bool testable = false;
  bool has_clone = false;
  bool retrying = false;
  std::deque<Batch> spool;
  std::vector<Batch> acknowledged;     // kept until the controller is done with them
  std::optional<Time> health_changed;  // until a report that shows it has been answered
  Time health_sent;
  Time last_answered;  // when that report was sent
  std::uint64_t last_task = 0;
  std::optional<CheckRun> results;
  std::uint64_t last_repair = 0;
  std::optional<LocalOutcome> acted;
  std::optional<std::uint64_t> collected;
};

struct Machine : ModelNode {
  NodeName name;
  NodeName host;  // the physical machine
  bool powered = true;
  bool wipe_armed = false;  // its next start installs it anew
  bool moved = false;       // its next start is on other hardware, whatever causes that start
  Time booted;
  std::uint64_t wipes = 0;
  std::uint64_t generation = 0;  // how many other machines have had its name
  std::uint64_t restarts = 0;    // begun; one that is overtaken by another never completes
  std::vector<InjectedFault> faults;
  InjectedFault healed;  // the last that ended by itself
  Agent agent;

  std::vector<RepairRequest> requests;  // that detectors have made, and not withdrawn

  [[nodiscard]] std::string firmware_id() const { return fmt::format("{}-{}", name.str(), generation); }
  [[nodiscard]] const InjectedFault* fault(const FaultKind& kind) const {
    const auto found = std::ranges::find(faults, &kind, &InjectedFault::kind);
    return found == faults.end() ? nullptr : &*found;
  }
};

struct Cable {
  enum class Trouble : std::uint8_t { none, pulled, noisy, slow, slow_under_load };
  Trouble trouble = Trouble::none;
  bool disabled = false;
  double errors = 0;
};

struct Truth {
  std::map<NodeName, Machine> machines;
  Links links;                          // never changes
  std::map<std::string, Cable> cables;  // by the ids of the links

  // The node, and the other guests of its host if the work takes that down.
  [[nodiscard]] std::vector<NodeName> disturbed_by(const NodeName& node, Action action) const {
    if (action != Action::power_cycle && action != Action::ticket) return {node};
    std::vector<NodeName> guests;
    for (const auto& [name, machine] : machines) {
      if (machine.host == machines.at(node).host) guests.push_back(name);
    }
    return guests;
  }

  [[nodiscard]] const Link& link_at(const Port& port) const {
    return std::ranges::find_if(links,
                                [&](const auto& each) {
                                  return each.second.near.str() == port.str() || each.second.far.str() == port.str();
                                })
        ->second;
  }
};

// The reason of the drains that administrators make themselves.
inline constexpr std::string_view drained_by_hand = "by hand";
// The reason that the scheduler writes over gpumend's.
inline constexpr std::string_view written_by_scheduler = "Kill task failed";
// The scheduler's reason for a cordon that it makes by itself.
inline constexpr std::string_view drained_by_scheduler = "gres/gpu count too low";
[[nodiscard]] inline bool is_schedulers_reason(std::string_view reason) {
  return reason == written_by_scheduler || reason == drained_by_scheduler;
}

// Whether a technician who reads the ticket learns that this part is at fault.
[[nodiscard]] inline bool names_part(const Ticket& ticket, const Component& part) {
  return same_part(ticket.component, part) || contains(ticket.instructions, describe(part));
}

}  // namespace gpumend::sim
