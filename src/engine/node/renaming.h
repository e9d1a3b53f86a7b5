#pragma once

#include "engine/node/enrolment.h"
#include "engine/node/membership_tracker.h"

namespace gpumend {

// Moves what is known of a machine from its old name to its new one. It is the one part that is given a node's whole
// record.
class Renaming : NodePart {
 public:
  Renaming(const NodePart& node, Node& whole, NodeCase& incident, NodeHealth& health, MembershipTracker& membership,
           Enrolment& enrolment)
      : NodePart(node),
        whole_(whole.record),
        case_(incident),
        health_(health),
        membership_(membership),
        enrolment_(enrolment) {}

  // For the old name.
  [[nodiscard]] Reply give_up(const event::Rename& event);
  // For the new name. If the machine has enrolled under it already, what its agent has said there stays.
  void inherit(const NodeRecord& past, const HealthRecord& past_health, bool has_enrolled, const event::Actor& by);

  // The same for a machine whose old name has passed to another. Only its faults and their repairs follow it.
  [[nodiscard]] FormerMachine give_up_former(const std::string& machine);
  void inherit_former(const FormerMachine& former, const NodeName& old_name);

 private:
  void inherit_faults(const OpenFaults& faults, const std::vector<Attempt>& tried);
  void inherit_agent(const NodeRecord& past, const HealthRecord& past_health, const event::Actor& by);

  NodeRecord& whole_;
  NodeCase& case_;
  NodeHealth& health_;
  MembershipTracker& membership_;
  Enrolment& enrolment_;
};

}  // namespace gpumend
