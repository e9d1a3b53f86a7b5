#pragma once

#include "engine/node/admission.h"
#include "engine/node/cordoning.h"
#include "engine/node/fabric_validator.h"
#include "engine/node/node_case.h"
#include "engine/node/node_drain.h"
#include "engine/node/node_release.h"
#include "engine/node/node_tickets.h"
#include "engine/node/reachability.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Takes the scheduler's answers about a node that is out of service. A read first settles whose cordon the node is
// under. Only under a cordon does the workflow get its turn.
class SchedulerAnswers : NodePart {
 public:
  SchedulerAnswers(const NodePart& node, Node& whole, NodeCase& incident, Cordoning& cordoning, Admission& admission,
                   NodeDrain& drain, NodeTickets& tickets, NodeRelease& release, FabricValidator& fabric_validator,
                   Reachability& reachability, Workflow& workflow)
      : NodePart(node),
        scheduler_(whole.live.scheduler),
        job_refused_(whole.record.job_refused),
        case_(incident),
        cordoning_(cordoning),
        admission_(admission),
        drain_(drain),
        tickets_(tickets),
        release_(release),
        fabric_validator_(fabric_validator),
        reachability_(reachability),
        workflow_(workflow) {}

  void take_status(Call::Kind call, const Result<NodeStatus>& shown);
  void take_answer_to_write(const event::Written& answer);
  // The node's prolog hook has turned a job away, which makes the scheduler drain the node.
  void job_was_refused();

 private:
  void see_cordon();
  void see_no_cordon();
  void keep_cordon_during_action(const NodeStatus& shown);
  // A drain that the node's own hook caused is gpumend's, and gets the incident's reason. Returns whether it is one.
  [[nodiscard]] bool take_over_hooks_drain();
  // Likewise for a cordon that the scheduler made by itself, once a person has approved or ordered the repair.
  [[nodiscard]] bool take_over_schedulers_cordon();
  // Returns whether it is writing a cordon to make a person's one outlast a restart.
  [[nodiscard]] bool secure_persons_cordon();
  // The machine could get a job, so its ticket no longer says that it is free to touch.
  void stop_technician();
  void write_was_not_sent(const Call& call);

  SchedulerExchange& scheduler_;
  std::optional<Time>& job_refused_;
  NodeCase& case_;
  Cordoning& cordoning_;
  Admission& admission_;
  NodeDrain& drain_;
  NodeTickets& tickets_;
  NodeRelease& release_;
  FabricValidator& fabric_validator_;
  Reachability& reachability_;
  Workflow& workflow_;
};

}  // namespace gpumend
