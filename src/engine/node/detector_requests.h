#pragma once

#include "engine/node/attempts.h"
#include "engine/node/fault_tracker.h"
#include "engine/node/inquiry.h"
#include "engine/node/request_list.h"
#include "engine/node/triage.h"

namespace gpumend {

// Takes the requests of outside detectors. A request becomes a signal, so it passes the same gates, budgets and
// breakers as one from the node itself. The trust in the detector decides how far it gets without a person.
class DetectorRequests : NodePart {
 public:
  DetectorRequests(const NodePart& node, Node& whole, RequestList& requests, Attempts& attempts,
                   const FaultTracker& faults, Inquiry& inquiry, Triage& triage)
      : NodePart(node),
        signals_(whole.record.signals),
        requests_(requests),
        attempts_(attempts),
        faults_(faults),
        inquiry_(inquiry),
        triage_(triage) {}

  // A repeat changes nothing.
  void take(RepairRequest request);
  void withdraw(const RepairRequest& given);
  // These are all the requests that the scheduler's object for the node carries. The others are withdrawn.
  void take_all(const std::vector<RepairRequest>& seen);

 private:
  // Empty if the request is to be heeded.
  [[nodiscard]] std::string why_ignore(const RepairRequest& request, const Signature& asked) const;

  SignalSet& signals_;
  RequestList& requests_;
  Attempts& attempts_;
  const FaultTracker& faults_;
  Inquiry& inquiry_;
  Triage& triage_;
};

}  // namespace gpumend
