#pragma once

#include "engine/node/cordoning.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/quarantines.h"
#include "engine/node/request_list.h"
#include "engine/repair/workflow.h"

namespace gpumend {

// Follows a node that the scheduler powers down, deletes or makes anew, or that a person removes.
//
// A node that is gone loses its repair and its ticket, and keeps its open faults and what is known of its cordon. If
// the same machine comes back, the work begins again. If another enrols in its place, ServiceLife forgets the faults.
class MembershipTracker : NodePart {
 public:
  MembershipTracker(const NodePart& node, Node& whole, NodeCase& incident, FaultTracker& faults, Cordoning& cordoning,
                    RequestList& requests, Quarantines& hosts_left, Workflow& workflow)
      : NodePart(node),
        membership_(whole.record.membership),
        check_(whole.live.membership_check),
        identity_(whole.record.identity),
        may_enrol_until_(whole.record.may_enrol_until),
        agent_(whole.live.agent),
        scheduler_(whole.live.scheduler),
        case_(incident),
        faults_(faults),
        cordoning_(cordoning),
        requests_(requests),
        hosts_left_(hosts_left),
        workflow_(workflow) {}

  // ---- What the scheduler shows
  void take_listing(const ListedNode& listed);
  // Returns the status for the node's other parts, or none if they must not act on it.
  [[nodiscard]] std::optional<Result<NodeStatus>> take_status(const Result<NodeStatus>& shown);
  // The scheduler's list or its labels no longer agree with what is on record, so it is asked about this node.
  void check_now();

  // ---- What agents do
  void agent_reported();
  void boot_changed() { membership_.boot_reported = now_; }
  // Pages, unless the scheduler shows that the name is passing to a new machine.
  void enrolment_refused();
  // Whether the scheduler has shown the machine gone and the node back, and the old agent has not answered.
  [[nodiscard]] bool awaits_new_machine() const;
  // Whether the scheduler has had its say about the agent that was last refused.
  [[nodiscard]] bool has_asked_since_refusal() const;
  void enrolled(bool is_new_machine);

  // ---- What people do
  [[nodiscard]] Reply remove(const event::Actor& by, const std::optional<NodeName>& new_name = std::nullopt);

  // Call it at the end of each step.
  void tend();

 private:
  void see(Membership shown, const std::string& instance);
  void leave(Absence absence);
  void come_back();
  void doubt_machine();
  [[nodiscard]] bool believes_deletion() const;
  [[nodiscard]] bool agent_is_silent() const;
  void page_for_refusal();
  void stop_work(const std::string& why, std::string_view actor);
  void ask_scheduler();

  NodeMembership& membership_;
  MembershipCheck& check_;
  NodeIdentity& identity_;
  std::optional<Time>& may_enrol_until_;
  AgentContact& agent_;
  SchedulerExchange& scheduler_;
  NodeCase& case_;
  FaultTracker& faults_;
  Cordoning& cordoning_;
  RequestList& requests_;
  Quarantines& hosts_left_;
  Workflow& workflow_;
};

// Whether the list says anything of the node that is not on record.
[[nodiscard]] bool is_news(const ListedNode& listed, const NodeMembership& known);

}  // namespace gpumend
