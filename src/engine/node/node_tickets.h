#pragma once

#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/neighbours.h"
#include "engine/node/node_case.h"
#include "engine/node/parts.h"
#include "engine/node/site_checks.h"
#include "engine/repair/target.h"

namespace gpumend {

// A node's side of a ticket. A technician turns the whole machine off, so while a ticket is open every node on the
// machine is cordoned, and the ticket says whether the machine is free to touch.
class NodeTickets : NodePart {
 public:
  NodeTickets(const NodePart& node, NodeCase& incident, Attempts& attempts, FaultTracker& faults, const PartList& parts,
              const SiteChecks& site_checks, Neighbours& neighbours)
      : NodePart(node),
        case_(incident),
        attempts_(attempts),
        faults_(faults),
        parts_(parts),
        site_checks_(site_checks),
        neighbours_(neighbours) {}

  // `again` is true for a ticket that is being reopened.
  void write(Ticket& ticket, bool again);
  // Runs at each read of the scheduler while the ticket is open. None if the read did not show the right neighbours.
  [[nodiscard]] std::optional<Clearance> tend(bool held);

  // By the last read of the scheduler, which must be fresh.
  [[nodiscard]] bool machine_is_free() const;
  // Changes the ticket's notice, and pages if that is news.
  void declare_machine(bool free_to_touch);
  // The technician may have printed the ticket already, so finishing it does not answer for these faults.
  void mention_faults_that_the_ticket_lacks();

 private:
  NodeCase& case_;
  Attempts& attempts_;
  FaultTracker& faults_;
  const PartList& parts_;
  const SiteChecks& site_checks_;
  Neighbours& neighbours_;
};

}  // namespace gpumend
