#pragma once

#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"

namespace gpumend {

// Some faults that a check finds need an administrator and no visit: a full disk, a lost mount, a site's own script.
// This part knows which faults those are, and has a failed script run again until it passes.
class SiteChecks : NodePart {
 public:
  SiteChecks(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults)
      : NodePart(node),
        scripts_(whole.live.scripts),
        signals_(whole.record.signals),
        case_(incident),
        faults_(faults) {}

  // Remembers a script that failed. Returns whether the result is of a script that the agent runs only when asked.
  bool note_script(const CheckResult& result);
  // Whether a failure of this check is a fault of its own. A script may look at anything, such as a mount, so it speaks
  // of the node's fault only if the policy names it.
  [[nodiscard]] bool fails_by_itself(const CheckResult& result) const;

  [[nodiscard]] bool needs_no_visit(const Diagnosis& fault) const;
  // Whether the fault needs more than an administrator and the validation that follows their work.
  [[nodiscard]] bool needs_other_work(const OpenFault& fault) const;
  [[nodiscard]] bool no_fault_needs_a_visit() const;

  void rerun_failed_scripts();
  // Returns whether the results have cleared a fault.
  [[nodiscard]] bool take_results(const CheckRun& run);

 private:
  [[nodiscard]] bool is_script(const std::string& check) const;
  [[nodiscard]] bool is_failed_script(const OpenFault& fault) const;

  ScriptReruns& scripts_;
  SignalSet& signals_;
  NodeCase& case_;
  FaultTracker& faults_;
};

}  // namespace gpumend
