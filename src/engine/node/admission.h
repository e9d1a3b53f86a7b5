#pragma once

#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/learning.h"
#include "engine/node/node_case.h"

namespace gpumend {

// Takes a node out of service when the holds and the budget allow it. Until then the node waits in Queued.
class Admission : NodePart {
 public:
  Admission(const NodePart& node, NodeCase& incident, FaultTracker& faults, Attempts& attempts, Learning& learning)
      : NodePart(node), case_(incident), faults_(faults), attempts_(attempts), learning_(learning) {}

  // Admits a queued node, or says what it waits for.
  void take_out();
  // The caller has seen that nothing holds the node back.
  void admit();
  // Asks for the queue to be looked at when this node's turn may have come.
  void wait_in_queue();

  // However the last incident ended, a fault that is still open gets a new one. A node that `was_out` when the step
  // began is counted as out until the step ends, and takes its turn among the queued nodes then.
  void open_incident_for_faults(bool was_out);
  // The node's host is to be turned off for this neighbour.
  void make_way_for(const NodeName& neighbour);
  // This degraded node goes back into service, so that the faulty one can have its place.
  void make_room_for(const NodeName& faulty);

 private:
  NodeCase& case_;
  FaultTracker& faults_;
  Attempts& attempts_;
  Learning& learning_;
};

}  // namespace gpumend
