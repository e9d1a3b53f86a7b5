#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/records.h"
#include "model/scheduler.h"
#include "policy/policy.h"
#include "policy/track_record.h"

namespace gpumend {

struct Proposal {
  std::string signature;
  Action action = Action::none;
  bool in_catalog = true;
  std::span<const Job> interrupted;           // the jobs that would be evicted if they did not end first
  std::uint64_t gpus = 0;                     // of the node
  Duration time_out{};                        // at worst
  std::optional<std::string> foreign_cordon;  // says who else has the node cordoned, if anyone has
  std::string doubt;                          // anything else that makes this a person's call
  std::optional<NodeName> controller_on;      // the node of the only controller, if the action restarts it
  std::vector<std::string> eviction_losses;   // what the evictions before the action would destroy for good
};

struct Ruling {
  std::vector<Gate> gates;
  double gpu_hours = 0;                      // at stake
  bool may_time_out = false;                 // it is the kind of question that may answer itself at its deadline
  std::vector<std::string> eviction_losses;  // as in the proposal. The gate `data_loss` names each

  [[nodiscard]] bool unattended() const;
  // The reasons of the gates that failed.
  [[nodiscard]] std::string objections() const;
  // Whether it fails this gate, which had not failed in `seen`.
  [[nodiscard]] bool newly_fails(GateKind kind, const std::vector<Gate>& seen) const;
  // Whether it fails a gate that an approver must have seen fail, and that had not failed in `seen`. An eviction's
  // loss that has no consent, and that `seen` does not name, counts as such.
  [[nodiscard]] bool needs_asking_again(const std::vector<Gate>& seen) const;
  // Whether it is over the blast radius, which `seen` was not.
  [[nodiscard]] bool raises_the_stakes(const std::vector<Gate>& seen) const;
};

// The checkpoint that the job could restart from after `action`.
[[nodiscard]] std::optional<Time> usable_checkpoint(const Job& job, Action action);

// Decides whether a repair may start unattended. The ruling lists every gate that it passed or failed, in
// words that an operator can act on.
[[nodiscard]] Ruling authorize(const Proposal& proposal, const Policy& policy, const TrackRecord& record, Time now);

}  // namespace gpumend
