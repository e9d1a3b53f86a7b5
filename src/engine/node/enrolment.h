#pragma once

#include "engine/node/boots.h"
#include "engine/node/membership_tracker.h"
#include "engine/node/node_case.h"
#include "engine/node/service_life.h"

namespace gpumend {

// Decides whether an agent may get a credential under the node's name.
class Enrolment : NodePart {
 public:
  Enrolment(const NodePart& node, Node& whole, NodeCase& incident, Boots& boots, ServiceLife& service_life,
            MembershipTracker& membership)
      : NodePart(node),
        position_(whole.record.log),
        enrolled_at_(whole.record.enrolled_at),
        may_enrol_until_(whole.record.may_enrol_until),
        seeks_cordon_(whole.record.seeks_cordon),
        agent_(whole.live.agent),
        identity_(whole.record.identity),
        watch_(whole.live.boots),
        case_(incident),
        boots_(boots),
        service_life_(service_life),
        membership_(membership) {}

  [[nodiscard]] Reply enrol(const event::Enrol& event);
  void note_refusal(const event::EnrolmentRefused& event);
  void allow_once_more(const event::Actor& by);

 private:
  void enrol_for_the_first_time(const LogMark& end);
  [[nodiscard]] Reply check_right_to_enrol(const event::Enrol& event) const;
  [[nodiscard]] bool is_new_machine(const event::Enrol& event) const;
  void enrol_again(const LogMark& end);
  void enrol_new_machine(const LogMark& end);

  LogMark& position_;
  LogMark& enrolled_at_;
  std::optional<Time>& may_enrol_until_;
  bool& seeks_cordon_;
  AgentContact& agent_;
  NodeIdentity& identity_;
  BootWatch& watch_;
  NodeCase& case_;
  Boots& boots_;
  ServiceLife& service_life_;
  MembershipTracker& membership_;
};

}  // namespace gpumend
