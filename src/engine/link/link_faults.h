#pragma once

#include "engine/event.h"
#include "engine/link/link_target.h"
#include "engine/link/topology.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// The open faults of links and switches. It gives each to the repair workflow whenever a survey has brought fresh
// facts, and takes people's commands about them.
class LinkFaults : FabricPart {
 public:
  LinkFaults(Fleet& fleet, Outputs& outputs, Topology& topology) : FabricPart(fleet, outputs), topology_(topology) {}

  // The controller has just started.
  void resume();
  // Does nothing if the fault is open already, or was lately dismissed.
  void open(FabricFaultFacts facts);
  [[nodiscard]] bool was_dismissed(const FabricFaultFacts& facts) const;
  // A survey has just arrived.
  void advance_all(const SurveyedJobs& jobs);
  void take_answer(const event::PortChanged& event);
  // Puts the faults that have changed into the step, and forgets those that have closed.
  void save_changes();

  // The repair or the ticket must belong to an open fault.
  [[nodiscard]] Reply approve(const event::Approve& event);
  [[nodiscard]] Reply reject(const event::Reject& event);
  [[nodiscard]] Reply finish_ticket(const event::FinishTicket& event);
  [[nodiscard]] Reply dismiss(const event::DismissFabricFault& event);

 private:
  // One fault with the workflow that runs it. Making one marks the fault as perhaps changed.
  struct Handling {
    Handling(LinkFaults& owner, LinkIncident& open, const SurveyedJobs& jobs);

    LinkIncident& fault;
    LinkCase incident;
    LinkTarget target;
    Workflow workflow;
  };

  [[nodiscard]] Handling handle(LinkIncident& fault) { return {*this, fault, no_jobs_}; }
  [[nodiscard]] const FabricFaultFacts* closed_lately(const FabricFaultFacts& facts) const;
  void advance(Handling& each);
  void observe(Handling& each);
  void remind(Handling& each);
  void take_answer_to_enabling(LinkIncident& fault, const event::PortChanged& event);

  Topology& topology_;
  SurveyedJobs no_jobs_;
  std::map<std::uint64_t, FabricFault> before_;  // of the faults that have been handled in this step
};

// Null unless the repair or the ticket belongs to an open fault.
[[nodiscard]] LinkIncident* fault_with_repair(Fabric& fabric, std::uint64_t repair);
[[nodiscard]] LinkIncident* fault_with_ticket(Fabric& fabric, std::uint64_t ticket);

}  // namespace gpumend
