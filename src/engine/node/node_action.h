#pragma once

#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/quarantines.h"
#include "engine/node/request_list.h"
#include "engine/repair/target.h"

namespace gpumend {

// Issues a disruptive action on a node, and watches it until it is confirmed, has failed, or is known never to have
// run.
class NodeAction : NodePart {
 public:
  NodeAction(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, Attempts& attempts,
             RequestList& requests, Quarantines& hosts_left)
      : NodePart(node),
        running_(whole.live.action),
        signals_(whole.record.signals),
        case_(incident),
        faults_(faults),
        attempts_(attempts),
        requests_(requests),
        hosts_left_(hosts_left) {}

  // Records that the incident's repair is being issued. `send` follows once the incident is in Repairing.
  [[nodiscard]] phase::Repairing prepare();
  void send();
  // Takes the executor's answer. Only an action that was never sent ends here; `watch` judges all others.
  [[nodiscard]] ActionResult take_answer(const event::Acted& event);
  [[nodiscard]] ActionResult watch();

  // An action of several steps may be cut short, and leave the machine off or about to be wiped.
  void take_power_check(const event::PowerChecked& event);
  void take_answer_to_undo(const event::Undone& event);

 private:
  [[nodiscard]] effect::Act as_effect();
  [[nodiscard]] ActionResult ran(std::string why);
  [[nodiscard]] ActionResult failed(std::string why);
  [[nodiscard]] ActionResult never_issued(std::string why);
  [[nodiscard]] ActionResult overdue();
  void restore_signals();
  void watch_power();
  void undo_preparations();

  RunningAction& running_;
  SignalSet& signals_;
  NodeCase& case_;
  FaultTracker& faults_;
  Attempts& attempts_;
  RequestList& requests_;
  Quarantines& hosts_left_;
};

}  // namespace gpumend
