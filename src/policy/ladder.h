#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/diagnosis.h"
#include "policy/policy.h"

namespace gpumend {

// The actions that this site can carry out, each with the time that it may take.
using Executors = std::map<Action, Duration>;

// A rung that was really tried on a node.
struct Attempt {
  std::string signature;
  Component component;
  Action action = Action::none;
  Time time;
  std::uint64_t case_id = 0;  // in the track record
  // A technician has worked on the node since, so this counts only against a part with the same serial number.
  bool part_only = false;

  bool operator==(const Attempt&) const = default;
};

// Whether `fault` is the same trouble again: the same signature on this node, or anything on the same part.
[[nodiscard]] bool recurs(const Diagnosis& fault, std::string_view signature, const Component& component);

[[nodiscard]] bool counts_against(const Diagnosis& fault, const Attempt& attempt);

// What `attempts` tried against this fault, oldest first.
[[nodiscard]] std::vector<Action> tried_against(const Diagnosis& fault, std::span<const Attempt> attempts);

// Returns the policy's own ladder if it has one, or else the fault's. A detector's request keeps its own ladder. A rung
// lighter than a reboot works on one kind of part, so it is kept only if the catalog's ladder has it too.
[[nodiscard]] std::vector<Action> ladder_under(const Policy& policy, const Diagnosis& fault);

// The rungs that have an executor or need none. It ends in a ticket.
[[nodiscard]] std::vector<Action> runnable(const std::vector<Action>& ladder, const Executors& executors);

// Repeats the heaviest rung tried, if the ladder lists it again. Otherwise takes the next heavier one, or a ticket.
[[nodiscard]] Action next_rung(const std::vector<Action>& ladder, const std::vector<Action>& tried);

// How long running jobs may go on before they are evicted. Returns nothing if there is no limit.
[[nodiscard]] std::optional<Duration> patience(const Diagnosis& fault, const Policy::WaitForIdle& wait);

}  // namespace gpumend
