#pragma once

#include "engine/node/node_case.h"
#include "engine/node/site_checks.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Cancels an open ticket that has been overtaken, as long as nobody can have their hands in the machine.
class TicketReview : NodePart {
 public:
  TicketReview(const NodePart& node, NodeCase& incident, const SiteChecks& site_checks, Workflow& workflow)
      : NodePart(node), case_(incident), site_checks_(site_checks), workflow_(workflow) {}

  void review();

 private:
  void review_administrators_ticket();
  void review_technicians_ticket();
  void cancel_for(const OpenFault& fault);

  NodeCase& case_;
  const SiteChecks& site_checks_;
  Workflow& workflow_;
};

}  // namespace gpumend
