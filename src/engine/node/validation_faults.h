#pragma once

#include "engine/node/learning.h"
#include "engine/node/node_case.h"
#include "engine/node/node_health.h"
#include "engine/node/validation_needs.h"
#include "engine/repair/target.h"

namespace gpumend {

// Decides what a fault means for the validation during which it shows: the repair has failed, or it is another matter.
class ValidationFaults : NodePart {
 public:
  ValidationFaults(const NodePart& node, Node& whole, NodeCase& incident, NodeHealth& health, Learning& learning,
                   const ValidationNeeds& needs)
      : NodePart(node),
        signals_(whole.record.signals),
        case_(incident),
        health_(health),
        learning_(learning),
        needs_(needs) {}

  [[nodiscard]] ValidationResult judge(const Diagnosis& fault);
  // The part that failed is among these, or one that stands for it.
  [[nodiscard]] ValidationResult fail_for_missing(const std::vector<Component>& missing);

 private:
  SignalSet& signals_;
  NodeCase& case_;
  NodeHealth& health_;
  Learning& learning_;
  const ValidationNeeds& needs_;
};

// "GPU 0000:5d:00.0 has not come back".
[[nodiscard]] std::string not_come_back(const std::vector<Component>& missing);

}  // namespace gpumend
