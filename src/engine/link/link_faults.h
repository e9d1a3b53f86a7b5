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
  LinkFaults(const FabricPart& base, const LinkRepairState& state, Topology& topology)
      : FabricPart(base), state_(state), topology_(topology) {}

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

  // The fault must be open, and have that repair or ticket.
  [[nodiscard]] Reply take(FabricFaultId fault, const event::Approve& event);
  [[nodiscard]] Reply take(FabricFaultId fault, const event::Reject& event);
  [[nodiscard]] Reply take(FabricFaultId fault, const event::FinishTicket& event);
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

  [[nodiscard]] Handling handle(std::uint64_t id) { return {*this, state_.incidents.edit(id), no_jobs_}; }
  [[nodiscard]] const FabricFaultFacts* closed_lately(const FabricFaultFacts& facts) const;
  void advance(Handling& each);
  void observe(Handling& each);
  void remind(Handling& each);
  // As for a node, a person can have gpumend undo its own change even in the mode observe. A request from before the
  // mode changed does not count.
  void go_on_despite_observing(LinkIncident& fault) const;
  void take_answer_to_enabling(const event::PortChanged& event);

  LinkRepairState state_;
  Topology& topology_;
  SurveyedJobs no_jobs_;
  std::map<std::uint64_t, LinkIncident> before_;  // of the faults that have been handled in this step
};

}  // namespace gpumend
